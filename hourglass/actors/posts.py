"""The driver's end of one worker."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

from hourglass.actors import nodes
from hourglass.actors.line import Died, Line
from hourglass.actors.nodes import Node, Nodes, heard
from hourglass.actors.parcels import pack
from hourglass.actors.remote import HEARTBEAT, Sampler
from hourglass.domains.sample import Job
from hourglass.state import Outcome


class Post:
    def __init__(self, actor: Any, served: object) -> None:
        self.load = 0
        """The samples that it holds."""
        self._actor = actor
        self._line = Line(served)
        self.carrying = asyncio.create_task(self._carry())
        """It ends when the worker dies."""

    async def draw(self, job: Job) -> Outcome:
        """Raises Died, or whatever the worker's own `draw` does."""
        self.load += 1
        try:
            return cast(Outcome, await self._line.ask("draw", pack(job.task), dict(job) | {"task": None}))
        finally:
            self.load -= 1

    async def _carry(self) -> None:
        """One batch at a time in each direction, so that batches stay in order and grow with the load."""
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._collect())
                group.create_task(self._deliver())
        except* (Died, TimeoutError):
            pass
        finally:
            await self._line.cut()

    async def _collect(self) -> None:
        while True:
            async with asyncio.timeout(HEARTBEAT + nodes.PATIENCE):
                self._line.receive(await heard(self._actor.collect.remote()))

    async def _deliver(self) -> None:
        while True:
            if batch := await self._line.outgoing(HEARTBEAT):
                await heard(self._actor.deliver.remote(batch))


@asynccontextmanager
async def posted(cluster: Nodes, node: Node, served: object) -> AsyncIterator[Post]:
    """Start and check a worker, whose requests `served` answers. Raises Died or UserError."""
    async with cluster.actor(Sampler, node) as actor:
        post = Post(actor, served)
        try:
            await asyncio.sleep(0)  # a task that is cancelled before it begins would not cut the line
            yield post
        finally:
            post.carrying.cancel()
            await asyncio.wait([post.carrying])
