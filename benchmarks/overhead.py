"""The same job on Hourglass and on Inspect AI, against one loopback server.

python -m benchmarks.overhead INSPECT [SAMPLES]

INSPECT is the `inspect` command of an environment that has inspect-ai and openai. The job is 120 ARC tasks x 10
samples, each three calls and one program, with 512 calls in flight and logs on. A reply takes 10 s, so that both
reach that number. Inspect is given our own prompts,
and runs the program in its `local` sandbox, which is its cheapest and confines nothing.
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import HOURGLASS, measure, provider
from hourglass.domains.arc import Arc
from hourglass.graph.prompts import Prompts
from hourglass.graph.topologies import hourglass


def write_dataset(path: Path) -> None:
    domain = Arc()
    prompts = Prompts(domain.prompt_files(), domain)
    with path.open("w") as file:
        for problem in domain.load(None):
            task = problem.task
            line = {
                "id": task.id,
                "input": prompts.render("task.md", task=task),
                "target": json.dumps(problem.answers),
                "metadata": {
                    "queries": prompts.render("queries.md", queries=task.queries),
                    "briefs": [prompts.brief(stage) for stage in hourglass.draft],
                    "grids": json.dumps([*(example.input for example in task.support), *task.queries]),
                },
            }
            print(json.dumps(line), file=file)


def main(inspect: str, samples: str = "10") -> None:
    with tempfile.TemporaryDirectory() as scratch, provider(latency=10) as server:
        write_dataset(dataset := Path(scratch, "tasks.jsonl"))
        ours = measure(
            *(HOURGLASS, "run", "arc", "--model", "openai:gpt-5.5", "--base-url", server.openai_url),
            *("--samples", samples, "--rounds", 0, "--concurrency", 512, "--budget", 10**6, "--out", f"{scratch}/run"),
        )
        print(f"Hourglass reached {server.most_in_flight} calls in flight")
        server.most_in_flight = 0
        theirs = measure(
            *(inspect, "eval", "benchmarks/overhead_inspect.py", "-T", f"dataset={dataset}", "--epochs", samples),
            *("--model", "openai-api/loopback/gpt-5.5", "--max-connections", 512, "--max-samples", 512),
            *("--max-sandboxes", 512, "--display", "none", "--log-dir", f"{scratch}/logs"),
            env={"LOOPBACK_BASE_URL": server.openai_url, "LOOPBACK_API_KEY": "none"},
        )
        print(f"Inspect AI reached {server.most_in_flight} calls in flight")
    for name, cost in (("Hourglass", ours), ("Inspect AI", theirs)):
        print(f"{name:10}  {cost.cpu:6.1f} CPU s  {cost.megabytes:6.0f} MB  {cost.wall:6.1f} s")
    print(f"{'ratio':10}  {ours.cpu / theirs.cpu:6.2f}        {ours.megabytes / theirs.megabytes:6.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
