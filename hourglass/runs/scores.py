"""From a method's results to its row of the table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from math import comb
from statistics import fmean

from hourglass.runs.journal import Journal
from hourglass.state import Result, Usage


class Row(Usage):
    """Scores are means over tasks. A task that lacks the samples for a score is left out, never counted wrong."""

    model_config = Usage.model_config | {"extra": "allow"}

    method: str
    tasks: int
    samples: int
    """For each task, as planned."""
    finished: int
    """Samples drawn and scored, over all tasks."""
    complete: bool
    errors: int
    """Samples lost to infrastructure."""
    pass_at: dict[str, float]
    """The unbiased estimate, query by query. Empty when there are no answers."""
    first_run: float | None
    """The paper's pass@1: sample 0 alone."""
    best_of_k: float | None
    """The paper's pass@k: each task's best sample."""
    fits: float | None
    """The share of samples whose last check passed."""
    failures: dict[str, int]
    """Samples that the model's own output failed, by cause. They score zero."""
    metrics: dict[str, float]
    bands: dict[str, dict[str, float]]


def pass_at(k: int, results: Sequence[Result]) -> float:
    """The chance that k of these samples of one task include a right answer to a query, averaged over its queries."""
    n = len(results)
    return fmean(1 - comb(n - sum(marks), k) / comb(n, k) for marks in zip(*(r.marks for r in results), strict=True))


class _Means(defaultdict[str, list[float]]):
    def __init__(self) -> None:
        super().__init__(list)

    def add(self, figures: Iterable[tuple[str, float]]) -> None:
        """One task's figures. A name that repeats is averaged first, so that every task weighs the same."""
        own = defaultdict(list)
        for name, value in figures:
            own[name].append(value)
        for name, values in own.items():
            self[name].append(fmean(values))

    def means(self) -> dict[str, float]:
        return {name: fmean(values) for name, values in self.items()}


def summarise(journal: Journal, method: str, samples: int) -> Row:
    bands = {listing.task: listing.band for listing in journal.listings()}
    passes, overall, metrics = _Means(), _Means(), _Means()
    by_band = {band: _Means() for band in bands.values() if band}
    failures: Counter[str] = Counter()
    finished = 0
    for task, group in groupby(journal.results(method), lambda result: result.task):
        drawn = list(group)
        finished += len(drawn)
        failures.update(result.failure for result in drawn if result.failure)
        results = [result for result in drawn if result.sample < samples]
        figures = [figure for result in results for figure in result.metrics.items()]
        metrics.add(figures)
        overall.add(("fits", result.fits) for result in results if result.fits is not None)
        if scores := [score for result in results if (score := result.score) is not None]:
            passes.add((str(k), pass_at(k, results)) for k in sorted({1, 2, 5, 10, samples}) if k <= len(results))
            overall.add([("first_run", scores[0])] * (results[0].sample == 0))
            overall.add([("best_of_k", max(scores))] * (len(results) >= samples))
            figures = [("success", fmean(scores)), *figures]
        if band := bands[task]:
            by_band[band].add(figures)
    return Row(
        method=method,
        tasks=len(bands),
        samples=samples,
        finished=finished,
        complete=finished == len(bands) * samples,
        errors=len(journal.losses(method)),
        pass_at=dict(sorted(passes.means().items(), key=lambda item: int(item[0]))),
        **{name: overall.means().get(name) for name in ("first_run", "best_of_k", "fits")},
        failures=dict(failures.most_common()),
        metrics=metrics.means(),
        bands={band: means.means() for band, means in by_band.items()},
        **vars(journal.usage(method)),
    )
