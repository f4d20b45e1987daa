"""A learned program on new inputs: confined, with no model call, in flat memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from hourglass.domains.pairs.examples import Columns, as_read, composed
from hourglass.domains.pairs.table import Row, open_table
from hourglass.domains.pairs.write import write_rows
from hourglass.errors import UserError
from hourglass.sandboxes import Attempt, run_python
from hourglass.threads import cores

T = TypeVar("T")
U = TypeVar("U")
NOT_RUN = "Not run"  # how the sandbox marks the inputs after one that hung or crashed the program
RESTARTS = 3
BATCH_ROWS = 5_000
BATCH_CHARACTERS = 1_000_000  # well under the sandbox's limit on output
MAX_CORES = 4  # one process cannot read and write for more


@dataclass
class Applied:
    filled: int = 0
    kept: int = 0
    """Rows that had an output already."""
    failed: int = 0
    """Rows left empty."""
    errors: dict[int, str] = field(default_factory=dict)
    """The first few causes, by line."""
    guarded: int = 0
    """Cells that got a leading apostrophe, so that no spreadsheet runs them."""


def attempts(program: str, inputs: Sequence[Any], text: bool) -> list[Attempt]:
    """One for each input. In a table of `text`, the number 42 is the cell "42", going in and coming out."""
    done: list[Attempt] = []
    for batch in _batches(inputs, size=lambda given: len(str(given))):
        given_up = done and _was_skipped(done[-1])
        done += [done[-1]] * len(batch) if given_up else _run(program, batch, text)
    return done


def apply(program: str, columns: Columns, source: Path, out: Path, *, text: bool) -> Applied:
    """Copy `source` to `out`, with each empty output filled in."""
    applied = Applied()

    def blank(batch: list[Row]) -> list[Row]:
        return [row for row in batch if row.cells[columns.output] is None]

    def run(batch: list[Row]) -> list[Attempt]:
        return _run(program, [columns.input_of(row.cells) for row in blank(batch)], text)

    def filled(rows: Iterator[Row]) -> Iterator[dict[str, Any]]:
        for batch, results in _ahead(run, _batches(rows, size=lambda row: row.size)):
            applied.kept += len(batch) - len(results)
            for row, attempt in zip(blank(batch), results, strict=True):
                row.cells[columns.output] = attempt.value
                if attempt.value is not None:
                    applied.filled += 1
                elif _was_skipped(attempt):
                    raise UserError(f"{source}, near line {row.line}: the program keeps failing. {attempt.error}")
                else:
                    applied.failed += 1
                    if applied.failed <= 5:
                        applied.errors[row.line] = cause(attempt)
            yield from [row.cells for row in batch]
        if not applied.filled + applied.kept + applied.failed:
            raise UserError(f"{source}: there are no rows.")

    with open_table(source, columns.inputs, columns.output) as table:
        applied.guarded = write_rows(out, filled(table.rows), table.style)
    return applied


def cause(attempt: Attempt) -> str:
    """Why there is no output, without the traceback."""
    return (attempt.error or "The program returned None.").rpartition("\n")[2]


def _was_skipped(attempt: Attempt) -> bool:
    return attempt.error is not None and attempt.error.startswith(NOT_RUN)


def _run(program: str, batch: list[Any], text: bool) -> list[Attempt]:
    """An input that hangs or crashes the program costs only itself, a few times over."""
    inputs = list(map(as_read, batch)) if text else batch
    done: list[Attempt] = []
    for _ in range(RESTARTS + 1):
        while done and _was_skipped(done[-1]):
            done.pop()
        done += run_python(program, ["transform"], inputs[len(done) :])
    if not text:
        return done
    return [a if a.value is None or (cell := composed(a.value)) == a.value else Attempt(cell) for a in done]


def _batches(items: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    batch, characters = [], 0
    for item in items:
        batch.append(item)
        characters += size(item)
        if len(batch) == BATCH_ROWS or characters > BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    yield batch


def _ahead(work: Callable[[T], U], items: Iterable[T]) -> Iterator[tuple[T, U]]:
    """Each item with its result, in order. The next few are worked on meanwhile."""
    width = min(cores(), MAX_CORES)
    started: deque[tuple[T, Future[U]]] = deque()
    with ThreadPoolExecutor(width) as pool:
        for item in items:
            started.append((item, pool.submit(work, item)))
            if len(started) > width:
                oldest, future = started.popleft()
                yield oldest, future.result()
        yield from ((item, future.result()) for item, future in started)
