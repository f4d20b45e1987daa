"""Time, memory and journal size as a run grows, and then every command on the largest run.

python -m benchmarks.scale [SAMPLES_A_TASK ...]     (default: 6 60 600, so 720 to 72,000 samples)
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import HOURGLASS, Cost, measure, provider


def report(name: str, cost: Cost, more: str = "") -> None:
    print(f"{name:28} {cost.wall:7.2f} s {cost.cpu:7.2f} CPU s {cost.megabytes:5.0f} MB {more}", flush=True)


def main(sizes: list[int]) -> None:
    with tempfile.TemporaryDirectory() as scratch, provider(latency=0.05) as server:
        report("--help", measure(HOURGLASS, "--help"))
        report("demo", measure(HOURGLASS, "demo", "--out", f"{scratch}/demo"))
        model = "--model", "openai:gpt-5.5", "--base-url", server.openai_url
        for samples in sizes:
            run = Path(scratch, str(samples))
            options = "--samples", samples, "--rounds", 0, "--concurrency", 512, "--budget", 10**6, "--out", run
            cost = measure(HOURGLASS, "run", "arc", *model, *options)
            stored = sum(path.stat().st_size for path in run.iterdir()) / 1e3 / (120 * samples)
            report(f"run, {120 * samples:,} samples", cost, f"{stored:5.1f} KB a sample")
        for command, *options in (
            ["resume"],
            ["compare"],
            ["vote", "--max-runs", "60"],
            ["export", "--format", "kaggle", "--out", f"{scratch}/submission.json"],
        ):
            report(command, measure(HOURGLASS, command, run, *options))


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [6, 60, 600])
