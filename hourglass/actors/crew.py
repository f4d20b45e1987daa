"""The driver's view of its workers."""

import gc
import resource
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from typing import Any, Protocol, TypeVar

from hourglass.actors.worker import Driver, Kit, Worker
from hourglass.domains.sample import Job
from hourglass.state import Outcome
from hourglass.threads import off_loop

T = TypeVar("T")


class Crew(Protocol):
    async def draw(self, job: Job) -> Outcome: ...
    async def compute(self, function: Callable[..., T], *args: Any) -> T: ...


class Employer(Driver, Protocol):
    """The driver, as its crew sees it."""

    def abandon(self, method: str, task: str, sample: int) -> None:
        """Give up the calls in flight of a sample whose worker has died."""


def hire(kit: Kit, driver: Employer, workers: int | None, ray: str | None) -> AbstractAsyncContextManager[Crew]:
    """A checked crew. Only one on Ray imports it."""
    if workers is None and ray is None:
        return in_process(kit, driver)
    from hourglass.actors.cluster import on_ray

    return on_ray(kit, driver, workers or 1, ray)


class InProcess(Worker):
    """A crew of one worker, with this machine's cores."""

    def __init__(self, kit: Kit, driver: Driver) -> None:
        super().__init__(kit, driver)
        self.compute = off_loop


@asynccontextmanager
async def in_process(kit: Kit, driver: Driver) -> AsyncIterator[Crew]:
    worker = InProcess(kit, driver)
    worker.preflight()
    try:
        with roomy():
            yield worker
    finally:
        await worker.aclose()


@contextmanager
def roomy() -> Iterator[None]:
    """Let a process hold thousands of calls: each needs a socket, and the collector would keep scanning them all."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 65536 if hard < 0 else min(hard, 65536)), hard))
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
