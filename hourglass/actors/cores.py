"""CPU work, on actors that hold one of Ray's cores each. They start when there is work, and end when there is none."""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any

from hourglass.actors import nodes
from hourglass.actors.line import Died
from hourglass.actors.nodes import Nodes, heard
from hourglass.actors.remote import Core
from hourglass.errors import Lost, Stopped, UserError

IDLE = 30.0
"""Seconds for which an actor with no work keeps its core from others."""
TRIES = 3


class Cores:
    def __init__(self, cluster: Nodes) -> None:
        self._nodes = cluster
        self._queue: deque[tuple[bytes, asyncio.Future[bytes]]] = deque()
        self._queued = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._started = self._busy = 0
        self._starved: asyncio.TimerHandle | None = None

    async def run(self, work: bytes) -> bytes:
        """A packed function with its arguments in, its packed outcome out."""
        for _ in range(TRIES):
            done = asyncio.get_running_loop().create_future()
            self._queue.append((work, done))
            self._queued.set()
            self.grow()
            with suppress(Died):
                return bytes(await done)
        raise Lost(f"The process that ran its CPU work died {TRIES} times.")

    def grow(self) -> None:
        wanted = min(self._busy + len(self._queue), max(1, sum(node.cores for node in self._nodes.usable)))
        for _ in range(wanted - len(self._tasks)):
            self._tasks.add(task := asyncio.create_task(self._hold_a_core()))
            task.add_done_callback(self._tasks.discard)
        if self._queue and not self._started and not self._starved:
            stop = Stopped(f"The cluster had no free core for {nodes.PATIENCE:.0f} s. Free or add one, then resume.")
            self._starved = asyncio.get_running_loop().call_later(nodes.PATIENCE, self._fail, stop)

    async def aclose(self) -> None:
        self._fed()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _hold_a_core(self) -> None:
        """Work is taken only once Ray has granted the core, so none waits behind an actor that never starts."""
        try:
            async with self._nodes.actor(Core) as actor:
                self._fed()
                self._started += 1
                try:
                    await self._work(actor)
                finally:
                    self._started -= 1
        except Died:
            pass
        except (UserError, Stopped) as error:  # on a node that has just joined, and is about to be refused
            nodes.log.debug("A core was refused: %s", error)
        except Exception as error:
            self._fail(error)

    async def _work(self, actor: Any) -> None:
        while await self._has_work():
            work, done = self._queue.popleft()
            if done.cancelled():
                continue
            self._busy += 1
            try:
                outcome = await heard(actor.run.remote(work))
            except Died as death:
                if not done.done():
                    done.set_exception(death)
                raise
            finally:
                self._busy -= 1
            if not done.done():
                done.set_result(outcome)

    async def _has_work(self) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(IDLE):
                while not self._queue:
                    self._queued.clear()
                    await self._queued.wait()
        return bool(self._queue)

    def _fed(self) -> None:
        if self._starved:
            self._starved.cancel()
        self._starved = None

    def _fail(self, error: Exception) -> None:
        while self._queue:
            if not (done := self._queue.popleft()[1]).done():
                done.set_exception(error)
        self._fed()
