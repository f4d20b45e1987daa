"""Writing a file or a folder, whole or not at all, and never over a journal or a run's input."""

import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hourglass.errors import UserError
from hourglass.runs.run import Run
from hourglass.runs.store import FILE


@contextmanager
def replacing(out: Path, runs: Iterable[Run], *, folder: bool = False) -> Iterator[Path]:
    """A path to write to, which becomes `out` if all goes well."""
    try:
        target = out.resolve()
        _refuse(out, target, runs, folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".hourglass-{secrets.token_hex(4)}{out.suffix}")
        try:
            if folder:
                partial.mkdir()
            yield partial
            if folder and target.exists():  # it may be someone's working directory, so it stays
                for entry in partial.iterdir():
                    entry.replace(target / entry.name)
            else:
                partial.replace(target)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"{out} cannot be written: {error.strerror}.") from None


def _refuse(out: Path, target: Path, runs: Iterable[Run], folder: bool) -> None:
    if target.name.lower().startswith((FILE, "writer.lock")):
        raise UserError(f"{out} is the name of a run's journal. Choose another --out.")
    for run in runs:
        if any(target.exists() and path.exists() and target.samefile(path) for path in _inputs(run)):
            raise UserError(f"{out} is an input of {run.folder}. Choose another --out.")
        data = run.manifest.settings["data"]
        if data and target.suffix.lower() == ".json" and target.parent == Path(data).resolve():
            raise UserError(f"{out} would be read as a task of {run.folder}. Choose an --out in another folder.")
    if target.exists() and folder and (not target.is_dir() or any(target.iterdir())):
        raise UserError(f"{out} is not an empty folder. Delete it, or choose another --out.")
    if target.exists() and not folder and not target.is_file():
        raise UserError(f"{out} is not a file. Give --out a file's name.")


def _inputs(run: Run) -> Iterator[Path]:
    settings = run.manifest.settings
    for spec in filter(None, [settings["domain"], *settings["graphs"].values()]):
        if ":" in spec:
            yield Path(spec.rpartition(":")[0])
    for method in run.manifest.methods.values():
        yield from (Path(model.model) for model in method.models.values() if model.provider == "replay")
    if settings["data"]:
        yield (data := Path(settings["data"]))
        yield from data.rglob("*.json") if data.is_dir() else data.parent.glob("*[Ss]olutions*.json")
