"""A paper's figures beside ours, each measured in the paper's own way."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.table import Table

from hourglass.runs import tables
from hourglass.runs.journal import Manifest
from hourglass.runs.scores import Row

COST = "dollars a task"
FIGURES = {"pass@1": "first_run", "slot 1": "slot1", "pass@2": "pass_at_2", "oracle": "oracle", COST: "cost_per_task"}


class Figure(NamedTuple):
    """In percent, or in dollars."""

    model: str
    method: str
    figure: str
    ours: float | None
    published: float


def beside_published(manifest: Manifest, rows: Sequence[Row]) -> list[Figure]:
    """Ours is None where the run has no such model or graph."""
    ours = {}
    for name, record in manifest.methods.items():
        model = record.models["main"].name if "main" in record.models else None
        for row in rows:
            if row.method == name or row.method.startswith(f"{name} C-"):
                ours[model, record.graph + row.method.removeprefix(name)] = row
    return [
        Figure(model, method, figure, _ours(ours.get((model, method)), figure), value)
        for model, methods in manifest.settings["published"].items()
        for method, figures in methods.items()
        for figure, value in figures.items()
    ]


def is_known(figure: str) -> bool:
    return figure in FIGURES or figure.startswith(("pass@", "success "))


def _ours(row: Row | None, figure: str) -> float | None:
    if row is None:
        return None
    best = f"pass@{row.samples}"
    known = {best: row.best_of_k} | {
        name: getattr(row, field) for name, field in FIGURES.items() if hasattr(row, field)
    }
    known |= {f"success {band}": figures.get("success") for band, figures in row.bands.items()}
    value = known.get(figure)
    return value if value is None or figure == COST else 100 * value


def published_table(figures: Sequence[Figure]) -> Table:
    names = list(dict.fromkeys(figure.figure for figure in figures))
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for model, method, name, ours, published in figures:
        form = "${:.2f}" if name == COST else "{:.1f}"
        cell = f"{'–' if ours is None else form.format(ours)} ({form.format(published)})"
        rows.setdefault((model, method), {})[name] = cell
    cells = ([*labels, *(row.get(name, "") for name in names)] for labels, row in rows.items())
    table = tables.table(["model", "method", *names], cells, "  This run (and the published figure)", labels=2)
    if "pass@1" in names:  # which therefore differs from the unbiased pass@1 in the other tables
        table.caption, table.caption_justify = "  As in the paper: the first sample, and the best of k.", "left"
    return table
