"""A table's rows as examples and queries."""

import json
import random
import re
import unicodedata
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Any

from hourglass.domains.pairs.table import is_typed, read_rows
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
    unit: str = "line"

    def _input(self, cells: dict[str, Any]) -> Any:
        given = self.columns.input_of(cells)
        return as_read(given) if self.text else given

    def examples(self) -> dict[str, Example]:
        """Each once, by input. No function gives one input two outputs, so those are refused before a call is paid."""
        seen: dict[str, dict[str, tuple[int, Example]]] = defaultdict(dict)
        for line, cells in self.rows.items():
            if (output := cells[self.columns.output]) is not None:
                example = Example(input=self._input(cells), output=composed(output) if self.text else output)
                seen[identity(example.input)].setdefault(identity(example.output), (line, example))
        if clashes := [(given, outputs) for given, outputs in seen.items() if len(outputs) > 1]:
            lines = [f"{self.name}: examples contradict each other."]
            for given, outputs in clashes[:10]:
                sides = (f"{output[:60]} ({self.unit} {line})" for output, (line, _) in outputs.items())
                lines.append(f"  {given[:60]} gives {' but '.join(islice(sides, 5))}")
            lines += [f"  and {len(clashes) - 10} more"] if len(clashes) > 10 else []
            raise UserError(
                "\n".join([*lines, "Correct or remove one of each, or add an input that tells them apart."])
            )
        if not seen:
            raise UserError(
                f"{self.name}: there are no examples. Give a few rows a value under {self.columns.output!r}."
            )
        return {given: example for given, outputs in seen.items() for _, example in outputs.values()}

    def split(self, holdout: float) -> tuple[Task, list[Any]]:
        """The task, and the outputs that are held out of it. Their inputs are its last queries."""
        examples = self.examples()
        inputs = {identity(given): given for given in map(self._input, self.rows.values())}
        queries = [given for key, given in inputs.items() if key not in examples]
        count = int(holdout) if holdout >= 1 or not holdout else max(1, round(holdout * len(examples)))
        if count >= len(examples):
            raise UserError(f"{self.name}: holding out {count} of {len(examples)} examples leaves none to learn from.")
        held_out = [examples.pop(key) for key in random.Random(0).sample(sorted(examples), count)]
        named = f"The input is from the column {', '.join(self.columns.inputs)}; the output is {self.columns.output}."
        task = Task(
            id="pairs",
            support=_varied_first(list(examples.values())),
            queries=(*queries, *(example.input for example in held_out)),
            statement="" if self.columns == Columns() else named,
            facts={"text": self.text},
        )
        return task, [example.output for example in held_out]

    def filled(self, queries: tuple[Any, ...], predictions: tuple[Any, ...]) -> list[dict[str, Any]]:
        """Every row, in order. An output that the user gave is never replaced."""
        outputs = dict(zip(map(identity, queries), predictions, strict=False))
        outputs |= {key: example.output for key, example in self.examples().items()}
        output = self.columns.output
        return [
            cells | {output: outputs.get(identity(self._input(cells)))} if cells[output] is None else cells
            for cells in self.rows.values()
        ]


def read_sheet(path: Path, columns: Columns) -> Sheet:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB. {TOO_LARGE}")
    text = not is_typed(path)
    read = read_rows(path, columns.inputs, columns.output, needs_output=text)
    rows = {row.line: row.cells for row in islice(read, MAX_ROWS + 1)}
    if len(rows) > MAX_ROWS:
        raise UserError(f"{path}: more than the limit of {MAX_ROWS:,} rows. {TOO_LARGE}")
    return Sheet(name=path.name, columns=columns, rows=rows, text=text)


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


def _varied_first(examples: list[Example]) -> tuple[Example, ...]:
    """One of each pattern of digits, letters and marks before a second of any, since prompts show only the first."""
    groups = defaultdict(list)
    for example in examples:
        groups[RUNS.sub(lambda run: str(run.lastindex), f"{example.input!s:.200} {example.output!s:.200}")].append(
            example
        )
    for group in groups.values():
        random.Random(0).shuffle(group)  # tables are often sorted
    ranked = sorted(
        (rank, -len(group), n, example) for n, group in enumerate(groups.values()) for rank, example in enumerate(group)
    )
    return tuple(example for *_, example in ranked)
