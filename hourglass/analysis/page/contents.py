"""What the page is given: an overview to show at once, and each task's samples to unpack on a click."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

from pydantic_core import from_json

from hourglass import __version__
from hourglass.analysis.comparison import comparison
from hourglass.analysis.diagnostics import diagnostics
from hourglass.analysis.findings import Record, Table
from hourglass.analysis.page.plots import plots
from hourglass.analysis.series import Series, runs_of
from hourglass.analysis.summary import totals
from hourglass.runs.decisions import read_decision

CALL = ("stage", "round", "attempt", "model", "text", "input_tokens", "output_tokens", "cost_usd")
MOST_DIFFERENCES_ON_TOP = 12


def overview(series: Sequence[Series], baseline: str | None) -> Record:
    runs, manifest = runs_of(series), series[0].run.manifest
    own, compared, diagnosed = totals(series), comparison(series, baseline), diagnostics(series)
    scores, differences = compared.tables["scores"], compared.tables["differences"]
    if manifest.domain == "dfa":  # it is run for its queries, band by band
        headline = own.shown
    elif manifest.settings["competitions"]:
        headline = [*own.shown, scores]
    elif 0 < len(differences.rows) <= MOST_DIFFERENCES_ON_TOP:
        headline = [scores, differences]
    else:
        headline = [scores, own.shown[-1]]  # the published figures, if there are any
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
    known: dict[str, dict[int, Record]] = defaultdict(dict)
    for task, sample, cause in series.run.journal.losses(series.method):
        known[task][sample] = {"lost": cause}
    for result in series.drawn:
        known[result.task][result.sample] = result.model_dump(include={"marks", "fits", "rounds", "failure"})
    return {
        "name": series.name,
        "models": sorted({"replay" if m.provider == "replay" else m.name for m in series.record.models.values()}),
        "graph": series.record.topology,
        "cells": [_cells(series, task, known[task]) for task in series.tasks],
    }


def _cells(series: Series, task: str, known: dict[int, Record]) -> list[Record]:
    """A task's line of the grid: what each competition submitted, then the samples, finished or not."""
    cells = []
    for index, rules in enumerate(series.run.manifest.settings["competitions"]):
        ranker = -1 - index  # the sample under which its calls are kept
        cell = {"sample": ranker, "consensus": rules["consensus"]} | known.get(ranker, {})
        if decision := read_decision(series.run.journal, index, series.method, task):
            by_query = all(len(known[sample]["marks"]) == len(decision.slots) for sample in range(decision.runs))
            scored = range(len(decision.slots) if by_query else 0)
            marks = [any(known[sample]["marks"][query] for sample in decision.slots[query]) for query in scored]
            cell |= decision.model_dump(include={"runs", "slots", "grounds"}) | {"marks": marks}
        cells.append(cell)
    count = max([series.samples, *(sample + 1 for sample in known)])
    return cells + [{"sample": sample} | known.get(sample, {}) for sample in range(count)]


def problem(series: Series, task: str) -> Record:
    """With the answers to the queries, and nothing else that the scorer holds, such as a user's other columns."""
    stored = series.run.journal.problem(task)
    answers = stored.answers["held_out"] if series.run.manifest.domain == "pairs" else stored.answers
    return {"task": stored.task, "answers": answers if isinstance(answers, list) else None}


def samples(series: Series, task: str) -> Record:
    """Each text is here once, and calls and steps refer to it by id, as in the journal.

    The fields that a stage wrote come right after its reply, where gzip can see that they repeat it.
    """
    journal = series.run.journal
    found: dict[int, Record] = defaultdict(lambda: {"calls": []})
    ids: dict[tuple[int, int, str], list[int]] = defaultdict(list)
    for call in journal.stored("calls", series.method, task):
        request = from_json(call["request"])
        found[call["sample"]]["calls"].append({name: call[name] for name in CALL} | request | from_json(call["reply"]))
        ids[call["sample"], call["round"], call["stage"]] += [*chain(*request.values()), call["text"]]
    for result in journal.stored("results", series.method, task):
        steps: list[Any] = from_json(result["steps"])
        found[result["sample"]] |= {"steps": steps, "predictions": result["predictions"], "score": result["score"]}
        for stage, round, wrote in steps:
            ids[result["sample"], round, stage] += wrote.values()
        ids[-1, 0, "endings"] += result["predictions"], result["score"]
        if series.run.manifest.domain == "dfa":
            from hourglass.analysis.automata import episode, non_informative

            queries = episode(journal.score(series.method, task, result["sample"])).queries
            found[result["sample"]]["wasted"] = non_informative(queries)
    ordered = dict.fromkeys(id for visit in sorted(ids, key=lambda visit: visit[:2]) for id in ids[visit])
    return {"samples": found, "texts": [(id, journal.get(id)) for id in ordered]}
