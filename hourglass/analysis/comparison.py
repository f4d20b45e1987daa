"""Which method is better, by how much, and whether the data can tell."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from hourglass.analysis import intervals
from hourglass.analysis.findings import Findings, Record, Table
from hourglass.analysis.intervals import ALPHA, clustered
from hourglass.analysis.series import RunLike, Series, awaitable, named, notes, opened, runs_of, some
from hourglass.analysis.spending import UNITS, at_equal, by_task, price, with_interval
from hourglass.runs.settings import DECISIVE
from hourglass.runs.tables import dollars

GAP_WHEN_TIED = 0.05
Scores = dict[Series, dict[int, dict[str, float]]]
"""pass@k by method, k and task."""


def compare(*runs: RunLike, baseline: str | None = None) -> Findings:
    """Compare the methods of these runs in pairs, or each with `baseline`: a method, or a graph on the same model.

    The tables are `scores`, `differences`, `alone`, `equal_dollars` and `equal_tokens`.
    """
    with opened(runs) as series:
        return comparison(series, baseline)


acompare = awaitable(compare)


def comparison(series: Sequence[Series], baseline: str | None = None) -> Findings:
    ks = sorted({1, *(each.samples for each in series)})
    scores = {each: {k: found for k in ks if (found := by_task(each.scored, k))} for each in series}
    pairs = _pairs(series) if baseline is None else _against(baseline, series)
    tables = {"scores": _scores(scores), "differences": _differences(scores, pairs), "alone": _alone(series)}
    tables |= {f"equal_{unit}": at_equal(unit, series) for unit in UNITS}
    runs = runs_of(series)
    status = "complete" if all(run.complete for run in runs) else "stopped"
    results = [{"run": name} | row.model_dump() for run, name in runs.items() for row in run.results]
    return Findings(tables, notes(series), {"status": status, "results": results})


def _model(series: Series) -> str | None:
    """None for one that calls no model, such as a classical learner."""
    calls = any(result.usage.calls for result in series.drawn)
    return series.model.model_dump_json(include={"name", *DECISIVE}) if series.model and calls else None


def _pairs(series: Sequence[Series]) -> list[tuple[Series, Series]]:
    """In a run's grid, a pair that differs in both graph and model explains nothing, and costs the others power."""

    def is_confounded(one: Series, other: Series) -> bool:
        models = {_model(one), _model(other)} - {None}
        return one.run is other.run and one.record.graph != other.record.graph and len(models) > 1

    return [pair for pair in combinations(series, 2) if not is_confounded(*pair)]


def _against(baseline: str, series: Sequence[Series]) -> list[tuple[Series, Series]]:
    """Where the baseline is a graph that ran on several models, each method meets it on its own."""
    of_graph = [each for each in series if each.record.graph == baseline]
    is_method = any(each.name == baseline for each in series)
    bases = of_graph if of_graph and not is_method else [named(baseline, series)]
    others = [each for each in series if each not in bases]
    return [(each, base) for each in others for base in [b for b in bases if _model(b) == _model(each)] or bases]


def _scores(scores: Scores) -> Table:
    rows: list[Record] = []
    cells = []
    for each, by_k in scores.items():
        spent = {unit: price(each.scored, unit) for unit in UNITS}
        shown = {"method": each.name + " (incomplete)" * (not each.complete), "tasks": f"{len(each.results):,}"}
        shown |= {f"pass@{k}": "–" for k in sorted(set().union(*scores.values()))}
        for k, values in by_k.items():
            clusters = clustered(values, each.clusters)
            row = {"method": each.name, "k": k, **intervals.share(clusters)._asdict()}
            rows.append(row | {"tasks": len(values), "clusters": len(clusters), "complete": each.complete} | spent)
            shown[f"pass@{k}"] = with_interval(row) + f" on {len(values):,}" * (len(values) < len(each.results))
        if spent["tokens"]:
            shown |= {"tokens a sample": f"{spent['tokens']:,.0f}", "cost a sample": dollars(spent["dollars"])}
        cells.append(shown)
    grouped = any(row["clusters"] < row["tasks"] for row in rows)
    caption = f"With 95% intervals, clustered by {'group of related tasks' if grouped else 'task'}."
    return Table("Scores", rows, cells if rows else [], caption)


