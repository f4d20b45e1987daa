"""Rows out: CSV or TSV in which no cell becomes a formula, or JSON Lines with every value exact."""

import csv
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from hourglass.domains.pairs.table import HEAD_LINES, is_typed
from hourglass.errors import UserError

FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
HARMLESS = re.compile(r"\s*[+-]?(?:[$€£]?[\d.,]+(?:[eE][+-]?\d+)?%?)?\s*")  # a plain number, or a lone sign


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def as_cell(value: Any) -> str:
    """A leading apostrophe tells a spreadsheet that the cell is text."""
    text = as_text(value)
    return "'" + text if FORMULA.match(text) and not HARMLESS.fullmatch(text) else text


def write_rows(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    """The format follows the suffix."""
    if not is_typed(path) and path.suffix.lower() not in (".csv", ".tsv", ".txt", ""):
        raise UserError(f"A table cannot be written as {path.suffix}. End --out in .csv, .tsv or .jsonl.")
    with _replacing(path) as file:
        if is_typed(path):
            file.writelines(as_text(row) + "\n" for row in rows)
        else:
            _write_delimited(path, file, rows)


@contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    """A file that takes the place of `path` only once it is whole."""
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is not a file. Give --out the name of one.")
    target = path.resolve()
    partial = target.with_name(f".{target.name}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None


def _write_delimited(path: Path, file: TextIO, rows: Iterable[dict[str, Any]]) -> None:
    rest = iter(rows)
    head = rows if isinstance(rows, list) else list(islice(rest, HEAD_LINES))
    columns = dict.fromkeys(chain.from_iterable(head))
    writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
    writer.writerow(map(as_cell, columns))
    for row in head if head is rows else chain(head, rest):
        if not row.keys() <= columns.keys():
            late = next(name for name in row if name not in columns)
            raise UserError(f"{path}: the key {late!r} appears after the header is written. Write a .jsonl file.")
        writer.writerow([as_cell(row.get(column)) for column in columns])
