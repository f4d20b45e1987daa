"""What a method scores for a given spend, when a cheaper one may draw more samples."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil, comb, floor
from statistics import fmean

from hourglass.analysis.findings import Record, Table
from hourglass.analysis.intervals import Interval, clustered, share
from hourglass.analysis.series import ByTask, Series
from hourglass.runs.scores import pass_at
from hourglass.runs.tables import dollars, percent
from hourglass.state import Result, Usage

UNITS = ("dollars", "tokens")
"""What methods are matched on."""
_SPENT: dict[str, Callable[[Usage], float | None]] = {
    "dollars": lambda usage: usage.cost_usd,
    "tokens": lambda usage: usage.input_tokens + usage.output_tokens,
    "calls": lambda usage: usage.calls,
}
Measure = Callable[[int, Sequence[Result]], float]


def picked(k: int, results: Sequence[Result]) -> float:
    """The expected score of one answer, chosen from k samples without the answers: one that passed its check."""
    fitting = [result.score or 0 for result in results if result.fits]
    others = [result.score or 0 for result in results if not result.fits]
    none_fits = comb(len(others), k) / comb(len(results), k)
    return (1 - none_fits) * fmean(fitting or [0]) + none_fits * fmean(others or [0])


def by_task(scored: ByTask, k: float, measure: Measure = pass_at) -> dict[str, float]:
    """For each task that has k samples. A k of 2.25 means two samples, and a third one time in four."""
    weights = {floor(k): 1 - k % 1} | ({ceil(k): k % 1} if k % 1 else {})
    return {
        task: sum(weight * measure(n, results) for n, weight in weights.items())
        for task, results in scored.items()
        if len(results) >= k
    }


def estimate(scored: ByTask, clusters: Mapping[str, str], k: float, measure: Measure = pass_at) -> Interval:
    return share(clustered(by_task(scored, k, measure), clusters))


def price(scored: ByTask, unit: str) -> float | None:
    """Of one sample, as a mean over tasks. None if it is unknown."""
    spent = [[_SPENT[unit](result.usage) for result in results] for results in scored.values()]
    if not spent or any(None in task for task in spent):
        return None
    return fmean(fmean(amount or 0 for amount in task) for task in spent)


def depth(scored: ByTask) -> int:
    """The samples that every begun task has."""
    return min(map(len, scored.values()))


def at_equal(unit: str, series: Sequence[Series]) -> Table:
    """At two budgets: one sample of the dearest method, and all the samples of the method that spent least."""
    priced = [each for each in series if price(each.scored, unit)]
    shared = [task for task in series[0].tasks if all(task in each.scored for each in priced)]
    scored = {each: {task: each.scored[task] for task in shared} for each in priced}
    prices = {each: cost for each in priced if (cost := price(scored[each], unit))}
    budgets = []
    if len(prices) > 1:
        least = max(prices.values())
        budgets = sorted({least, max(least, min(cost * depth(scored[each]) for each, cost in prices.items()))})
    rows = []
    for budget in budgets:
        for each, cost in prices.items():
            affordable = round(budget / cost, 9)
            k = min(affordable, depth(scored[each]))
            row = {"method": each.name, "budget": budget, "samples": k, "underspent": k < affordable}
            row |= estimate(scored[each], each.clusters, k, picked)._asdict()
            rows.append(row | {"pass_at_k": fmean(by_task(scored[each], k).values()), "tasks": len(shared)})

    def show(row: Record) -> dict[str, str]:
        return {
            "method": row["method"],
            f"{unit} a task": dollars(row["budget"]) if unit == "dollars" else f"{row['budget']:,.0f}",
            "samples it buys": f"{row['samples']:.1f}" + " (all it drew)" * row["underspent"],
            "accuracy": with_interval(row),
            "pass@k": percent(row["pass_at_k"]),
        }

    caption = "Accuracy takes one answer, from a sample that passed its check. pass@k takes the best, by the answers."
    if len(shared) < len(series[0].tasks):
        caption += f" On the tasks that all have: {len(shared):,} of {len(series[0].tasks):,}."
    if left_out := [each.name for each in series if each not in prices]:
        caption += f" Left out, with no known spend: {', '.join(left_out)}."
    return Table.of(f"At equal {unit}", rows, show, caption)


def with_interval(row: Record) -> str:
    return f"{percent(row['value'])} ({100 * row['low']:.1f}–{100 * row['high']:.1f})"
