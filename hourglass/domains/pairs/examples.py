"""A table's rows as examples and queries."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hourglass.domains.pairs.table import JSON_LINES, Row, read_rows
from hourglass.errors import UserError
from hourglass.state import Example, Value

MAX_ROWS = 100_000


class Columns(Value):
    inputs: tuple[str, ...] = ("input",)
    output: str = "output"

    def input_of(self, cells: dict[str, Any]) -> Any:
        """What `transform` is given: the cell, or with several input columns a dict of them."""
        return cells[self.inputs[0]] if len(self.inputs) == 1 else {name: cells[name] for name in self.inputs}


def read_table(path: Path, columns: Columns) -> list[Row]:
    """Every row. The output of a query is None: its cell is blank, or its JSON key null or absent."""
    typed = path.suffix.lower() in JSON_LINES
    needed = columns.inputs if typed else (*columns.inputs, columns.output)
    rows: list[Row] = []
    for row in read_rows(path, needed, optional=[columns.output]):
        if len(rows) == MAX_ROWS:
            raise UserError(
                f"{path}: more than the limit of {MAX_ROWS:,} rows. "
                "Learn from a part of it, and fill in the rest with `hourglass apply`."
            )
        output = row.cells.get(columns.output)
        row.cells[columns.output] = output if typed or str(output).strip() else None
        rows.append(row)
    return rows


def identity(value: Any) -> str:
    """Equal for equal JSON values, and hashable."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def distinct(numbered: Iterable[tuple[int, Example]], source: str, unit: str) -> list[Example]:
    """Each example once. No function fits two outputs for one input, so those are refused before any call is paid."""
    seen: dict[str, dict[str, tuple[int, Example]]] = {}
    for number, example in numbered:
        seen.setdefault(identity(example.input), {}).setdefault(identity(example.output), (number, example))
    clashes = [
        f"  {given[:60]} gives "
        + " but ".join(f"{output[:60]} ({unit} {number})" for output, (number, _) in list(outputs.items())[:5])
        for given, outputs in seen.items()
        if len(outputs) > 1
    ]
    if clashes:
        more = [f"  and {len(clashes) - 10} more"] if len(clashes) > 10 else []
        advice = "Correct or remove one of each, or add the input that tells them apart."
        raise UserError("\n".join([f"{source}: examples contradict each other.", *clashes[:10], *more, advice]))
    return [example for outputs in seen.values() for _, example in outputs.values()]
