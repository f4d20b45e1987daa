"""Exports of a run on `pairs`: the user's table filled in, and the program on its own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hourglass.analysis.series import Series
from hourglass.domains.pairs.learned import Learned
from hourglass.domains.pairs.write import note_on_guarded, write_rows


def table(series: Sequence[Series], path: Path) -> dict[str, Any]:
    learned = _learned(series)
    guarded = write_rows(path, learned.rows, learned.sheet.style)
    return _exported(f"{len(learned.rows):,} rows", learned, *([note_on_guarded(guarded)] if guarded else []))


def program(series: Sequence[Series], path: Path) -> dict[str, Any]:
    learned = _learned(series)
    path.write_text(learned.script(), encoding="utf-8")
    return _exported("a program, which is not confined if you run it", learned)


def _learned(series: Sequence[Series]) -> Learned:
    return series[0].run.learned_by([each.method for each in series])


def _exported(what: str, learned: Learned, *notes: str) -> dict[str, Any]:
    """A misfit is told again wherever the result goes."""
    return {"summary": "\n".join([f"{what}.", learned.verdict, *notes]).removesuffix(".")}
