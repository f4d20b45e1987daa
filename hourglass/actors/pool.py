"""The workers of a run, as the driver sees them."""

import gc
import resource
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, contextmanager, suppress
from typing import Any, Protocol, TypeVar

from hourglass.actors.worker import Driver, Kit, Worker
from hourglass.domains.sample import Job
from hourglass.models import preflight
from hourglass.models.keys import refuse_shared_key
from hourglass.state import Outcome
from hourglass.threads import off_loop

T = TypeVar("T")
OPEN_FILES = 65536


class Pool(Protocol):
    async def draw(self, job: Job) -> Outcome: ...
    async def compute(self, function: Callable[..., T], *args: Any) -> T: ...


class PoolDriver(Driver, Protocol):
    def abandon(self, method: str, task: str, sample: int) -> None:
        """Give up the calls in flight of a sample whose worker has died."""


def open_pool(kit: Kit, driver: PoolDriver, workers: int | None, ray: str | None) -> AbstractAsyncContextManager[Pool]:
    """Raises UserError for whatever would otherwise fail only after money was spent."""
    refuse_shared_key(kit.models)
    if workers is None and ray is None:
        return _in_process(kit, driver)
    from hourglass.actors.ray_pool import on_ray

    return on_ray(kit, driver, workers or 1, ray)


@asynccontextmanager
async def _in_process(kit: Kit, driver: Driver) -> AsyncIterator[Pool]:
    """One worker is the whole pool, and its CPU work runs on threads."""
    for model in kit.models:
        preflight(model)
    kit.domain.preflight()
    async with aclosing(Worker(kit, driver, off_loop)) as worker:
        with raised_limits():
            yield worker


@contextmanager
def raised_limits() -> Iterator[None]:
    """Let a process hold thousands of calls: each needs a socket, and the collector would keep scanning them all."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
