"""Client CPU for one model call, with many in flight against a loopback server in another process.

python -m benchmarks.calls [IN_FLIGHT]
"""

import asyncio
import subprocess
import sys
import time
from contextlib import aclosing

from hourglass.actors.pool import raised_limits
from hourglass.models import ModelSpec, connect
from hourglass.state import Reply, Request

REQUEST = Request(parts=("0 1 2 3 4\n" * 2000,))


async def measure(spec: ModelSpec, in_flight: int) -> str:
    async with aclosing(connect(spec)) as model:
        await model.complete(REQUEST)  # Imports and first-use set-up are not a call's cost.
        cpu, wall = time.process_time(), time.monotonic()
        replies = await asyncio.gather(*(model.complete(REQUEST) for _ in range(in_flight)))
        cpu, wall = time.process_time() - cpu, time.monotonic() - wall
    answered = sum(isinstance(reply, Reply) for reply in replies)
    return f"{cpu / in_flight * 1000:.2f} ms a call, {answered} of {in_flight} answered in {wall:.1f} s"


def main(in_flight: int) -> None:
    command = [sys.executable, "-m", "tests.loopback", "--latency", "2", "--reply", "word " * 1600]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().strip()
        for wire, spec in {
            "chat": ModelSpec(name="openai:gpt-5.5", base_url=f"{url}/v1"),
            "responses": ModelSpec(name="openai:gpt-5.5", base_url=f"{url}/v1", api="responses"),
            "gemini": ModelSpec(name="google:gemini-3.1-pro-preview", base_url=url),
        }.items():
            with raised_limits():  # As in a run.
                print(f"{wire:10}", asyncio.run(measure(spec, in_flight)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2500)
