"""Time and memory of applying a program to a table, and of loading examples: `python -m benchmarks.pairs`."""

import csv
import json
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from hourglass.domains.pairs import Pairs
from hourglass.domains.pairs.apply import apply, attempts
from hourglass.domains.pairs.examples import Columns

PROGRAM = "def transform(x):\n    *given, family = x.split()\n    return f'{family}, {given[0][0]}.'\n"


def write(path: Path, rows: int, *, outputs: bool = False) -> Path:
    records = ((n, f"Ada Byron{n}", f"Byron{n}, A." if outputs else None) for n in range(rows))
    names = ["id", "input", "output"]
    with path.open("w", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(dict(zip(names, record, strict=True))) + "\n" for record in records)
        else:
            csv.writer(file).writerow(names)
            csv.writer(file).writerows(records)
    return path


def measure(name: str, work: Callable[..., object], *args: object, **options: object) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    work(*args, **options)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"{name}: {wall:.2f} s, of which {cpu:.2f} s of CPU outside the sandbox; peak so far {peak} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows, suffix in (10, "csv"), (100_000, "csv"), (1_000_000, "csv"), (1_000_000, "jsonl"):
            source, out = write(folder / f"in.{suffix}", rows), folder / f"out.{suffix}"
            measure(f"apply, {rows:,} rows of {suffix}", apply, PROGRAM, Columns(), source, out, text=True)
        measure("load 100,000 examples", Pairs().load, write(folder / "examples.csv", 100_000, outputs=True))
        measure("map, 1,000,000 inputs", attempts, PROGRAM, [f"Ada Byron{n}" for n in range(1_000_000)], text=True)
