"""Vote again over stored samples, for free: accuracy against cost under other policies, N and K."""

import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, product, takewhile
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from rich.console import RenderableType

from hourglass.analysis.series import awaitable
from hourglass.errors import UserError, blame, unknown
from hourglass.runs import tables
from hourglass.runs.decisions import Marks, by_task, mark
from hourglass.runs.run import Run
from hourglass.runs.voting import POLICIES, Ballot, Policy, read_ballots, slots
from hourglass.state import Result, Value


class Tally(Value):
    """One policy's result. Where samples ran short, scores are those of stopping early, and costs are lower bounds."""

    method: str
    policy: str
    consensus: int
    max_runs: int
    slot1: float
    pass_at_2: float
    oracle: float
    runs: int
    cost_per_task: float | None
    too_few: tuple[str, ...]
    """Tasks whose stored samples end before the policy would have stopped."""
    pass_at_2_bounds: tuple[float, float]
    """Were all of those tasks to go wrong, and to go right."""


@dataclass(frozen=True, repr=False)
class Votes:
    results: list[Tally]
    caveats: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {"status": "complete", "caveats": self.caveats, "results": [row.model_dump() for row in self.results]}

    def __rich_console__(self, *_: object) -> Iterator[RenderableType]:
        header = ["method", "policy", "N", "K", "slot 1", "pass@2", "oracle", "runs", "a task", "too few"]
        yield tables.table(header, map(_cells, self.results), labels=2)
        notes = [*self.caveats, "No Ranker is called: open slots go by support fit, then votes, then sample order."]
        if any(row.too_few for row in self.results):
            notes.append("Too few: tasks whose samples end before the policy would stop. pass@2 is then a range.")
            notes.append("For those tasks, slot 1 is that of stopping where the samples end.")
        yield from (tables.plain(note, "yellow") for note in notes)

    def __repr__(self) -> str:
        return tables.as_text(self)


def _cells(row: Tally) -> list[object]:
    low, high = map(tables.percent, row.pass_at_2_bounds)
    at_least = "≥" * bool(row.too_few)
    scores = tables.percent(row.slot1), low if low == high else f"{low}–{high}", at_least + tables.percent(row.oracle)
    costs = f"{at_least}{row.runs}", at_least + tables.dollars(row.cost_per_task)
    return [row.method, row.policy, row.consensus, row.max_runs, *scores, *costs, len(row.too_few) or ""]


class _Stored(NamedTuple):
    """A task's samples, up to the first that is missing."""

    results: dict[int, Result]
    ballots: list[tuple[Ballot, ...]]
    """By query, then by sample."""


def vote(
    run: str | Path | Run,
    *,
    consensus: int | Sequence[int] = (2, 3, 4),
    max_runs: int | Sequence[int] = (),
    policies: str | Policy | Sequence[str | Policy] = tuple(POLICIES),
) -> Votes:
    """A policy is a built-in name, `FILE.py:FUNCTION`, or a function. By default K is the run's own."""
    run = run if isinstance(run, Run) else Run(run)
    consensus, max_runs = ([given] if isinstance(given, int) else given for given in (consensus, max_runs))
    if min([*consensus, *max_runs], default=1) < 1:
        raise UserError("--consensus and --max-runs must be at least 1.")
    named = _by_name([policies] if isinstance(policies, str) or callable(policies) else policies)
    caps = max_runs or [max(row.samples for row in run.results)]
    tallies = []
    for method in run.manifest.methods:
        tasks = _read(run, method)
        rows = [_tally(method, name, named[name], n, k, tasks) for name, n, k in product(named, consensus, caps)]
        tallies += sorted(rows, key=lambda row: (row.cost_per_task or 0, row.runs))
    return Votes(tallies, run.manifest.caveats)


avote = awaitable(vote)


def _by_name(policies: Sequence[str | Policy]) -> dict[str, Policy]:
    """Policies that would share a name, as lambdas do, are told apart by their place."""
    named: dict[str, Policy] = {}
    for place, given in enumerate(policies, 1):
        name = Path(given).name if isinstance(given, str) else getattr(given, "__name__", "policy")
        named[f"{name} #{place}" if name in named else name] = _load(given) if isinstance(given, str) else given
    return named


def _load(given: str) -> Policy:
    if given in POLICIES:
        return POLICIES[given]
    from hourglass.runs.loading import in_file, load_object

    if not in_file(given):
        raise unknown("policy", given, [*POLICIES, "FILE.py:FUNCTION"])
    policy: Policy = load_object(given, "policy")
    if not callable(policy):
        raise UserError(f"{given} is not a function.")
    return policy


def _read(run: Run, method: str) -> dict[str, _Stored]:
    stored = dict(by_task(run.journal, method))
    tasks = {}
    for task, *_ in run.journal.listings():
        problem, own = run.journal.problem(task), stored.get(task, {})
        if not (problem.is_answered_by_query and problem.task.queries):
            raise UserError(f"{run.folder}: task {task} has no answer for each query, so a vote cannot be scored.")
        results = {sample: own[sample] for sample in takewhile(own.__contains__, count())}
        by_sample = [read_ballots(run.journal, result, len(problem.task.queries)) for result in results.values()]
        tasks[task] = _Stored(results, list(zip(*by_sample, strict=True)))
    return tasks


def _tally(method: str, name: str, policy: Policy, n: int, k: int, tasks: Mapping[str, _Stored]) -> Tally:
    marks: dict[str, Marks] = {}
    used: list[Result] = []
    too_few = []
    for task, (results, ballots) in tasks.items():
        stops = [_stop(name, policy, own[:k], n) for own in ballots]
        runs = max((at for at, _ in stops), default=0)
        if runs < k and not (stops and all(winner for _, winner in stops)):
            too_few.append(task)
        chosen = [slots(own[:runs], winner) for own, (_, winner) in zip(ballots, stops, strict=True)]
        marks[task] = (runs and mark(results, runs, chosen)) or Marks(0, 0, 0)
        used += [results[sample] for sample in range(runs)]
    low = sum(got.pass_at_2 for task, got in marks.items() if task not in too_few) / len(tasks)
    costs = [result.usage.cost_usd for result in used]
    return Tally(
        method=method,
        policy=name,
        consensus=n,
        max_runs=k,
        **{field: fmean(getattr(got, field) for got in marks.values()) for field in Marks._fields},
        runs=len(used),
        cost_per_task=None if None in costs else sum(filter(None, costs)) / len(tasks),
        too_few=tuple(too_few),
        pass_at_2_bounds=(low, low + len(too_few) / len(tasks)),
    )


def _stop(name: str, policy: Policy, ballots: Sequence[Ballot], n: int) -> tuple[int, str | None]:
    """After how many runs the policy stops, and on what."""
    for runs in range(1, len(ballots) + 1):
        try:
            winner = policy(ballots[:runs], n)
        except Exception as error:
            inside = traceback.extract_tb(error.__traceback__)[1:]  # empty if it takes other arguments
            raise blame(error, "the policy", inside[0].filename if inside else name) from error
        if winner is None:
            continue
        if all(winner != ballot.prediction for ballot in ballots[:runs]):
            raise UserError(f"{name} returned {winner!r:.60}, which is neither None nor a ballot's prediction.")
        return runs, winner
    return len(ballots), None
