"""Rows out: CSV or TSV in which no cell becomes a formula, or JSON Lines with every value exact."""

import csv
import json
import re
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from hourglass.domains.pairs.table import HEAD_LINES, is_typed
from hourglass.errors import UserError
from hourglass.files import replacing

FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
FORMULA_WITHIN = re.compile(r"[;,\t]\s*[=+\-@]")  # a spreadsheet may split an unquoted cell at any of these
HARMLESS = re.compile(r"\s*[+-]?(?:[$€£]?[\d.,]+(?:[eE][+-]?\d+)?%?)?\s*")  # a plain number, or a lone sign
_encode = json.JSONEncoder(ensure_ascii=False).encode


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else _encode(value)


def as_cell(value: Any) -> str:
    """A leading apostrophe tells a spreadsheet that the cell is text."""
    text = value if isinstance(value, str) else as_text(value)
    if text[:1].isalnum() or not FORMULA.match(text) or HARMLESS.fullmatch(text):
        return text
    return "'" + text


def write_rows(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    """The format follows the suffix."""
    if not is_typed(path) and path.suffix.lower() not in (".csv", ".tsv", ".txt", ""):
        raise UserError(f"A table cannot be written as {path.suffix}. End --out in .csv, .tsv or .jsonl.")
    with replacing(path) as partial, partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if is_typed(path):
            file.writelines(as_text(row) + "\n" for row in rows)
        else:
            _write_delimited(path, file, rows)


def _write_delimited(path: Path, file: TextIO, rows: Iterable[dict[str, Any]]) -> None:
    rest = iter(rows)
    head = rows if isinstance(rows, list) else list(islice(rest, HEAD_LINES))
    columns = dict.fromkeys(chain.from_iterable(head))
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    plain, quoted = (csv.writer(file, delimiter=separator, quoting=how) for how in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL))

    def write(values: Iterable[Any]) -> None:
        cells = list(map(as_cell, values))
        (quoted if FORMULA_WITHIN.search("".join(cells)) else plain).writerow(cells)

    write(columns)
    for row in head if head is rows else chain(head, rest):
        if not row.keys() <= columns.keys():
            late = next(name for name in row if name not in columns)
            raise UserError(f"{path}: the key {late!r} appears after the header is written. Write a .jsonl file.")
        write(map(row.get, columns))
