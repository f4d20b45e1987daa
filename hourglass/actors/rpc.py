"""Calls in both directions between two processes, as batches of messages. Both ends run this same code.

Whoever carries the batches keeps them in order and never sends one twice. If one may be lost, the channel is closed,
so a call is answered exactly once or fails with `Died`.
"""

import asyncio
import traceback
from collections import deque
from collections.abc import Awaitable, Callable
from itertools import count
from typing import Any, Literal

from hourglass.actors.pickling import pack, unpack
from hourglass.errors import Lost, Stopped, UserError
from hourglass.models.keys import redact

Kind = Literal["call", "result", "cancel"]
Message = tuple[Kind, int, bytes]
"""With the number of the call that it concerns."""
Handler = Callable[..., Awaitable[Any]]
MAX_BATCH_BYTES = 90_000
"""Past 100 KB, Ray sends a value through its object store, which takes more time and memory."""


class Died(Exception):
    """The process at the other end is gone."""


class Channel:
    def __init__(self, **handlers: Handler) -> None:
        self._handlers = handlers
        self._numbers = count()
        self._outbox: deque[Message] = deque()
        self._filled = asyncio.Event()
        self._awaited: dict[int, asyncio.Future[bytes]] = {}
        self._serving: dict[int, asyncio.Task[bytes]] = {}
        self._closed = False

    async def call(self, name: str, *args: Any) -> Any:
        """Await one of the other end's handlers."""
        if self._closed:
            raise Died
        number = next(self._numbers)
        self._send("call", number, pack((name, args)))
        del args  # the result may take hours
        result = self._awaited[number] = asyncio.get_running_loop().create_future()
        try:
            return unwrap(await asyncio.shield(result))
        except asyncio.CancelledError:  # as in one process, the work has ended by the time this is raised
            self._send("cancel", number, b"")
            await asyncio.wait([result], timeout=5)
            raise

    async def next_batch(self) -> list[Message]:
        """Wait until there is something to carry to the other end."""
        while not self._outbox:
            self._filled.clear()
            await self._filled.wait()
        batch = [self._outbox.popleft()]
        size = _size(batch[0])
        while self._outbox and (size := size + _size(self._outbox[0])) < MAX_BATCH_BYTES:
            batch.append(self._outbox.popleft())
        return batch

    def receive(self, batch: list[Message]) -> None:
        for kind, number, packed in batch:
            if kind == "call":
                self._start(number, packed)
            elif kind == "result":
                self._awaited.pop(number).set_result(packed)
            elif task := self._serving.get(number):
                task.get_loop().call_soon(task.cancel)  # only once it has begun: it may bring a paid reply

    async def close(self) -> None:
        """End all that was being done for the other end, and only then fail the calls to it."""
        await asyncio.sleep(0)  # let what has just arrived begin
        for task in self._serving.values():
            task.cancel()
        await asyncio.gather(*self._serving.values(), return_exceptions=True)
        self._closed = True
        while self._awaited:
            self._awaited.popitem()[1].set_result(failure(Died()))

    def _start(self, number: int, packed: bytes) -> None:
        def answer(task: asyncio.Task[bytes]) -> None:
            del self._serving[number]
            self._send("result", number, failure(Lost("cancelled")) if task.cancelled() else task.result())

        self._serving[number] = asyncio.create_task(self._serve(packed))
        self._serving[number].add_done_callback(answer)

    async def _serve(self, packed: bytes) -> bytes:
        try:
            name, args = unpack(packed)
            call = self._handlers[name](*args)
            del packed, args  # a call may last for hours
            return success(await call)
        except Exception as error:
            return failure(error)

    def _send(self, kind: Kind, number: int, packed: bytes) -> None:
        self._outbox.append((kind, number, packed))
        self._filled.set()


def _size(message: Message) -> int:
    return len(message[2]) + 16


def success(value: Any) -> bytes:
    return pack((value, None))


def failure(error: Exception) -> bytes:
    """An exception as data, so that Ray neither wraps nor logs it. A bug takes its traceback along."""
    if isinstance(error, UserError | Stopped | Lost | Died):
        return pack((error, ""))
    trace = redact("".join(traceback.format_exception(error)))
    try:
        unpack(packed := pack((error, trace)))
    except Exception:  # not every exception survives pickling
        return pack((RuntimeError(redact(repr(error))), trace))
    return packed


def unwrap(packed: bytes) -> Any:
    """Return the value of a `success`, or raise the exception of a `failure`."""
    value, trace = unpack(packed)
    if trace is None:
        return value
    if trace:
        value.add_note(f"\nIt was raised in another process:\n{trace}")
    raise value
