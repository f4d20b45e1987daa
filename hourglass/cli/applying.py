"""`hourglass apply`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hourglass
from hourglass.cli.options import Json, RunFolder
from hourglass.cli.output import show, show_json


def apply(
    folder: RunFolder,
    file: Annotated[Path, Argument(help="CSV, TSV or JSON Lines, with the run's input columns.")],
    out: Annotated[Path, Option(metavar="FILE", help="The filled-in table. Its suffix sets the format.")],
    json: Json = False,
) -> None:
    """Fill in a new table with the program that a run on pairs learned. No model is called."""
    from hourglass.domains.pairs.write import note_on_guarded

    learned = hourglass.Run(folder).learned
    applied = learned.apply(file, out)
    if not learned.fits:
        show(learned.verdict, stderr=True)
    if applied.failed:
        causes = (f"  line {line}: {cause}" for line, cause in applied.errors.items())
        show(f"WARNING: the program gave no output for {_rows(applied.failed)}, left empty.", *causes, stderr=True)
    if applied.guarded:
        show(note_on_guarded(applied.guarded), stderr=True)
    if json:
        show_json({"status": "complete", "out": str(out), "fits": learned.fits, **vars(applied)})
    else:
        kept = f", and kept the {applied.kept:,} that had an output" if applied.kept else ""
        show(f"Filled in {_rows(applied.filled)}{kept}. The table is in {out}")


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
