"""The CPU that a candidate costs, all processes counted, beside a fresh interpreter: `python -m benchmarks.sandbox`."""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable

import psutil

from hourglass.sandboxes import linux, run_python, sandbox

MIRROR = "def solve(grid):\n    return [row[::-1] for row in grid]\n"
NUMPY = "import numpy as np\ndef solve(grid):\n    return np.rot90(np.array(grid))\n"
UNIQUE = "import numpy as np\ndef solve(grid):\n    return np.unique(grid)\n"
FLOOD = """
from collections import deque
def solve(grid):
    todo = deque([(0, 0)])
    while todo:
        y, x = todo.popleft()
        if 0 <= y < len(grid) and 0 <= x < len(grid[0]) and grid[y][x] < 8:
            grid[y][x] = 9
            todo += [(y + 1, x), (y - 1, x), (y, x + 1), (y, x - 1)]
    return grid
"""
FRESH = NUMPY + "import json, sys\nprint(json.dumps([solve(grid).tolist() for grid in json.load(sys.stdin)]))"


def cpu_seconds() -> float:
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (me, *me.children(recursive=True)))


def cost(job: Callable[[], object], times: int) -> float:
    """CPU milliseconds a job, once warm."""
    job()
    start = cpu_seconds()
    for _ in range(times):
        job()
    return 1000 * (cpu_seconds() - start) / times


def candidate(source: str, inputs: list) -> Callable[[], None]:
    def job() -> None:
        assert all(attempt.error is None for attempt in run_python(source, ["solve"], inputs))

    return job


def main() -> None:
    rng = random.Random(0)
    small, large = ([[rng.choices(range(10), k=n) for _ in range(n)] for _ in range(5)] for n in (10, 30))
    command, text = [sys.executable, "-c", FRESH], json.dumps(small).encode()
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # the cheapest that a fresh interpreter can be
    fresh = cost(lambda: subprocess.run(command, input=text, env=one_thread, capture_output=True, check=True), 20)
    print(f"A fresh interpreter with numpy, five 10x10 grids: {fresh:.1f} ms")
    for name in ["linux", "wasi"] if linux.can_confine() else ["wasi"]:
        os.environ["HOURGLASS_SANDBOX"] = name
        start = time.perf_counter()
        candidate(MIRROR, small)()
        print(f"\n{name}: the first result comes after {time.perf_counter() - start:.2f} s")
        cases = {"mirror, five 10x10": (MIRROR, small), "flood fill, five 30x30": (FLOOD, large)}
        if sandbox().has_numpy:
            cases |= {"numpy, five 10x10": (NUMPY, small), "numpy, five 30x30": (NUMPY, large)}
            cases["np.unique, five 10x10"] = UNIQUE, small
        for label, case in cases.items():
            ours = cost(candidate(*case), 300)
            print(f"  {label:24}{ours:7.2f} ms {fresh / ours:5.1f} times less")
        rows = candidate("def solve(n):\n    return n + 1", list(range(100_000)))
        print(f"  {'100,000 tiny inputs':24}{cost(rows, 3):7.0f} ms")
    print(f"\nA confined command: {cost(lambda: linux.run_confined(['/bin/sh', '-c', ':'], cwd='/'), 300):.2f} ms")


if __name__ == "__main__":
    main()
