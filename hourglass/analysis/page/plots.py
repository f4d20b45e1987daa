"""The report's charts, as data. A point has `x` and `value`, and may have `low`, `high` and `label`."""

from collections import defaultdict
from collections.abc import Sequence

from hourglass.analysis.findings import Findings, Record
from hourglass.analysis.series import Series
from hourglass.analysis.spending import depth, estimate, price

LADDER = (1, 2, 3, 4, 5, 10, 20, 50)


def chart(title: str, x: tuple[str, str], y: tuple[str, str], lines: dict[str, list[Record]], **more: object) -> Record:
    """Each axis has a label, and a unit by which the page formats it."""
    return {"title": title, "x": x, "y": y, "lines": list(lines.items()), **more}


def accuracy_against_cost(series: Sequence[Series]) -> Record | None:
    """In dollars if every price is known; else in tokens; else in calls, which even a replay has."""
    if not (scored := [each for each in series if each.scored]):
        return None
    for unit in ("dollars", "tokens", "calls"):
        prices = {each: price(each, unit) for each in scored}
        if any(prices.values()) and None not in prices.values():
            break
    else:
        return None
    lines = {
        each.name: [
            {"x": k * (cost or 0), "label": f"pass@{k}", **estimate(each, k)._asdict()}
            for k in sorted({*LADDER, depth(each)})
            if k <= depth(each)
        ]
        for each, cost in prices.items()
    }
    caption = "pass@k for k = 1, 2, …, with 95% intervals."
    return chart("Accuracy against cost", (f"{unit} a task", unit), ("accuracy", "share"), lines, caption=caption)


def of_diagnostics(findings: Findings) -> list[Record]:
    lines: dict[str, list[Record]] = defaultdict(list)
    for row in findings.tables["rounds"].rows:
        lines[row["method"]].append({"x": row["round"], "value": row["repaired"] / row["samples"]})
    if all(len(points) < 2 for points in lines.values()):
        return []
    return [chart("Samples repaired, by round", ("round", "count"), ("of those revised", "share"), lines)]
