"""Figures and tables for the terminal."""

import re
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Column, Table
from rich.text import Text

from hourglass.runs.scores import Row

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str, style: str = "") -> Text:
    """Users' and models' text, with no power over markup or the terminal."""
    return Text(_CONTROL.sub("\ufffd", text), style)


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


class _Table(Table):
    """Where it is too wide, it goes on below with its labels again, so that no figure is broken over lines."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if console.measure(self, options=options.update_width(10_000)).maximum <= options.max_width:
            yield from super().__rich_console__(console, options)
            return
        labels = [column for column in self.columns if column.justify == "left"]
        spare = options.max_width - min(sum(_width(column) + 2 for column in labels), options.max_width // 3) - 3
        parts, room = [copy(labels)], spare
        for column in map(copy, self.columns[len(labels) :]):
            width = column.width = max(1, min(_width(column), spare - 2))
            if width + 2 > room:
                parts.append(copy(labels))
                room = spare
            parts[-1].append(column)
            room -= width + 2
        for index, columns in enumerate(parts):
            part = copy(self)
            part.columns = [replace(column, _index=place) for place, column in enumerate(columns)]
            part.title = None if index else self.title
            yield from Table.__rich_console__(part, console, options)


def _width(column: Column) -> int:
    return max(cell_len(str(text)) for text in (*str(column.header).split(), *column.cells, ""))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None, labels: int = 1) -> Table:
    """`labels` columns of words, then figures. No cell is ever cut."""
    made = _Table(
        title=title and plain(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD, collapse_padding=True
    )
    for index, name in enumerate(header):
        made.add_column(plain(name), justify="left" if index < labels else "right", overflow="fold")
    for row in rows:
        made.add_row(*(plain(str(cell)) for cell in row))
    return made


def scores(rows: Sequence[Row]) -> Table:
    k = max(row.samples for row in rows)
    columns: dict[str, list[object]] = {"method": [row.method for row in rows], "tasks": [row.tasks for row in rows]}
    for n in sorted({1, k}):
        columns[f"pass@{n}"] = [percent(row.pass_at.get(str(n))) for row in rows]
    if k > 1:
        columns[f"first / best of {k}"] = [f"{percent(row.first_run)} / {percent(row.best_of_k)}" for row in rows]
    for name in dict.fromkeys(name for row in rows for name in row.metrics):
        columns[name.replace("_", " ")] = [_figure(name, row.metrics.get(name), rows) for row in rows]
    if any(row.calls for row in rows):
        columns["calls"] = [f"{row.calls:,}" for row in rows]
        columns["tokens in / out"] = [f"{short(row.input_tokens)} / {short(row.output_tokens)}" for row in rows]
        columns["cost"] = [dollars(row.cost_usd) for row in rows]
    if any(row.errors for row in rows):
        columns["errors"] = [row.errors for row in rows]
    return table(list(columns), zip(*columns.values(), strict=True))


def competition(rows: Sequence[Row]) -> Table:
    def cells(row: dict[str, Any]) -> list[object]:
        scores = (percent(row[name]) for name in ("slot1", "pass_at_2", "oracle"))
        costs = dollars(row["cost_per_task"]), dollars(row["cost_usd"])
        tasks = row["tasks"] if row["complete"] else f"{row['decided']} of {row['tasks']}"
        return [row["method"], tasks, row["consensus"], row["samples"], *scores, row["runs"], *costs]

    header = ["method", "tasks", "N", "K", "slot 1", "pass@2", "oracle", "runs", "a task", "cost"]
    return table(header, (cells(dict(row)) for row in rows))


def bands(rows: Sequence[Row]) -> Table:
    names = list(dict.fromkeys(band for row in rows for band in row.bands))
    counted = any("queries" in row.metrics for row in rows)

    def cell(figures: dict[str, float]) -> str:
        return percent(figures.get("success")) + (f" {figures['queries']:5.1f}" if "queries" in figures else "")

    cells = ([row.method, *(cell(row.bands.get(band, {})) for band in names)] for row in rows)
    return table(["method", *names], cells, "  By band: success" + (" and mean queries" if counted else ""))


def as_text(renderable: Any) -> str:
    console = Console(color_system=None, width=120, force_jupyter=False)
    with console.capture() as captured:
        console.print(renderable)
    return captured.get()


def _figure(name: str, value: float | None, rows: Sequence[Row]) -> str:
    is_share = name != "queries" and all(0 <= row.metrics.get(name, 0) <= 1 for row in rows)
    return percent(value) if is_share or value is None else f"{value:.1f}"


def short(count: int) -> str:
    return f"{count / 1e6:.1f}M" if count >= 10**6 else f"{count / 1e3:.0f}k" if count >= 10**4 else str(count)