def _differences(scores: Scores, pairs: Sequence[tuple[Series, Series]]) -> Table:
    gaps = {}
    for one, other in pairs:
        for k in sorted({1, min(one.samples, other.samples)}):
            ours, theirs = scores[one].get(k, {}), scores[other].get(k, {})
            if shared := {task: round(ours[task] - theirs[task], 12) for task in ours if task in theirs}:
                gaps[one.name, other.name, k] = clustered(shared, one.clusters)
    p_values = [intervals.p_value(gap) for gap in gaps.values()]
    rows = []
    for ((name, against, k), gap), p, corrected in zip(gaps.items(), p_values, intervals.holm(p_values), strict=True):
        interval, joint = intervals.difference(gap), intervals.difference(gap, ALPHA / len(gaps))
        row: Record = {"method": name, "against": against, "k": k, **interval._asdict(), "tasks": sum(map(len, gap))}
        row |= {"joint_low": joint.low, "joint_high": joint.high, "p": p, "p_holm": corrected}
        if corrected < ALPHA:
            row |= {"better": name if interval.value > 0 else against, "tasks_needed": None}
        else:
            size = round(abs(interval.value), 9) or GAP_WHEN_TIED
            row |= {"better": None, "tasks_needed": intervals.tasks_needed(gap, size, ALPHA / len(gaps))}
        rows.append(row)
    caption = "In points, on the tasks that both have."
    if len(rows) > 1:
        caption += f" Intervals (Bonferroni) and p (Holm) allow for the {len(rows)} comparisons."
    return Table.of("Paired differences", rows, _show_difference, caption)


def _show_difference(row: Record) -> dict[str, str]:
    def points(*names: str) -> str:
        return " to ".join(f"{100 * row[name]:+z.1f}".replace("-", "−") for name in names)

    p = "<0.001" if row["p_holm"] < 0.001 else f"{row['p_holm']:.3f}"
    if row["better"] is not None:
        verdict = f"{row['better']} is better"
    else:
        tied = "" if round(row["value"], 9) else f" for {100 * GAP_WHEN_TIED:.0f} points"
        verdict = f"cannot tell: needs about {row['tasks_needed']:,} tasks{tied}"
    return {
        "methods": f"{row['method']} − {row['against']}",
        "score": f"pass@{row['k']}",
        "gap": points("value"),
        "95% interval": points("joint_low", "joint_high"),
        "p": p,
        "verdict": verdict,
    }


def _alone(series: Sequence[Series]) -> Table:
    """With as many samples for one method as for another, or the method that drew more would look broader."""
    begun = [each for each in series if each.scored]
    solved: dict[Series, list[str]] = {each: [] for each in begun if len(begun) > 1}
    for task in series[0].tasks:
        k = min((len(each.scored.get(task, ())) for each in solved), default=0)
        for each, tasks in solved.items():
            if k and any(all(result.marks) for result in each.scored[task][:k]):
                tasks.append(task)
    solvers = Counter(task for tasks in solved.values() for task in tasks)
    rows = [
        {"method": each.name, "solved": len(tasks), "alone": [task for task in tasks if solvers[task] == 1]}
        for each, tasks in solved.items()
    ]

    def show(row: Record) -> dict[str, str]:
        counts = {"alone": f"{len(row['alone']):,}", "solved": f"{row['solved']:,}"}
        return {"method": row["method"], "tasks": some(row["alone"], 8) or "–"} | counts

    caption = "A task is solved when some sample has every query right. Each method gets equally many samples."
    return Table.of("Tasks that one method alone solves", rows, show, caption, labels=2)
