"""What the page is given: an overview to show at once, and each task's samples to unpack on a click."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json
from rich.table import Table as TerminalTable

from hourglass import __version__
from hourglass.analysis.comparison import comparison
from hourglass.analysis.diagnostics import diagnostics
from hourglass.analysis.findings import Record, Table
from hourglass.analysis.page import plots
from hourglass.analysis.series import Series, runs_of

CALL = ("stage", "round", "attempt", "model", "text", "input_tokens", "output_tokens", "cost_usd")


def overview(series: Sequence[Series], baseline: str | None) -> Record:
    compared, diagnosed, runs = comparison(series, baseline), diagnostics(series), runs_of(series)
    totals = [
        _reprint(f"Totals of {name}" if len(runs) > 1 else "Totals", shown)
        for run, name in runs.items()
        for shown in run.__rich_console__()
        if isinstance(shown, TerminalTable)
    ]
    headline = compared.shown[: 2 if compared.tables["differences"].rows else 1]
    return {
        "version": __version__,
        "domain": series[0].run.manifest.domain,
        "runs": list(runs.values()),
        "complete": all(run.complete for run in runs),
        "notes": compared.notes,
        "tasks": [{"id": each.task, "band": each.band} for each in series[0].run.journal.listings()],
        "methods": [_method(each) for each in series],
        "headline": [_table(table) for table in headline],
        "cost": plots.accuracy_against_cost(series),
        "comparison": [_table(table) for table in [*compared.shown[len(headline) :], *totals]],
        "diagnostics": [_table(table) for table in diagnosed.shown],
        "plots": plots.of_diagnostics(diagnosed),
    }


def _table(table: Table) -> Record:
    return {name: getattr(table, name) for name in ("title", "caption", "header", "body", "labels")}


def _reprint(title: str, table: TerminalTable) -> Table:
    header = [str(column.header) for column in table.columns]
    lines = zip(*(map(str, column.cells) for column in table.columns), strict=True)
    return Table(str(table.title or title).strip(), [], [dict(zip(header, line, strict=True)) for line in lines])


def _method(series: Series) -> Record:
    record = series.run.manifest.methods[series.method]
    cells: dict[str, list[Record]] = defaultdict(list)
    for result in series.drawn:
        cells[result.task].append(result.model_dump(include={"sample", "marks", "fits", "rounds", "failure"}))
    for task, sample, cause in series.run.journal.losses(series.method):
        cells[task].append({"sample": sample, "lost": cause})
    return {
        "name": series.name,
        "samples": series.samples,
        "models": sorted({"replay" if m.provider == "replay" else m.name for m in record.models.values()}),
        "graph": record.topology,
        "cells": [cells[task] for task in series.clusters],
    }


def samples(series: Series, task: str) -> Record:
    """Each text is here once, and calls and steps refer to it by id, as in the journal."""
    journal = series.run.journal
    found: dict[int, Record] = defaultdict(lambda: {"calls": []})
    ids = []
    for call in journal.stored("calls", series.method, task):
        request = from_json(call["request"])
        found[call["sample"]]["calls"].append({name: call[name] for name in CALL} | request | from_json(call["reply"]))
        ids += [*(id for group in request.values() for id in group), call["text"]]
    for result in journal.stored("results", series.method, task):
        steps: list[Any] = from_json(result["steps"])
        found[result["sample"]] |= {"steps": steps, "predictions": result["predictions"], "score": result["score"]}
        ids += [*(id for *_, wrote in steps for id in wrote.values()), result["predictions"], result["score"]]
    return {"samples": found, "texts": [(id, journal.get(id)) for id in dict.fromkeys(ids)]}
