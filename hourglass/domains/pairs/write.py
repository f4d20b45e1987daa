"""Rows out: CSV or TSV in which no cell becomes a formula, or JSON Lines with every value exact."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import ne
from pathlib import Path
from typing import Any, TextIO

from hourglass.domains.pairs.table import BOM, HEAD_LINES, Style, is_typed
from hourglass.errors import UserError
from hourglass.files import replacing

FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
SUSPECT = re.compile(r"[\t\r]|[;,]\s*[=+\-@＝＋－＠]")  # a spreadsheet may split an unquoted cell at any separator
HARMLESS = re.compile(r"\s*[+-]?(?:[$€£]?[\d.,]+(?:[eE][+-]?\d+)?%?)?\s*")  # a plain number, or a lone sign
_encode = json.JSONEncoder(ensure_ascii=False).encode


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else _encode(value)


def as_cell(value: Any) -> str:
    """A leading apostrophe tells a spreadsheet that the cell is text."""
    text = as_text(value)
    return f"'{text}" if FORMULA.match(text) and not HARMLESS.fullmatch(text) else text


def note_on_guarded(count: int) -> str:
    return (
        f"Cells that a spreadsheet would run as formulas got a leading ' ({count:,} of them). "
        "An --out that ends in .jsonl holds every value exactly."
    )


def write_rows(path: Path, rows: Iterable[dict[str, Any]], style: Style | None = None) -> int:
    """The format follows the suffix, and then the style. Returns the number of cells that got an apostrophe."""
    if not is_typed(path) and path.suffix.lower() not in (".csv", ".tsv", ".txt", ""):
        raise UserError(f"A table cannot be written as {path.suffix}. End --out in .csv, .tsv or .jsonl.")
    with replacing(path) as partial, partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if not is_typed(path):
            return _write_delimited(path, file, _records(path, rows), style or Style())
        file.writelines(_encode(row) + "\n" for row in rows)
        return 0


def _records(path: Path, rows: Iterable[dict[str, Any]]) -> Iterator[list[str]]:
    """The header, and then each row in its order. Of a stream, only the first rows can add a column."""
    rest = iter(rows)
    head = list(rest if isinstance(rows, list) else islice(rest, HEAD_LINES))
    columns = dict.fromkeys(chain.from_iterable(head))
    yield list(columns)
    for row in chain(head, rest):
        if not row.keys() <= columns.keys():
            late = next(name for name in row if name not in columns)
            raise UserError(f"{path}: the key {late!r} appears after the header is written. Write a .jsonl file.")
        yield [as_text(row.get(name)) for name in columns]


def _write_delimited(path: Path, file: TextIO, records: Iterable[list[str]], style: Style) -> int:
    by_suffix = {".tsv": "\t", ".csv": style.separator.replace("\t", ",")}
    separator = by_suffix.get(path.suffix.lower(), style.separator)
    if style.bom:
        file.write(BOM)
    if style.declared and separator == style.separator:
        file.write(f"sep={separator}{style.newline}")
    plain, quoted = (
        csv.writer(file, delimiter=separator, lineterminator=style.newline, quoting=quoting)
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    )
    guarded = 0
    for texts in records:
        if SUSPECT.search("," + ",".join(texts)):  # one search clears most rows
            cells = list(map(as_cell, texts))
            guarded += sum(map(ne, cells, texts))
            (quoted if any(map(SUSPECT.search, cells)) else plain).writerow(cells)
        else:
            plain.writerow(texts)
    return guarded
