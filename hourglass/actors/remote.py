"""The two kinds of actor: a `Sampler` holds a worker and never an answer, and a `Core` does CPU work."""

from collections.abc import Awaitable
from contextlib import ExitStack
from functools import partial
from hashlib import sha256
from typing import Any, cast
from weakref import WeakValueDictionary

import hourglass
from hourglass.actors.crew import roomy
from hourglass.actors.line import Line, Message, failure, outcome_of, success
from hourglass.actors.parcels import pack, unpack
from hourglass.actors.worker import Driver, Kit, Worker
from hourglass.domains.sample import Job
from hourglass.errors import UserError
from hourglass.models import ModelSpec, preflight
from hourglass.models.keys import ADDRESS_VARIABLES, address
from hourglass.state import Outcome, Task

HEARTBEAT = 10.0
"""Seconds after which a worker with nothing to say says so."""


def identity() -> tuple[str, str]:
    """What must be alike on every node: our version, and where calls go, whose URLs may hold a password."""
    servers = [address(ModelSpec(name=provider)) for provider in ADDRESS_VARIABLES]
    return hourglass.__version__, sha256(repr(servers).encode()).hexdigest()


def called_by_driver(model: ModelSpec) -> bool:
    return model.provider in ("local", "replay") or model.tier in ("batch", "files")


class Sampler:
    """The driver accepts no connections, so it keeps one `collect` waiting here for what the worker has to say."""

    async def start(self, driver: tuple[str, str], kit: bytes) -> bytes:
        try:
            self._line = Line(self)
            self._worker = worker = Worker(_open(driver, kit), cast(Driver, _RemoteDriver(self._line)))
            for model in worker.kit.models:
                if not called_by_driver(model):
                    preflight(model)
            worker.kit.domain.preflight()
        except Exception as error:
            return failure(error)
        self._tasks: WeakValueDictionary[bytes, Task] = WeakValueDictionary()
        self._room = ExitStack()
        self._room.enter_context(roomy())
        return success(None)

    def draw(self, task: bytes, job: dict[str, Any]) -> Awaitable[Outcome]:
        """A task's samples share one copy of it, as they do in one process."""
        digest = sha256(task).digest()
        shared = self._tasks[digest] = self._tasks.get(digest) or unpack(task)
        return self._worker.draw(Job(**job | {"task": shared}))

    async def collect(self) -> list[Message]:
        return await self._line.outgoing(HEARTBEAT)

    async def deliver(self, batch: list[Message]) -> None:
        self._line.receive(batch)


class Core:
    def start(self, driver: tuple[str, str], kit: bytes) -> bytes:
        try:
            _open(driver, kit).domain.preflight()
        except Exception as error:
            return failure(error)
        return success(None)

    def run(self, work: bytes) -> bytes:
        try:
            function, args = unpack(work)
            return success(function(*args))
        except Exception as error:
            return failure(error)


def _open(driver: tuple[str, str], kit: bytes) -> Kit:
    version, server = identity()
    if version != driver[0]:
        raise UserError(f"It has Hourglass {version}, and the driver has {driver[0]}. Install the same on both.")
    if server != driver[1]:
        raise UserError("Its OPENAI_BASE_URL or GOOGLE_GEMINI_BASE_URL is not the driver's. Set the same on both.")
    try:
        return cast(Kit, unpack(kit))
    except Exception as error:
        raise UserError(f"It cannot load your graph or domain: {error}. Install the driver's packages there.") from None


class _RemoteDriver:
    def __init__(self, line: Line) -> None:
        self._line = line

    def __getattr__(self, name: str) -> Any:
        return partial(self._line.ask, name)

    async def compute(self, function: Any, *args: Any) -> Any:
        """The driver passes the work on unopened."""
        return outcome_of(await self._line.ask("forward", pack((function, args))))
