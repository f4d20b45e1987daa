"""ARC-AGI-2: a Python program that maps grids to grids."""

from pathlib import Path
from typing import Any

from hourglass.domains.arc import grids
from hourglass.domains.arc.data import load
from hourglass.domains.base import Domain
from hourglass.state import Example, Problem


class Arc(Domain):
    name = "arc"
    prompts = Path(__file__).with_name("prompts")
    entry = ("transform_puzzle", "transform")

    def load(self, data: Path | None) -> list[Problem]:
        return load(data)

    def show(self, value: Any) -> str:
        return grids.show(value)

    def clean(self, output: Any) -> Any:
        return grids.as_grid(output)

    def same(self, expected: Any, got: Any) -> bool:
        return bool(expected == got)  # both are clean grids, and this is far quicker than the default

    def contrast(self, example: Example, got: Any) -> str:
        return grids.contrast(example.output, got)
