"""A learned program on new inputs: confined, with no model call, in flat memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hourglass.domains.pairs.examples import Columns, as_read, composed
from hourglass.domains.pairs.table import Row, read_rows
from hourglass.domains.pairs.write import write_rows
from hourglass.errors import UserError
from hourglass.sandboxes import Attempt, run_python

NOT_RUN = "Not run"  # how the sandbox marks the inputs after one that hung or crashed the program
RESTARTS = 3
CHUNK_ROWS = 5_000
CHUNK_CHARACTERS = 2_000_000


@dataclass
class Applied:
    filled: int = 0
    kept: int = 0
    """Rows that had an output already."""
    failed: int = 0
    """Rows left empty."""
    errors: dict[int, str] = field(default_factory=dict)
    """The first few causes, by line."""


def attempts(program: str, inputs: Sequence[Any], text: bool) -> list[Attempt]:
    """One for each input. In a table of `text`, the number 42 is the cell "42", going in and coming out."""
    inputs = list(map(as_read, inputs)) if text else inputs
    done: list[Attempt] = []
    for _ in range(RESTARTS + 1):
        while done and _was_skipped(done[-1]):
            done.pop()
        done += run_python(program, ["transform"], inputs[len(done) :])
    if not text:
        return done
    return [a if a.value is None or (cell := composed(a.value)) == a.value else Attempt(cell) for a in done]


def apply(program: str, columns: Columns, source: Path, out: Path, *, text: bool) -> Applied:
    """Copy `source` to `out`, with each empty output filled in."""
    applied = Applied()

    def filled() -> Iterator[dict[str, Any]]:
        for chunk in _chunks(read_rows(source, columns.inputs, columns.output)):
            empty = [row for row in chunk if row.cells[columns.output] is None]
            applied.kept += len(chunk) - len(empty)
            results = attempts(program, [columns.input_of(row.cells) for row in empty], text)
            for row, attempt in zip(empty, results, strict=True):
                row.cells[columns.output] = attempt.value
                if attempt.value is not None:
                    applied.filled += 1
                elif _was_skipped(attempt):
                    raise UserError(f"{source}, near line {row.line}: the program keeps failing. {attempt.error}")
                else:
                    applied.failed += 1
                    if applied.failed <= 5:
                        applied.errors[row.line] = cause(attempt)
            yield from (row.cells for row in chunk)
        if not applied.filled + applied.kept + applied.failed:
            raise UserError(f"{source}: there are no rows.")

    write_rows(out, filled())
    return applied


def cause(attempt: Attempt) -> str:
    """Why there is no output, without the traceback."""
    return (attempt.error or "The program returned None.").rpartition("\n")[2]


def _was_skipped(attempt: Attempt) -> bool:
    return attempt.error is not None and attempt.error.startswith(NOT_RUN)


def _chunks(rows: Iterator[Row]) -> Iterator[list[Row]]:
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += row.size
        if len(chunk) == CHUNK_ROWS or size > CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    yield chunk
