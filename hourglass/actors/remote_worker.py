"""A worker in a Ray actor, and the driver's handle on it.

The driver accepts no connections, so it carries the channel's batches both ways: it calls `deliver` with its own, and
keeps one `collect` waiting for the worker's.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import ExitStack, asynccontextmanager, suppress
from hashlib import sha256
from typing import Any, cast
from weakref import WeakValueDictionary

from hourglass.actors.nodes import PATIENCE, CheckedActor, Node, Nodes, result_of
from hourglass.actors.pickling import pack, unpack
from hourglass.actors.pool import raised_limits
from hourglass.actors.rpc import Channel, Died, Handler, Message, unwrap
from hourglass.actors.worker import Kit, Worker
from hourglass.domains.sample import Job
from hourglass.models import Fault, ModelSpec, preflight
from hourglass.models.keys import refuse_shared_key
from hourglass.state import CallKey, Outcome, Reply, Request, Task

HEARTBEAT = 10.0
"""Seconds after which a worker with nothing to say sends an empty batch."""


def called_by_driver(model: ModelSpec) -> bool:
    return model.provider in ("local", "replay") or model.tier in ("batch", "files")


class WorkerActor(CheckedActor):
    def _prepare(self, kit: Kit) -> None:
        refuse_shared_key(kit.models)
        for model in kit.models:
            if not called_by_driver(model):
                preflight(model)
        self._channel = Channel(draw=self._draw)
        driver = _RemoteDriver(self._channel)
        self._worker = Worker(kit, driver, driver.compute)
        self._tasks: WeakValueDictionary[bytes, Task] = WeakValueDictionary()
        self._for_life = ExitStack()
        self._for_life.enter_context(raised_limits())

    def _draw(self, packed_task: bytes, job: dict[str, Any]) -> Awaitable[Outcome]:
        """A task's samples share one copy of it, as they do in one process."""
        digest = sha256(packed_task).digest()
        task = self._tasks[digest] = self._tasks.get(digest) or unpack(packed_task)
        return self._worker.draw(Job(**job | {"task": task}))

    async def collect(self) -> list[Message]:
        with suppress(TimeoutError):
            async with asyncio.timeout(HEARTBEAT):
                return await self._channel.next_batch()
        return []

    async def deliver(self, batch: list[Message]) -> None:
        self._channel.receive(batch)


class _RemoteDriver:
    """The `Driver`, as seen from an actor."""

    def __init__(self, channel: Channel) -> None:
        self._call = channel.call

    async def admit(self, key: CallKey, model: ModelSpec, request: Request) -> Reply | Fault | None:
        return cast(Reply | Fault | None, await self._call("admit", key, model, request))

    async def settle(self, key: CallKey, outcome: Reply | Fault) -> None:
        await self._call("settle", key, outcome)

    async def recall(self, method: str, task: str, sample: int) -> list[tuple[CallKey, Request]]:
        return list(await self._call("recall", method, task, sample))

    async def consult(self, task: str, question: Any) -> Any:
        return await self._call("consult", task, question)

    async def compute(self, function: Callable[..., Any], *args: Any) -> Any:
        """The driver passes the work on, and the result back, without unpacking them."""
        return unwrap(await self._call("compute", pack((function, args))))


class RemoteWorker:
    def __init__(self, actor: Any, node: Node, handlers: Mapping[str, Handler]) -> None:
        self.node = node
        self.samples = 0
        self._actor = actor
        self._channel = Channel(**handlers)
        self.life = asyncio.create_task(self._carry_batches())
        """It ends when the worker dies."""

    async def draw(self, job: Job) -> Outcome:
        """Raises Died, or whatever `Worker.draw` does."""
        self.samples += 1
        try:
            return cast(Outcome, await self._channel.call("draw", pack(job.task), dict(job) | {"task": None}))
        finally:
            self.samples -= 1

    async def _carry_batches(self) -> None:
        """One at a time in each direction, so that batches stay in order and grow with the load."""
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._collect())
                group.create_task(self._deliver())
        except* (Died, TimeoutError):
            pass
        finally:
            await self._channel.close()

    async def _collect(self) -> None:
        while True:
            async with asyncio.timeout(HEARTBEAT + PATIENCE):
                self._channel.receive(await result_of(self._actor.collect.remote()))

    async def _deliver(self) -> None:
        while True:
            await result_of(self._actor.deliver.remote(await self._channel.next_batch()))


@asynccontextmanager
async def start_worker(cluster: Nodes, node: Node, handlers: Mapping[str, Handler]) -> AsyncIterator[RemoteWorker]:
    """A checked worker, whose calls to the driver go to `handlers`. Raises Died or UserError."""
    async with cluster.actor(WorkerActor, node) as actor:
        worker = RemoteWorker(actor, node, handlers)
        try:
            await asyncio.sleep(0)  # a task that is cancelled before it begins would not close the channel
            yield worker
        finally:
            worker.life.cancel()
            await asyncio.wait([worker.life])
