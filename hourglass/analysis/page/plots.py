"""The report's charts, as data. A point has `x` and `value`, and may have `low`, `high` and `label`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from hourglass.analysis.findings import Findings, Record
from hourglass.analysis.series import Series, runs_of
from hourglass.analysis.spending import depth, estimate, price

LADDER = (1, 2, 3, 4, 5, 10, 20, 50)
Axis = tuple[str, str]
"""A label, and the unit by which the page formats it."""


def plots(series: Sequence[Series], findings: Findings) -> list[Record]:
    """The one that says most comes first."""
    charts = [*_automata(findings.summary.get("automata", [])), *_against_cost(series), *_repairs(findings)]
    return [chart for chart in charts if chart["lines"]]


def _chart(title: str, x: Axis, y: Axis, lines: Mapping[str, list[Record]], caption: str = "") -> Record:
    return {"title": title, "x": x, "y": y, "lines": [line for line in lines.items() if line[1]], "caption": caption}


def _against_cost(series: Sequence[Series]) -> Iterator[Record]:
    """In dollars if every price is known; else in tokens; else in calls, which even a replay has."""
    for unit in ("dollars", "tokens", "calls"):
        prices = {each: price(each.scored, unit) for each in series if each.scored}
        if any(prices.values()) and None not in prices.values():
            lines = {
                each.name: [
                    {"x": k * (cost or 0), "label": f"pass@{k}", **estimate(each.scored, each.clusters, k)._asdict()}
                    for k in sorted({*LADDER, depth(each.scored)})
                    if k <= depth(each.scored)
                ]
                for each, cost in prices.items()
            }
            if unit == "dollars":
                lines |= _competitions(series)
            caption = "pass@k for k = 1, 2, …, with 95% intervals."
            yield _chart("Accuracy against cost", (f"{unit} a task", unit), ("accuracy", "share"), lines, caption)
            return


def _competitions(series: Sequence[Series]) -> dict[str, list[Record]]:
    runs, lines = runs_of(series), {}
    for run, name in runs.items():
        for row in map(dict, run.results):
            if row.get("pass_at_2") is not None and row["complete"]:  # until then, the cost is of other tasks too
                point = {"x": row["cost_per_task"], "value": row["pass_at_2"], "label": "pass@2"}
                lines[f"{row['method']}, two attempts" + f" ({name})" * (len(runs) > 1)] = [point]
    return {name: line for name, line in lines.items() if line[0]["x"] is not None}


def _repairs(findings: Findings) -> Iterator[Record]:
    lines: dict[str, list[Record]] = defaultdict(list)
    for row in findings.tables["rounds"].rows:
        lines[row["method"]].append({"x": row["round"], "value": row["repaired"] / row["samples"]})
    if any(len(points) > 1 for points in lines.values()):
        yield _chart("Samples repaired, by round", ("round", "count"), ("of those revised", "share"), lines)


def _automata(analyses: Sequence[Record]) -> Iterator[Record]:
    """The automata paper's figures."""

    def by_band(title: str, figure: str, y: Axis) -> Record:
        points = {each["method"]: [(band, own[figure]) for band, own in each["bands"].items()] for each in analyses}
        return _chart(title, ("states of the target", "band"), y, _lines(points))

    failing = [each for each in analyses if each["overall"]["success"] < 1]
    success = by_band("Success", "success", ("solved", "share"))
    queries = by_band("Queries", "queries", ("mean, failures included", "count"))
    yield from (success, queries) if failing else (queries, success)  # few queries are no merit in a failure
    yield by_band("Queries relative to TTT", "relative_to_ttt", ("ratio, on successes", "ratio"))
    steps = {each["method"]: list(enumerate(each["non_informative_by_step"], 1)) for each in analyses}
    yield _chart("Non-informative queries", ("step", "count"), ("answer already known", "share"), _lines(steps))
    budgets = {each["method"]: each["success_by_budget"] for each in analyses}
    yield _chart("Success within a budget", ("share of the budget", "share"), ("solved", "share"), _lines(budgets))
    if failing:
        yield by_band("Best hypothesis's similarity", "best_similarity", ("words agreed on", "share"))
        kinds = ("planning", "reasoning")
        counts = {each["method"]: [(kind, each["overall"][f"{kind}_failures"]) for kind in kinds] for each in failing}
        yield _chart("Failures", ("kind", "bars"), ("samples", "count"), _lines(counts))


def _lines(points: Mapping[str, Sequence[tuple[object, float | None]]]) -> dict[str, list[Record]]:
    return {name: [{"x": x, "value": y} for x, y in own if y is not None] for name, own in points.items()}
