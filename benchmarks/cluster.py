"""The paper's largest run, 120 ARC tasks x 60 samples, against a loopback server: in process and on two workers.

python -m benchmarks.cluster [--samples 60] [--rounds 0] [--workers 0 2]

The server answers a call only when 2,048 are waiting, so that many stay in flight until the run's tail.
Memory is PSS over all of the run's processes, less that of a run with 16 calls in flight.
"""

import argparse
import asyncio
import json
import subprocess
import tempfile
import time
from collections import Counter, deque
from contextlib import suppress

import psutil

from tests.helpers import COMMAND, WRONG, reply_with
from tests.loopback import Loopback

REPLY = reply_with(WRONG).replace("the ", "some words " * 120)  # 6.7 KB


class Dam:
    def __init__(self, level: int) -> None:
        self.level, self.waiting, self.timer = level, deque[asyncio.Future[str]](), None

    async def reply(self, prompt: str) -> str:
        loop = asyncio.get_running_loop()
        self.waiting.append(mine := loop.create_future())
        self.lower(self.level - 1)
        if self.timer:
            self.timer.cancel()
        self.timer = loop.call_later(5, self.lower, 0)  # no more are coming
        return await mine

    def lower(self, level: int) -> None:
        while len(self.waiting) > level:
            if not (oldest := self.waiting.popleft()).done():
                oldest.set_result(REPLY)


def role(process: psutil.Process, driver: int) -> str:
    line = " ".join(process.cmdline())
    if process.pid == driver:
        return "driver"
    return "workers" if line.startswith("ray::WorkerActor") else "sandbox" if "sandboxes/guest" in line else "ray"


def measure(workers: int, in_flight: int, *options: object) -> dict[str, float]:
    with Loopback(Dam(in_flight).reply, record=False) as server, tempfile.TemporaryDirectory() as folder:
        command = [COMMAND, "run", "arc", "--model", "openai:gpt-5.5", "--base-url", server.openai_url, "--json"]
        command += ["--out", f"{folder}/run", "--budget", 10**6, "--concurrency", in_flight + in_flight // 8, *options]
        command += ["--workers", workers] * bool(workers)
        began, peak, cpu = time.monotonic(), 0, {}
        run = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        while run.poll() is None:
            memory = 0
            with suppress(psutil.Error):
                for process in [run, *run.children(recursive=True)]:
                    with suppress(psutil.Error):
                        kind = role(process, run.pid)
                        if kind != "sandbox" or role(process.parent(), run.pid) != kind:  # a fork counts in its parent
                            cpu[process.pid] = kind, sum(process.cpu_times()[: 4 if kind == "sandbox" else 2])
                        memory += process.memory_full_info().pss
            peak = max(peak, memory)
            time.sleep(1)
        (row,) = json.load(run.stdout)["results"]
    seconds: Counter[str] = Counter()
    for kind, spent in cpu.values():
        seconds[f"{kind} CPU s"] += spent
    counts = {name: row[name] for name in ("finished", "calls", "errors")}
    return counts | {"in flight": server.most_in_flight, "wall s": time.monotonic() - began, "MB": peak / 1e6} | seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=0)
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 2], help="0 is in process")
    options = parser.parse_args()
    for workers in options.workers:
        small = measure(workers, 16, "--limit", 16, "--rounds", 0)
        large = measure(workers, 2048, "--samples", options.samples, "--rounds", options.rounds)
        large["idle MB"] = small["MB"]
        large["MB a sample in flight"] = (large["MB"] - small["MB"]) / min(2048 + 256, large["finished"])
        large["driver ms a call"] = 1000 * (large["driver CPU s"] - small["driver CPU s"]) / large["calls"]
        print(f"{workers} workers:", ", ".join(f"{name} {value:.6g}" for name, value in large.items()), flush=True)


if __name__ == "__main__":
    main()
