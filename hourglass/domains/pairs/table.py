"""CSV, TSV and JSON Lines as people save them, a row at a time."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from hourglass.errors import UserError
from hourglass.files import parse_json
from hourglass.state import Value

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"
BOM = "\ufeff"
HEAD_LINES = 100  # the header is among these
MAX_LINE = 2**20


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]
    """By column. A column that was asked for has the name it was asked by, however the file spells it."""
    size: int
    """In characters."""


class Style(Value):
    """How a file was saved. A table written in the same way opens wherever that one did."""

    separator: str = ","
    newline: str = "\r\n"
    bom: bool = False
    declared: bool = False
    """Whether a first line such as `sep=;` tells Excel the separator."""


class Table(NamedTuple):
    style: Style
    rows: Iterator[Row]


class Header(NamedTuple):
    end: int
    """The number of its last line."""
    separator: str
    titles: list[str]

    @property
    def names(self) -> int:
        return sum(bool(title.strip()) for title in self.titles)


def is_typed(path: Path) -> bool:
    """Whether the file is JSON Lines. In any other, every cell is text."""
    return path.suffix.lower() in (".jsonl", ".ndjson", ".json")


@contextmanager
def open_table(path: Path, inputs: Sequence[str], output: str, *, needs_output: bool = False) -> Iterator[Table]:
    """The rows that are not empty. A CSV cell is the string that was typed; a JSON value keeps its type.

    The output is None where its cell is blank, or its key null or absent.
    """
    asked = (*inputs, output)
    if len(set(map(_key, asked))) < len(asked):
        raise UserError(f"A column is named twice among the inputs and the output: {', '.join(asked)}.")
    needed = asked if needs_output else tuple(inputs)
    try:
        with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
            lines = _lines(path, file)
            first = next(lines, "")
            head = [first.removeprefix(BOM), *islice(lines, HEAD_LINES - 1)]
            if is_typed(path):
                yield Table(Style(), _json_rows(path, chain(head, lines), needed, asked))
            else:
                header = _find_header(path, head, needed)
                yield Table(_style(first, header.separator), _delimited_rows(path, header, head, lines, asked))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise UserError(f"{path}, line {number}: longer than the limit of {MAX_LINE:,} characters.")
        try:
            line.encode()
        except UnicodeEncodeError:
            advice = 'Save it as UTF-8 (in Excel, "CSV UTF-8").'
            raise UserError(f"{path}, line {number}: not UTF-8 text. {advice}") from None
        yield line


def _style(first_line: str, separator: str) -> Style:
    return Style(
        separator="," if separator == NO_SEPARATOR else separator,
        newline="\r\n" if "\r" in first_line else "\n",
        bom=first_line.startswith(BOM),
        declared=first_line.removeprefix(BOM).rstrip("\r\n") == f"sep={separator}",
    )


def _json_rows(path: Path, lines: Iterator[str], needed: tuple[str, ...], asked: tuple[str, ...]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if not (line := line.strip()):
            continue
        place = f"{path}, line {number}"
        if not line.startswith("{") or line == "{":
            raise UserError(f'{place}: expected one JSON object on each line, such as {{"{needed[0]}": ...}}.')
        record = parse_json(line, place)
        cells = dict(zip(_columns(path, tuple(record), asked), record.values(), strict=True))
        if not all(map(cells.__contains__, needed)):
            raise _missing(place, needed, list(record))
        cells.setdefault(asked[-1], None)
        yield Row(number, cells, len(line))


def _delimited_rows(
    path: Path, header: Header, head: list[str], lines: Iterator[str], asked: tuple[str, ...]
) -> Iterator[Row]:
    top = head[header.end - 1 :]
    if header.separator == "|" and top[1:] and re.fullmatch(r"[\s:|]*---[\s:|-]*", top[1]):
        raise UserError(f"{path}, line {header.end + 1}: this is a Markdown table. Delete that line, or save as CSV.")
    padded = _is_padded("".join(top), header.separator)
    above = _records(top, header.separator)
    used = (n for _, cells in above for n, cell in enumerate(cells[: len(header.titles)], 1) if cell.strip())
    width = max(used, default=len(header.titles))
    columns = _columns(path, tuple(header.titles[:width]), asked)
    body = chain(head[header.end :], lines)
    reader = csv.reader(body, delimiter=header.separator, skipinitialspace=padded, strict=True)
    aligned = padded and next(filter(None, header.titles)).endswith(" ")  # typed as `a | b`
    line, last, output = header.end + 1, header.titles[width - 1], asked[-1]
    try:
        for cells in ([cell.rstrip(" ") for cell in cells] for cells in reader) if aligned else reader:
            if len(cells) != width:
                if "".join(cells[width:]).strip():
                    raise UserError(
                        f"{path}, line {line}: {len(cells)} cells under a header of {width}. "
                        f"Put double quotes around a cell that holds {header.separator!r}."
                    )
                cells += [""] * (width - len(cells))
            if (size := len("".join(cells).strip())) and not (cells[width - 1] == last and _repeats(header, cells)):
                named: dict[str, Any] = dict(zip(columns, cells, strict=False))
                if not named.get(output, "").strip():
                    named[output] = None
                yield Row(line, named, size)
            line = header.end + reader.line_num + 1
    except csv.Error as error:
        cause = "text follows a closing quote" if "expected after" in str(error) else error
        raise UserError(
            f"{path}, line {line}: {cause}. A cell that opens with a double quote must close with one, "
            "and each quote inside it is doubled."
        ) from None


def _repeats(header: Header, cells: list[str]) -> bool:
    """The header again, as where files were joined. Under a single column it is a value like any other."""
    return header.names > 1 and all(
        _key(cell) == _key(title) for cell, title in zip(cells, header.titles, strict=False)
    )


def _is_padded(text: str, separator: str) -> bool:
    """Typed as `a, b` throughout. Anywhere else, a leading space is part of its cell."""
    mark = re.escape(separator)
    unquoted = re.sub(r'"[^"]*"', " ", text)
    return separator in unquoted and not re.search(rf"{mark}[^\s{mark}]", unquoted)


def _records(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """As far as they can be read, each with the number of its last line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records: list[tuple[int, list[str]]] = []
    with suppress(csv.Error):
        records.extend((reader.line_num, cells) for cells in reader if "".join(cells).strip())
    return records


