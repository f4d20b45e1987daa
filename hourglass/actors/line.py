"""Calls in both directions between two processes, as batches of messages. Both ends run this same code.

Whoever carries the batches keeps them in order and never sends one twice. If one may be lost, the line is cut,
so a call is answered exactly once or fails with `Died`.
"""

import asyncio
import traceback
from collections import deque
from contextlib import suppress
from itertools import count
from typing import Any, Literal

from hourglass.actors.parcels import pack, unpack
from hourglass.errors import Lost, Stopped, UserError
from hourglass.models.keys import redact

Message = tuple[Literal["ask", "answer", "cancel"], int, bytes]
MAX_BATCH_BYTES = 90_000
"""Past 100 KB, Ray sends a value through its object store, which takes more time and memory."""


class Died(Exception):
    """The process at the other end is gone."""


class Line:
    def __init__(self, served: object) -> None:
        self._served = served
        self._numbers = count()
        self._outbox: deque[Message] = deque()
        self._filled = asyncio.Event()
        self._asked: dict[int, asyncio.Future[bytes]] = {}
        self._serving: dict[int, asyncio.Task[bytes]] = {}
        self._is_cut = False

    async def ask(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Await a method of the object that the other end serves."""
        if self._is_cut:
            raise Died
        number = next(self._numbers)
        self._send("ask", number, pack((name, args, kwargs)))
        del args, kwargs  # the answer may take hours
        answer = self._asked[number] = asyncio.get_running_loop().create_future()
        try:
            return outcome_of(await asyncio.shield(answer))
        except asyncio.CancelledError:  # as in one process, the work has ended by the time this is raised
            self._send("cancel", number, b"")
            await asyncio.wait([answer], timeout=5)
            raise

    async def outgoing(self, wait: float) -> list[Message]:
        """The next batch, which is empty if there was nothing to say for `wait` seconds."""
        if not self._outbox:
            self._filled.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._filled.wait()
        batch: list[Message] = []
        room = MAX_BATCH_BYTES
        while self._outbox and ((room := room - len(self._outbox[0][2]) - 16) > 0 or not batch):
            batch.append(self._outbox.popleft())
        return batch

    def receive(self, batch: list[Message]) -> None:
        for kind, number, parcel in batch:
            if kind == "ask":
                self._start(number, parcel)
            elif kind == "answer":
                self._asked.pop(number).set_result(parcel)
            elif task := self._serving.get(number):
                task.get_loop().call_soon(task.cancel)  # only once it has begun: it may bring a paid reply

    async def cut(self) -> None:
        """End all that was being done for the other end, and only then fail what it was asked."""
        await asyncio.sleep(0)  # let what has just arrived begin
        for task in self._serving.values():
            task.cancel()
        await asyncio.gather(*self._serving.values(), return_exceptions=True)
        self._is_cut = True
        while self._asked:
            self._asked.popitem()[1].set_result(failure(Died()))

    def _start(self, number: int, parcel: bytes) -> None:
        def answer(task: asyncio.Task[bytes]) -> None:
            del self._serving[number]
            self._send("answer", number, failure(Lost("cancelled")) if task.cancelled() else task.result())

        self._serving[number] = asyncio.create_task(self._serve(parcel))
        self._serving[number].add_done_callback(answer)

    async def _serve(self, parcel: bytes) -> bytes:
        try:
            name, args, kwargs = unpack(parcel)
            call = getattr(self._served, name)(*args, **kwargs)
            del parcel, args, kwargs  # a call may last for hours
            return success(await call)
        except Exception as error:
            return failure(error)

    def _send(self, *message: Any) -> None:
        self._outbox.append(message)
        self._filled.set()


def success(value: Any) -> bytes:
    return pack((value, None))


def failure(error: Exception) -> bytes:
    """An exception as data, so that Ray neither wraps nor logs it. A bug takes its traceback along."""
    if isinstance(error, UserError | Stopped | Lost | Died):
        return pack((error, ""))
    trace = redact("".join(traceback.format_exception(error)))
    try:
        unpack(parcel := pack((error, trace)))
    except Exception:  # not every exception survives pickling
        return pack((RuntimeError(redact(repr(error))), trace))
    return parcel


def outcome_of(parcel: bytes) -> Any:
    """Return the value of a `success`, or raise the exception of a `failure`."""
    value, trace = unpack(parcel)
    if trace is None:
        return value
    if trace:
        value.add_note(f"\nIt was raised in another process:\n{trace}")
    raise value
