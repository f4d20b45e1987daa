"""A worker draws samples. It holds graphs, prompts and model clients, and never an answer."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from contextvars import Context
from dataclasses import dataclass
from typing import Any, Protocol

from hourglass.domains.base import Domain
from hourglass.domains.sample import Job, Sample
from hourglass.errors import UserError
from hourglass.graph import Graph, InvalidOutput
from hourglass.graph.compiler import Compiled
from hourglass.graph.prompts import Prompts
from hourglass.models import Fault, Model, ModelSpec, connect, is_final
from hourglass.state import CallKey, Outcome, Reply, Request


@dataclass(frozen=True)
class Method:
    """A graph with a model for each of its roles: one row of a table."""

    graph: Graph
    models: Mapping[str, ModelSpec]
    opaque: bool = False
    """Whether a user's function holds the context, and so may make any call in any order."""

    def model_named(self, name: str, stage: str) -> ModelSpec:
        """The stage's own role comes first, since two roles may differ only in effort, price or server."""
        own = [self.models[s.model] for s in self.graph.stages if s.name == stage and s.model in self.models]
        return next(model for model in (*own, *self.models.values()) if model.name == name)


@dataclass(frozen=True)
class Kit:
    """All that a worker is sent, once. It pickles, which compiled graphs and chat clients do not."""

    domain: Domain
    prompts: Mapping[str, str]
    methods: Mapping[str, Method]

    @property
    def models(self) -> set[ModelSpec]:
        return {model for method in self.methods.values() for model in method.models.values()}


class Driver(Protocol):
    """What a worker asks of the one process that holds the journal, the budget and the answers."""

    async def admit(self, key: CallKey, model: ModelSpec, request: Request) -> Reply | Fault | None:
        """The call's end, if the driver sees to it. Otherwise None, once the worker may make one attempt."""

    async def settle(self, key: CallKey, outcome: Reply | Fault) -> None:
        """Report that attempt. When this returns, a reply is in the journal. Raises Lost, Stopped or UserError."""

    async def recall(self, method: str, task: str, sample: int) -> list[tuple[CallKey, Request]]:
        """The calls that a sample has made on earlier walks."""

    async def consult(self, task: str, question: Any) -> Any:
        """Ask the domain's oracle."""


class Worker:
    """The `Host` of many samples at once."""

    def __init__(self, kit: Kit, driver: Driver, compute: Callable[..., Coroutine[Any, Any, Any]]) -> None:
        self.kit, self.driver = kit, driver
        self.consult, self.compute = driver.consult, compute
        self._prompts = Prompts(kit.prompts, kit.domain)
        self._graphs = {name: Compiled(method.graph) for name, method in kit.methods.items()}
        self._clients: dict[ModelSpec, Model] = {}
        self._calls: dict[tuple[str, str, int], set[asyncio.Task[Reply]]] = {}
        """The model calls under way, for each sample being drawn."""

    async def draw(self, job: Job) -> Outcome:
        """Raises Lost, Stopped or UserError."""
        sample = job.method, job.task.id, job.index
        earlier = await self.driver.recall(*sample) if self.kit.methods[job.method].opaque else []
        calls = self._calls[sample] = set()
        try:
            return await Sample(job, self.kit.domain, self._prompts, self, earlier).walk(self._graphs[job.method])
        finally:
            del self._calls[sample]
            if (this := asyncio.current_task()) and this.cancelling():
                for call in calls:
                    call.cancel()
            await asyncio.gather(*calls, return_exceptions=True)

    async def call(self, key: CallKey, role: str, request: Request) -> Reply:
        if (model := self.kit.methods[key.method].models.get(role)) is None:
            raise UserError(
                f"Stage {key.stage!r} needs a model for the role {role!r}. Add --role {role}=PROVIDER:NAME."
            )
        # When a branch fails, LangGraph cancels those beside it. Their calls are paid for, so let them be stored.
        # The context is empty, or every pooled connection and timer would keep a finished sample's state alive.
        call = asyncio.create_task(self._call(key, model, request), context=Context())
        calls = self._calls[key[:3]]
        calls.add(call)
        call.add_done_callback(calls.discard)
        return await asyncio.shield(call)

    async def _call(self, key: CallKey, model: ModelSpec, request: Request) -> Reply:
        """Attempts, for as long as the driver admits them: it decides when to try again and when to give up."""
        while (outcome := await self.driver.admit(key, model, request)) is None:
            if model not in self._clients:
                self._clients[model] = connect(model)
            outcome = await self._clients[model].complete(request)
            await self.driver.settle(key, outcome)
            if is_final(outcome):
                break
        if isinstance(outcome, Fault):  # The task is beyond this model, as when its context is too short.
            raise InvalidOutput(f"{key.stage} was refused by {outcome.message}")
        return outcome

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()
