"""What the whole-product benchmarks share: a scripted provider, and the cost of a command with all its processes."""

import asyncio
import contextlib
import ctypes
import itertools
import os
import random
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.loopback import Loopback

HOURGLASS = str(Path(sys.executable).with_name("hourglass"))
PR_SET_CHILD_SUBREAPER = 36
PROGRAM = """
def transform_puzzle(grid):
    common = max(range(10), key=lambda colour: sum(row.count(colour) for row in grid))
    return [[0 if cell == common else cell for cell in reversed(row)] for row in grid]
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """The peak of all processes' proportional set sizes."""


def provider(latency: float) -> Loopback:
    """Replies of about 8 KB that suit any stage. No two are alike, so that no log can share them."""
    rng, count = random.Random(0), itertools.count()
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 8))) for _ in range(2000)]

    async def reply(prompt: str) -> str:
        await asyncio.sleep(latency)
        tags = [f"<{t}>{' '.join(rng.choices(words, k=320))}</{t}>\n" for t in ("scaffold", "phi", "rule", "plan")]
        return f"{''.join(tags)}```python\n# {next(count)}{PROGRAM}```"

    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65536), most_files))
    return Loopback(reply, record=False)


def measure(*command: object, env: dict[str, str] | None = None) -> Cost:
    """Linux only: orphans are adopted, so that the CPU of a sandbox's server and its forks is counted too."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    before, began, peak = _children_cpu(), time.monotonic(), 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, env=os.environ | (env or {})) as process:
        for tick in itertools.count():
            if process.poll() is not None:
                break
            if tick % 25 == 10:
                peak = max(peak, sum(map(_memory, psutil.Process().children(recursive=True))))
            time.sleep(0.01)
    wall = time.monotonic() - began
    with contextlib.suppress(ChildProcessError):
        while os.wait():
            pass
    if process.returncode:
        raise SystemExit(f"{command} ended with status {process.returncode}")
    return Cost(wall, _children_cpu() - before, peak / 1e6)


def _children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _memory(process: psutil.Process) -> int:
    try:
        return int(process.memory_full_info().pss)
    except psutil.Error:
        return 0
