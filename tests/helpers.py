"""Small ARC tasks whose rule is "mirror each row", scripted replies, and the installed command."""

import asyncio
import json
import random
import subprocess
import sys
from pathlib import Path

import hourglass

ROOT = Path(__file__).parent.parent
COMMAND = str(Path(sys.executable).with_name("hourglass"))
RIGHT = "def transform_puzzle(grid):\n    return [row[::-1] for row in grid]\n"
WRONG = "def transform_puzzle(grid):\n    return grid\n"


def reply_with(program):
    """One reply that suits every stage, since each takes only its own tags."""
    tags = "".join(f"<{tag}>the {tag}</{tag}>\n" for tag in ("scaffold", "phi", "rule", "plan", "codebook"))
    return f"{tags}```python\n{program}```"


REPLY = reply_with(RIGHT)


def mirror_task(seed, queries=1):
    rng = random.Random(seed)
    grids = [[rng.sample(range(10), 6) for _ in range(3)] for _ in range(2 + queries)]
    pairs = [{"input": grid, "output": [row[::-1] for row in grid]} for grid in grids]
    return {"train": pairs[:2], "test": pairs[2:]}


def write_tasks(folder, count=1, queries=1):
    """A folder of tasks named t0, t1, ..."""
    folder.mkdir(exist_ok=True)
    for index in range(count):
        (folder / f"t{index}.json").write_text(json.dumps(mirror_task(index, queries)))
    return folder


def run_arc(server, folder, tasks=1, **options):
    """`hourglass.run` on mirror tasks, into FOLDER/run."""
    defaults = {"model": "openai:gpt-5.5", "base_url": server.openai_url, "out": folder / "run", "progress": False}
    if "data" not in options:
        defaults["data"] = write_tasks(folder / "tasks", tasks)
    return hourglass.run("arc", **defaults | options)


async def together(server, calls, reply):
    """A reply that waits until this many calls have been in flight at once, or for 20 s if they never are."""
    for _ in range(2000):
        if server.most_in_flight >= calls:
            break
        await asyncio.sleep(0.01)
    return reply


def command(*arguments, **options):
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
