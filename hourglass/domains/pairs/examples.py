"""A table's rows as examples and queries."""

import json
import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from hourglass.domains.pairs.table import Style, is_typed, open_table
from hourglass.domains.pairs.write import as_text
from hourglass.errors import UserError
from hourglass.state import Example, Task, Value

MAX_ROWS = 100_000
MAX_BYTES = 32 * 2**20
TOO_LARGE = "Learn from a part of it, and fill in the rest with `hourglass apply`."
RUNS = re.compile(r"(?P<digits>\d+)|(?P<capitals>[A-Z]+)|(?P<letters>[^\W\dA-Z_]+)")


class Columns(Value):
    inputs: tuple[str, ...] = ("input",)
    output: str = "output"

    def input_of(self, cells: dict[str, Any]) -> Any:
        """What `transform` is given: the cell, or with several input columns a dict of them."""
        return cells[self.inputs[0]] if len(self.inputs) == 1 else {name: cells[name] for name in self.inputs}


class Sheet(Value):
    """The whole table. A run keeps it, so that it can be filled in whatever becomes of the file."""

    name: str
    columns: Columns = Columns()
    rows: dict[int, dict[str, Any]]
    """By line. The output of a query is None."""
    text: bool = False
    """Whether every cell is text, as in CSV."""
    style: Style = Style()
    unit: str = "line"

    def _input(self, line: int) -> Any:
        given = self.columns.input_of(self.rows[line])
        return as_read(given) if self.text else given

    def _output(self, line: int) -> Any:
        output = self.rows[line][self.columns.output]
        return composed(output) if self.text else output

    def _example(self, line: int) -> Example:
        return Example(input=self._input(line), output=self._output(line))

    def blanks(self) -> list[int]:
        """The lines that have no output."""
        return [line for line, cells in self.rows.items() if cells[self.columns.output] is None]

    def examples(self) -> dict[str, int]:
        """The first line of each, by input. Two outputs for one input are refused, before a call is paid for."""
        lines: dict[str, int] = {}
        repeats = defaultdict(list)
        for line, cells in self.rows.items():
            if cells[self.columns.output] is not None:
                given = identity(self._input(line))
                if lines.setdefault(given, line) != line:
                    repeats[given].append(line)
        if not lines:
            raise UserError(
                f"{self.name}: there are no examples. Give a few rows a value under {self.columns.output!r}."
            )
        clashes = [clash for given, more in repeats.items() if (clash := self._clash(given, [lines[given], *more]))]
        if clashes:
            listed = clashes if len(clashes) <= 10 else [*clashes[:10], f"  and {len(clashes) - 10:,} more"]
            advice = "Correct or remove one of each, or add an input that tells them apart."
            raise UserError("\n".join([f"{self.name}: examples contradict each other.", *listed, advice]))
        return lines

    def _clash(self, given: str, lines: list[int]) -> str | None:
        outputs: dict[str, int] = {}
        for line in lines:
            outputs.setdefault(identity(self._output(line)), line)
        sides = (f"{output[:60]} ({self.unit} {line})" for output, line in outputs.items())
        return f"  {given[:60]} gives {' but '.join(islice(sides, 5))}" if len(outputs) > 1 else None

    def split(self, holdout: float) -> tuple[Task, list[Any]]:
        """The task, and the outputs that are held out of it. Their inputs are its last queries."""
        examples = self.examples()
        inputs = {identity(given): given for given in map(self._input, self.blanks())}
        queries = [given for key, given in inputs.items() if key not in examples]
        count = int(holdout) if holdout >= 1 or not holdout else max(1, round(holdout * len(examples)))
        if count >= len(examples):
            raise UserError(f"{self.name}: holding out {count} of {len(examples)} examples leaves none to learn from.")
        held_out = [self._example(examples.pop(key)) for key in random.Random(0).sample(sorted(examples), count)]
        named = f"The input is from the column {', '.join(self.columns.inputs)}; the output is {self.columns.output}."
        task = Task(
            id="pairs",
            support=_varied_first(map(self._example, examples.values())),
            queries=(*queries, *(example.input for example in held_out)),
            statement="" if self.columns == Columns() else named,
            facts={"text": self.text},
        )
        return task, [example.output for example in held_out]

    def filled(self, queries: tuple[Any, ...], predictions: tuple[Any, ...]) -> list[dict[str, Any]]:
        """Every row, in order. An output that the user gave is never replaced."""
        predicted = dict(zip(map(identity, queries), predictions, strict=False))
        rows, blanks = dict(self.rows), self.blanks()
        examples = self.examples() if blanks else {}
        for line in blanks:
            given = identity(self._input(line))
            output = self._output(examples[given]) if given in examples else predicted.get(given)
            rows[line] = rows[line] | {self.columns.output: output}
        return list(rows.values())


def read_sheet(path: Path, columns: Columns) -> Sheet:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB. {TOO_LARGE}")
    text = not is_typed(path)
    with open_table(path, columns.inputs, columns.output, needs_output=text) as table:
        rows = {row.line: row.cells for row in islice(table.rows, MAX_ROWS + 1)}
    if len(rows) > MAX_ROWS:
        raise UserError(f"{path}: more than the limit of {MAX_ROWS:,} rows. {TOO_LARGE}")
    return Sheet(name=path.name, columns=columns, rows=rows, text=text, style=table.style)


def as_json(value: Any, what: str) -> Any:
    """A Python value as a program gets it: a tuple is a list, and a date is its ISO text."""
    try:
        encoded = to_json(value)
    except ValueError as error:
        raise UserError(f"{what} is not made of JSON values: {error}.") from None
    try:
        return from_json(encoded, allow_inf_nan=False)
    except ValueError:
        raise UserError(f"{what} holds NaN or infinity, or is nested too deeply. Write a gap as None.") from None


def as_read(given: Any) -> Any:
    """An input from a table of text, as a program sees it: one cell, or a dict of them."""
    return {name: composed(cell) for name, cell in given.items()} if isinstance(given, dict) else composed(given)


def composed(value: Any) -> str:
    """A value as a cell of text, in which "é" is one character, however it was saved."""
    return unicodedata.normalize("NFC", value if isinstance(value, str) else as_text(value))


_encoder = json.JSONEncoder(sort_keys=True, ensure_ascii=False)


def identity(value: Any) -> str:
    """Equal for equal JSON values, and hashable."""
    return _encoder.encode(value)


def _varied_first(examples: Iterable[Example]) -> tuple[Example, ...]:
    """One of each pattern of digits, letters and marks before a second of any, since prompts show only the first."""
    groups = defaultdict(list)
    for example in examples:
        pattern = RUNS.sub(lambda run: str(run.lastindex), f"{example.input!s:.200} {example.output!s:.200}")
        groups[pattern].append(example)
    dice = random.Random(0)
    for group in groups.values():
        dice.shuffle(group)  # tables are often sorted
    commonest_first = sorted(groups.values(), key=len, reverse=True)
    ranked = [(rank, example) for group in commonest_first for rank, example in enumerate(group)]
    return tuple(example for _, example in sorted(ranked, key=itemgetter(0)))
