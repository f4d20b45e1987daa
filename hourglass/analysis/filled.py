"""Exports of a run on `pairs`: the user's table filled in, and the program on its own."""

from pathlib import Path

from hourglass.domains.pairs.write import replacing, write_rows
from hourglass.runs.run import Run


def write_csv(run: Run, path: Path) -> None:
    write_rows(path, run.learned.rows)


def write_program(run: Run, path: Path) -> None:
    with replacing(path) as file:
        file.write(run.learned.script())
