"""How long `compare` and the report take on large made-up runs, and how often the intervals hold the truth.

python -m benchmarks.analysis [compare] [report] [coverage]
"""

import random
import resource
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

from hourglass.domains.arc import Arc
from hourglass.domains.arc.grids import show
from hourglass.state import CallKey, Outcome, Reply, Request, Score, Step, Usage
from tests.analysis.browser import chromium
from tests.analysis.journals import check, new_journal, write_run
from tests.analysis.simulation import World, simulate
from tests.helpers import COMMAND

WORDS = [f"{a}{b}{c}" for a, b, c in product("bcdfglmnprst", ["a", "ea", "i", "ou"], ["d", "ll", "nt", "r", "st"])]
STAGES = {"induce": ("scaffold", "phi"), "deduce": ("rule",), "implement": ("plan", "artifact")}
REFINE = {"refine": ("phi", "rule", "plan", "artifact")}


def seconds(*arguments):
    """CPU time of the command."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([COMMAND, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def compare(folder):
    rng = random.Random(0)
    for methods, tasks, samples in (12, 120, 5), (12, 120, 50), (12, 1200, 5):
        drawn = {f"m{n}": ["".join(rng.choices("10f", k=samples)) for _ in range(tasks)] for n in range(methods)}
        run = write_run(folder / f"{tasks}-{samples}", drawn, prices={name: 1 + rng.random() for name in drawn})
        print(f"compare, {methods} methods x {tasks} tasks x {samples} samples: {seconds('compare', run):.1f} s")


def text(rng, field):
    """About 2 KB of words, or a program of 120 lines. No two are alike."""
    if field != "artifact":
        return " ".join(rng.choices(WORDS, k=400))
    lines = ("    {} = {}[{}] + 1\n".format(*rng.choices(WORDS, k=3)) for _ in range(120))
    return "def transform_puzzle(grid):\n" + "".join(lines)


def add_sample(journal, rng, method, problem, sample):
    task, state, steps, rounds = problem.task, {}, [], rng.randrange(4)
    prefix = "\n".join(show(example.input) + show(example.output) for example in task.support)
    for round in range(rounds + 1):
        for stage, fields in (REFINE if round else STAGES).items():
            wrote = {field: text(rng, field) for field in fields}
            usage = Usage(calls=1, input_tokens=9000, output_tokens=4000, cost_usd=rng.uniform(0.05, 0.2))
            request = Request(parts=(prefix, "\n".join(state.values())))
            reply = Reply(text="\n".join(wrote.values()), usage=usage)
            journal.add_call(CallKey(method, task.id, sample, stage, round, 0), "scripted", request, reply)
            state |= wrote
            steps.append(Step(stage=stage, round=round, wrote=wrote))
        steps.append(check(round, 1 if round == rounds < 3 else rng.choice([0, 0.5])))
    right = rounds < 3 and rng.random() < 0.8
    outcome = Outcome(predictions=problem.answers if right else task.queries, steps=tuple(steps))
    journal.add_result(method, task.id, sample, outcome, Score(marks=(right,) * len(task.queries)))


def report(folder):
    rng, problems = random.Random(0), Arc().load(None)
    for count in 1, 12:
        run, methods = folder / f"report-{count}", [f"method-{n}" for n in range(count)]
        with new_journal(run, methods, problems, 5, domain="arc") as journal:
            for method, problem, sample in product(methods, problems, range(5)):
                add_sample(journal, rng, method, problem, sample)
        writing = seconds("report", run, "--out", out := run / "report.html")
        with chromium() as browser:
            page, marks = browser.new_page(), [time.perf_counter()]
            page.goto(out.as_uri(), wait_until="commit")
            for selector in ".cell", "[data-showing]":
                page.wait_for_selector(selector, timeout=120_000)
                marks.append(time.perf_counter())
            page.dispatch_event("[data-id=s-100-0-3]", "click")
            page.wait_for_selector("[data-showing=s-100-0-3]")
            click = time.perf_counter() - marks[-1]
        print(
            f"report, {600 * count} samples: {out.stat().st_size / 1e6:.0f} MB in {writing:.1f} s; wall time to "
            f"the overview {marks[1] - marks[0]:.1f} s, a sample {marks[2] - marks[0]:.1f} s, a click {click:.2f} s"
        )


def coverage(_):
    for clusters in 3, 10, 30, 120:
        worlds = [World(clusters, *rest) for rest in product([0.02, 0.2, 0.5, 0.98], [1, 5], [1, 10], [0, 0.2])]
        scores, gaps, _ = zip(*(rates := [simulate(world, 2000) for world in worlds]), strict=True)
        false = max(rate[2] for world, rate in zip(worlds, rates, strict=True) if not world.gap)
        print(
            f"{clusters} clusters, {len(worlds)} worlds: scores covered {min(scores):.1%} to {max(scores):.1%}, "
            f"differences {min(gaps):.1%} to {max(gaps):.1%}; false findings at most {false:.1%}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in compare, report, coverage:
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part(Path(scratch))
