"""A run's predictions, samples or programs, as files for other tools."""

import re
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json

from hourglass.analysis import filled, submissions
from hourglass.analysis.saving import destination
from hourglass.analysis.series import RunLike, Series, awaitable, named, opened
from hourglass.errors import UserError, unknown
from hourglass.files import replacing
from hourglass.state import Value

SUFFIXES = {"python": ".py", "verilog": ".sv", "json": ".json", "sql": ".sql"}
_SAFE = re.compile(r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)$)[A-Za-z0-9][A-Za-z0-9_-]{0,79}")


class Exported(Value):
    out: Path
    summary: str
    score: float | None = None
    """Of a submission, as ARC Prize scores it. None if the tasks have no answers."""
    notes: tuple[str, ...] = ()


class Format(NamedTuple):
    write: Callable[[Sequence[Series], Path], dict[str, Any]]
    """Writes to the path, and returns fields of `Exported`."""
    is_folder: bool = False


def export(run: RunLike, format: str, out: str | Path, *, method: str | None = None) -> Exported:
    """Write a run in one of `FORMATS`. `method` chooses among a run's methods."""
    if format not in FORMATS:
        raise unknown("format", format, list(FORMATS))
    with opened([run]) as series:
        source = series[0].run
        chosen = series if method is None else [named(method, series)]
        out = destination(out, [source])
        with replacing(out, folder=FORMATS[format].is_folder) as path:
            return Exported(out=out, notes=tuple(source.notes()), **FORMATS[format].write(chosen, path))


aexport = awaitable(export)


def _jsonl(series: Sequence[Series], path: Path) -> dict[str, Any]:
    """One line a sample. `hourglass check` reads the `task` and `artifact` of such a line."""
    with path.open("wb") as file:
        for each in series:
            for result in each.drawn:
                outcome = each.run.journal.outcome(each.method, result.task, result.sample)
                line = result.model_dump() | {"cluster": each.clusters[result.task]}
                line |= {"score": result.score, "predictions": outcome.predictions}
                line |= {field: outcome.last(field) or "" for field in ("phi", "rule", "artifact")}
                if each.run.manifest.domain == "linguini":  # `check` takes its answer; the plan is among the steps
                    line["artifact"] = "".join(map(str, outcome.predictions))
                elif each.run.manifest.domain == "dfa" and outcome.predictions:  # learners and agents only answer
                    line["artifact"] = line["artifact"] or to_json(outcome.predictions[0]).decode()
                line |= {"steps": outcome.steps, "caveats": each.run.manifest.caveats}
                file.write(to_json(line, inf_nan_mode="null") + b"\n")
    return {"summary": f"{sum(len(each.drawn) for each in series):,} samples"}


def _programs(series: Sequence[Series], folder: Path) -> dict[str, Any]:
    """METHOD/TASK/SAMPLE.py"""
    run, count = series[0].run, 0
    suffix = SUFFIXES.get(run.manifest.language or "", ".txt")
    methods, tasks = file_names([each.method for each in series]), file_names(series[0].tasks)
    for each in series:
        for result in each.drawn:
            if artifact := run.journal.outcome(each.method, result.task, result.sample).last("artifact"):
                path = folder / methods[each.method] / tasks[result.task] / f"{result.sample}{suffix}"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(artifact.encode())
                count += 1
    if not count:
        raise UserError(f"No finished sample of {run.folder} has a program. Try --format jsonl.")
    return {"summary": f"{count:,} programs, which are not confined if you run them"}


def file_names(names: Sequence[str]) -> dict[str, str]:
    """Each name itself if it is safe on every system; else what is safe of it, with a hash to keep it apart."""
    first = {name.lower(): name for name in reversed(names)}

    def safe(name: str) -> str:
        if _SAFE.fullmatch(name) and first[name.lower()] == name:
            return name
        kept = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:60] or "x"
        return f"{kept}+{sha256(name.encode()).hexdigest()[:8]}"

    return {name: safe(name) for name in names}


FORMATS = {
    "kaggle": Format(submissions.kaggle),
    "arcprize": Format(submissions.arcprize, is_folder=True),
    "jsonl": Format(_jsonl),
    "programs": Format(_programs, is_folder=True),
    "csv": Format(filled.table),
    "program": Format(filled.program),
}
