"""One walk through a graph on one task: the same code in process and on a cluster."""

import random
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from pydantic_core import to_json, to_jsonable_python

from hourglass.domains.base import Domain
from hourglass.domains.contract import returned
from hourglass.errors import UserError, blaming
from hourglass.graph import InvalidOutput, Stage
from hourglass.graph.flow import CHECK
from hourglass.graph.prompts import Prompts
from hourglass.graph.replies import MAX_REPLY_CHARACTERS
from hourglass.state import CallKey, Feedback, Outcome, Reply, Request, State, Step, Task, Value

if TYPE_CHECKING:
    from hourglass.graph.compiler import Compiled

T = TypeVar("T")
ATTEMPTS = 4
"""The paper tries invalid output three more times."""


class Job(Value):
    """A sample to draw."""

    method: str
    task: Task
    index: int = 0
    rounds: int = 5
    seed: int = 0
    errand: Callable[[Any], Awaitable[Any]] | None = None
    """What gives the predictions in place of the method's graph, such as ranking candidates."""


class Host(Protocol):
    """A sample's only ways out."""

    async def call(self, key: CallKey, role: str, request: Request) -> Reply: ...
    async def consult(self, task: str, question: Any) -> Any: ...
    async def compute(self, function: Callable[..., T], *args: Any) -> T: ...


class Sample:
    def __init__(
        self, job: Job, domain: Domain, prompts: Prompts, host: Host, earlier: Iterable[tuple[CallKey, Request]] = ()
    ) -> None:
        self.job, self.domain, self.prompts, self._host = job, domain, prompts, host
        self.task = job.task
        self.rounds = job.rounds
        self.round = 0
        self.steps: list[Step] = []
        self.consulted: list[Any] = []
        self._earlier = dict(sorted(earlier, key=lambda call: call[0]))
        """The calls of earlier walks that this one has yet to repeat."""
        self._calls = Counter({(key.stage, key.round): key.attempt + 1 for key in self._earlier})

    async def walk(self, graph: "Compiled") -> Outcome:
        predictions, failure = (), None
        try:
            with blaming():
                predictions = await (self.job.errand(self) if self.job.errand else self._predict(graph))
        except InvalidOutput as error:
            failure = str(error)
        steps, consulted = tuple(self.steps), tuple(self.consulted)
        return Outcome(predictions=predictions, steps=steps, consulted=consulted, failure=failure)

    async def _predict(self, graph: "Compiled") -> Any:
        await self.domain.prepare(self)
        state = await graph.walk(self.task, self)
        found = state.answer if state.artifact is None else await self.domain.predict(state, self)
        if not isinstance(found, list | tuple | None):
            what = "The field 'answer'" if state.artifact is None else f"{type(self.domain).__name__}.predict"
            raise UserError(f"{what} must give a list with one prediction for each query, not {found!r:.60}.")
        if found and state.artifact is None and state.queries and graph.computes_answer:
            return self.domain.read_answer(to_json(found).decode(), self.task)  # held to what a model's answer is
        return found or ()

    async def ask(self, stage: Stage, view: Mapping[str, Any]) -> dict[str, Any]:
        """Run a model stage on the fields in `view`. Every attempt is fresh: none sees an earlier one."""
        request = self.prompts.request(stage, {field: view[field] for field in stage.reads})
        task = self.task.model_copy(update={"queries": view["queries"]}) if "queries" in stage.reads else self.task
        for _ in range(ATTEMPTS):
            reply = await self.call(stage.name, request, stage.model)
            try:
                return self._read(stage, reply, task)
            except InvalidOutput as error:
                cause = str(error)
        raise InvalidOutput(f"{stage.name} gave invalid output {ATTEMPTS} times: {cause}")

    def _read(self, stage: Stage, reply: Reply, task: Task) -> dict[str, Any]:
        if reply.finish != "stop":
            raise InvalidOutput(f"the reply was {reply.finish}")
        if len(reply.text) > MAX_REPLY_CHARACTERS:
            raise InvalidOutput(f"the reply is longer than the limit of {MAX_REPLY_CHARACTERS:,} characters")
        return {field: self.domain.read(field, reply.text, task) for field in stage.writes}

    async def call(self, stage: str, request: Request, role: str = "main") -> Reply:
        """One journaled model call."""
        return await self._host.call(self._key(stage, request), role, request)

    def _key(self, stage: str, request: Request) -> CallKey:
        """Calls under one name in one round are numbered in order.

        If a user's code makes them side by side, timing decides that order, so a later walk knows each by its request.
        """
        for key, earlier in self._earlier.items():
            if (key.stage, earlier) == (stage, request):
                del self._earlier[key]
                return key
        attempt = self._calls[stage, self.round]
        self._calls[stage, self.round] += 1
        return CallKey(self.job.method, self.task.id, self.job.index, stage, self.round, attempt)

    async def check(self, state: State) -> Feedback:
        """The domain's check, which ends a round."""
        feedback = returned(await self.domain.check(state, self), Feedback, self.domain, "check")
        self.record(CHECK, {"feedback": feedback})
        self.round += 1
        return feedback

    async def consult(self, question: Any) -> Any:
        """Ask the domain's oracle, which runs where the answers are."""
        self.consulted.append(await self._host.consult(self.task.id, question))
        return self.consulted[-1]

    async def compute(self, function: Callable[..., T], *args: Any) -> T:
        """Run CPU work wherever a core is free. The function and its arguments must pickle."""
        return await self._host.compute(function, *args)

    def record(self, stage: str, wrote: Mapping[str, Any]) -> None:
        self.steps.append(Step(stage=stage, round=self.round, wrote=to_jsonable_python(wrote)))

    def random(self) -> random.Random:
        """Seeded by the run, task, sample and round, but not by the method: all methods meet the same draws."""
        return random.Random(f"{self.job.seed}/{self.task.id}/{self.job.index}/{self.round}")
