"""Where an export or a report may be written: never over a journal or a run's input."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from os.path import realpath
from pathlib import Path

from hourglass.errors import UserError
from hourglass.runs.run import Run
from hourglass.runs.store import FILE


def destination(out: str | Path, runs: Iterable[Run]) -> Path:
    out = Path(out).expanduser()
    target = Path(realpath(out))
    if target.name.lower().startswith((FILE, "writer.lock")):
        raise UserError(f"{out} is the name of a run's journal. Choose another --out.")
    for run in runs:
        for path in _inputs(run):
            with suppress(OSError):  # either may not exist
                if target.samefile(path):
                    raise UserError(f"{out} is an input of {run.folder}. Choose another --out.")
        data = run.manifest.settings["data"]
        if data and target.suffix.lower() == ".json" and target.parent == Path(data).resolve():
            raise UserError(f"{out} would be read as a task of {run.folder}. Choose an --out in another folder.")
    return out


def _inputs(run: Run) -> Iterator[Path]:
    settings = run.manifest.settings
    for spec in filter(None, [settings["domain"], *settings["graphs"].values()]):
        if spec.endswith(".py"):
            yield Path(spec)
        elif ":" in spec:
            yield Path(spec.rpartition(":")[0])
    for method in run.manifest.methods.values():
        yield from (Path(model.model) for model in method.models.values() if model.provider == "replay")
    if settings["data"]:
        yield (data := Path(settings["data"]))
        yield from data.rglob("*.json") if data.is_dir() else data.parent.glob("*[Ss]olutions*.json")