def _find_header(path: Path, head: list[str], needed: tuple[str, ...]) -> Header:
    """The first line that names the needed columns. That settles the separator, and passes over any title."""
    wanted = set(map(_key, needed))
    headers = [Header(end, mark, cells) for mark in SEPARATORS for end, cells in _records(head, mark)]
    if not headers:
        raise UserError(f"{path}: the file is empty.")
    if fitting := [header for header in headers if wanted <= set(map(_key, header.titles))]:
        header = min(fitting, key=lambda header: (header.end, -len(header.titles)))
        if header.names == 1 and (rivals := [rival.end for rival in fitting if rival.names > 1]):
            raise UserError(
                f"{path}: line {header.end} or line {min(rivals)} could be the header, since both hold {needed[0]!r}. "
                "Delete the title above the header, or rename the column."
            )
        return header if len(header.titles) > 1 else header._replace(separator=NO_SEPARATOR)
    nearest = max(headers, key=lambda h: (len(wanted & set(map(_key, h.titles))), len(h.titles) > 1, -h.end))
    raise _missing(f"{path}, line {nearest.end}", needed, nearest.titles)


def _missing(place: str, needed: Sequence[str], titles: Sequence[str]) -> UserError:
    absent = " or ".join(repr(name) for name in needed if _key(name) not in map(_key, titles))
    found = ", ".join(repr(title[:40]) for title in titles[:20]) or "none"
    advice = "Rename them, or name them to `run` with --input (once for each) and --output."
    return UserError(f"{place}: no column {absent}; found {found}. {advice}")


@lru_cache(maxsize=64)
def _columns(path: Path, titles: tuple[str, ...], asked: tuple[str, ...]) -> tuple[str, ...]:
    """A name of its own for each column, so that no cell is lost."""
    names = {_key(name): name for name in asked}
    columns: dict[str, None] = {}
    for number, title in enumerate(titles, 1):
        name = names.get(_key(title), title.strip())
        if name in columns and name in asked:
            raise UserError(f"{path}: two columns are called {name!r}. Rename one.")
        columns[name if name and name not in columns else f"{name} (column {number})".lstrip()] = None
    return tuple(columns)


def _key(title: str) -> str:
    return unicodedata.normalize("NFC", " ".join(title.lstrip(BOM).replace("_", " ").split()).casefold())
