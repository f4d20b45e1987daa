"""Users' files in and out, with errors that name the place; and the folder for what we fetch."""

import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from platformdirs import user_cache_path
from pydantic_core import from_json

from hourglass.errors import UserError

MAX_FILE_BYTES = 256 * 2**20


def cache_folder() -> Path:
    return Path(os.environ.get("HOURGLASS_CACHE") or user_cache_path("hourglass"))


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB. Split the file.")
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.") from None


def parse_json(text: str, place: str | Path) -> Any:
    """Pydantic's parser refuses nesting past 200 levels, where the standard one overflows the stack."""
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise UserError(f"{place}: malformed JSON: {error}.") from None


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def read_json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """Each line that is not blank, with its place (`FILE, line N`) for messages."""
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), 1):
        if line.strip():
            place = f"{path}, line {number}"
            if line.strip() in ("[", "{"):
                raise UserError(f"{place}: this is JSON over several lines. JSON Lines has one whole object on each.")
            yield place, parse_json(line, place)


@contextmanager
def replacing(path: Path, *, folder: bool = False, error: type[Exception] = UserError) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only once it is whole. A folder must be new or empty."""
    try:
        target = path.resolve()
        if target.exists() and folder and (not target.is_dir() or any(target.iterdir())):
            raise error(f"{path} is not an empty folder. Delete it, or choose another --out.")
        if target.exists() and not folder and not target.is_file():
            raise error(f"{path} is not a file. Give --out a file's name.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".hourglass-", dir=target.parent) as name:
            partial = Path(name) if folder else Path(name, path.name)
            yield partial
            if folder:
                target.mkdir(exist_ok=True)  # it may be someone's working directory, so it stays
                for entry in partial.iterdir():
                    entry.replace(target / entry.name)
            else:
                if target.exists():
                    shutil.copymode(target, partial)
                partial.replace(target)
    except OSError as cause:
        raise error(f"{path} cannot be written: {cause.strerror}.") from None
