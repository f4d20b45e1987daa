"""What the page is given: an overview to show at once, and each task's samples to unpack on a click."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json

from hourglass import __version__
from hourglass.analysis.comparison import comparison
from hourglass.analysis.diagnostics import diagnostics
from hourglass.analysis.findings import Record, Table
from hourglass.analysis.page.plots import plots
from hourglass.analysis.series import Series, runs_of
from hourglass.analysis.summary import totals

CALL = ("stage", "round", "attempt", "model", "text", "input_tokens", "output_tokens", "cost_usd")


def overview(series: Sequence[Series], baseline: str | None) -> Record:
    runs, manifest = runs_of(series), series[0].run.manifest
    own, compared, diagnosed = totals(series), comparison(series, baseline), diagnostics(series)
    differences = compared.tables["differences"]
    if manifest.settings["competitions"] or manifest.domain == "dfa":  # pass@k is not what these are run for
        headline = own.shown
    else:
        headline = [compared.tables["scores"], *([differences] if differences.rows else own.shown)]
    return {
        "version": __version__,
        "domain": manifest.domain,
        "title": manifest.settings["title"],
        "runs": list(runs.values()),
        "complete": all(run.complete for run in runs),
        "notes": compared.notes,
        "tasks": [{"id": each.task, "band": each.band} for each in series[0].run.journal.listings()],
        "methods": [_method(each) for each in series],
        "headline": [_table(table) for table in headline if table.cells],
        "comparison": [_table(table) for table in (compared + own).shown if table not in headline],
        "diagnostics": [_table(table) for table in diagnosed.shown],
        "plots": plots(series, diagnosed),
    }


def _table(table: Table) -> Record:
    return {name: getattr(table, name) for name in ("title", "caption", "header", "body", "labels")}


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


def problem(series: Series, task: str) -> Record:
    """With the answers to the queries, and nothing else that the scorer holds, such as a user's other columns."""
    stored = series.run.journal.problem(task)
    answers = stored.answers["held_out"] if series.run.manifest.domain == "pairs" else stored.answers
    return {"task": stored.task, "answers": answers if isinstance(answers, list) else None}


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
        if series.run.manifest.domain == "dfa":
            from hourglass.analysis.automata import episode, non_informative

            queries = episode(journal.score(series.method, task, result["sample"])).queries
            found[result["sample"]]["wasted"] = non_informative(queries)
    return {"samples": found, "texts": [(id, journal.get(id)) for id in dict.fromkeys(ids)]}
