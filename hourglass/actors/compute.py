"""CPU work, on actors that hold one of Ray's cores each. They start when there is work, and end when there is none.

Ray's own tasks would be shorter, but Ray may turn a task's process, with the answers that it has seen, into a worker.
"""

import asyncio
import time
from contextlib import suppress
from typing import Any

from hourglass.actors.nodes import PATIENCE, CheckedActor, Nodes, result_of
from hourglass.actors.pickling import unpack
from hourglass.actors.rpc import Died, failure, success
from hourglass.errors import Lost, Stopped, UserError

IDLE = 30.0
"""Seconds for which an actor with no work keeps its core from others."""
TRIES = 3


class ComputeActor(CheckedActor):
    def run(self, work: bytes) -> bytes:
        try:
            function, args = unpack(work)
            return success(function(*args))
        except Exception as error:
            return failure(error)


class ComputePool:
    def __init__(self, cluster: Nodes) -> None:
        self._nodes = cluster
        self._queue: asyncio.Queue[tuple[bytes, asyncio.Future[bytes]]] = asyncio.Queue()
        self._actors: set[asyncio.Task[None]] = set()
        """A task for each actor that has a core or waits for one."""
        self._with_core = self._unfinished = 0
        self._last_served = time.monotonic()
        self._refusal = ""

    async def run(self, work: bytes) -> bytes:
        """A packed function with its arguments in; a `success` or a `failure` out."""
        self._unfinished += 1
        try:
            for _ in range(TRIES):
                result: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
                self._queue.put_nowait((work, result))
                self.rescale()
                with suppress(Died):
                    return await result
        finally:
            self._unfinished -= 1
        raise Lost(f"The process that ran its CPU work died {TRIES} times.")

    def rescale(self) -> None:
        """Ask Ray for the cores that the work can use, and give up if it grants none. Call it every so often."""
        cores = sum(node.cores for node in self._nodes.usable)
        for _ in range(min(self._unfinished, max(1, cores)) - len(self._actors)):
            self._actors.add(task := asyncio.create_task(self._keep_actor()))
            task.add_done_callback(self._actors.discard)
        if self._with_core or self._queue.empty():
            self._last_served = time.monotonic()
        elif time.monotonic() - self._last_served > PATIENCE:
            cause = f"The cluster had no free core for {PATIENCE:.0f} s. Free or add one, then resume."
            self._fail_queued(Stopped(cause + self._refusal))

    async def aclose(self) -> None:
        for task in self._actors:
            task.cancel()
        await asyncio.gather(*self._actors, return_exceptions=True)

    async def _keep_actor(self) -> None:
        """Work is taken only once Ray has granted the core, so none waits behind an actor that never starts."""
        try:
            async with self._nodes.actor(ComputeActor) as actor:
                self._with_core += 1
                try:
                    await self._serve(actor)
                finally:
                    self._with_core -= 1
        except (Died, TimeoutError):
            pass
        except (UserError, Stopped) as error:  # as a rule, on a node that has just joined and is about to be refused
            self._refusal = f" A node failed its check: {error}"
        except Exception as error:
            self._fail_queued(error)

    async def _serve(self, actor: Any) -> None:
        """Until the actor dies, or has been idle for too long."""
        while True:
            async with asyncio.timeout(IDLE):
                work, result = await self._queue.get()
            if result.cancelled():
                continue
            try:
                _resolve(result, await result_of(actor.run.remote(work)))
            except Died as death:
                _resolve(result, death)
                raise

    def _fail_queued(self, error: Exception) -> None:
        while not self._queue.empty():
            _resolve(self._queue.get_nowait()[1], error)


def _resolve(result: asyncio.Future[bytes], outcome: bytes | Exception) -> None:
    if result.cancelled():
        return
    if isinstance(outcome, Exception):
        result.set_exception(outcome)
    else:
        result.set_result(outcome)
