"""What a competition submitted for each task, and the scores of those submissions (the paper's Table 7)."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from statistics import fmean
from typing import Any, NamedTuple

from hourglass.runs.journal import Journal
from hourglass.runs.scores import Row, summarise
from hourglass.runs.settings import Competition
from hourglass.runs.voting import read_ballots, slots
from hourglass.state import Result, Usage, Value


class Decision(Value):
    runs: int
    """The samples that a sequential run would have drawn. Only they vote."""
    drawn: int
    """Those and any speculative ones."""
    slots: tuple[tuple[int, ...], ...]
    """For each query, the samples whose predictions are its attempts."""
    grounds: tuple[str, ...]
    """For each query, how the slots were filled: by `consensus`, the `ranker`, or the fixed `order`."""
    usage: Usage


class Marks(NamedTuple):
    """Shares of a task's queries."""

    slot1: float
    pass_at_2: float
    oracle: float


def document(contest: int, method: str, task: str) -> str:
    return f"decision/{contest}/{method}/{task}"


def read_decision(journal: Journal, contest: int, method: str, task: str) -> Decision | None:
    stored = journal.document(document(contest, method, task))
    return Decision.model_validate(stored) if stored else None


def by_task(journal: Journal, method: str) -> Iterator[tuple[str, dict[int, Result]]]:
    for task, results in groupby(journal.results(method), lambda result: result.task):
        yield task, {result.sample: result for result in results}


def mark(results: Mapping[int, Result], runs: int, chosen: Sequence[Sequence[int]]) -> Marks | None:
    """None unless each query has a mark."""

    def share(samples: Sequence[Sequence[int]]) -> float:
        return fmean(any(results[sample].marks[query] for sample in own) for query, own in enumerate(samples))

    if any(len(results[sample].marks) != len(chosen) for sample in range(runs)):
        return None
    return Marks(share([own[:1] for own in chosen]), share(chosen), share([range(runs)] * len(chosen)))


def competition_rows(journal: Journal, method: str, contests: Sequence[Competition]) -> Iterator[Row]:
    """Several competitions share their samples, and each row then costs what it would have cost alone."""
    row = summarise(journal, method, samples=1)  # later samples are drawn only where earlier ones disagree
    stored = dict(by_task(journal, method))
    for index, contest in enumerate(contests):
        decided = {task: made for task in stored if (made := read_decision(journal, index, method, task))}
        marks = [got for task, made in decided.items() if (got := mark(stored[task], made.runs, made.slots))]
        alone = len(contests) == 1
        usage = journal.usage(method) if alone else sum((made.usage for made in decided.values()), Usage())
        yield row.model_copy(
            update={
                "method": method if alone else f"{method} C-{contest.consensus}",
                "samples": contest.max_runs,
                "best_of_k": None,
                "complete": len(decided) == row.tasks,
                "consensus": contest.consensus,
                "decided": len(decided),
                "runs": row.finished if alone else sum(made.drawn for made in decided.values()),
                "cost_per_task": None if usage.cost_usd is None else usage.cost_usd / row.tasks,
                **{name: fmean(getattr(got, name) for got in marks) if marks else None for name in Marks._fields},
                **vars(usage),
            }
        )


def attempts(journal: Journal, method: str) -> dict[str, list[list[Any]]]:
    """For each task and query, up to two predictions: those that a competition chose, or else a vote of all samples."""
    stored = dict(by_task(journal, method))
    found = {}
    for task, *_ in journal.listings():
        chosen: Sequence[Sequence[int]]
        if decision := read_decision(journal, 0, method, task):
            chosen = decision.slots
        else:
            queries = len(journal.problem(task).task.queries)
            ballots = [read_ballots(journal, result, queries) for result in stored.get(task, {}).values()]
            chosen = [slots(own[query] for own in ballots) for query in range(queries)]
        found[task] = [[journal.predictions(method, task, n)[query] for n in own] for query, own in enumerate(chosen)]
    return found
