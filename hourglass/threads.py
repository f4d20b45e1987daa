"""Between blocking code and the event loop, in both directions."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    # Not the loop's default pool, where name look-ups would queue behind slow programs.
    return ThreadPoolExecutor(cores() + 1, thread_name_prefix="hourglass")


async def off_loop(function: Callable[..., T], *args: Any) -> T:
    """Run CPU work in this process, on about one thread a core."""
    return await asyncio.get_running_loop().run_in_executor(_pool(), function, *args)


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The synchronous form of an async function. It also works in a notebook, whose own loop is running."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            wait: Callable[[Coroutine[Any, Any, T]], T] = asyncio.run
        else:
            wait = _on_another_loop
        return wait(function(*args, **kwargs))

    return call


def _on_another_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop):
            return loop.run_until_complete(task)

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(run).result()
        finally:  # after an interrupt, the work must not go on spending in the background
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(task.cancel)
