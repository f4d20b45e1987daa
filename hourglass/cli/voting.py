"""`hourglass vote`."""

from typing import Annotated, Any

from typer import Option

import hourglass
from hourglass.cli.options import Json, RunFolder
from hourglass.cli.output import show, show_json


def vote(
    folder: RunFolder,
    consensus: Annotated[list[int] | None, Option(metavar="N", help="Repeatable.  [default: 2, 3 and 4]")] = None,
    max_runs: Annotated[list[int] | None, Option(metavar="K", help="Repeatable.  [default: the run's own]")] = None,
    policy: Annotated[
        list[str] | None, Option(help="consensus, fits-first, beta, or FILE.py:FUNCTION. Repeatable.  [default: all]")
    ] = None,
    json: Json = False,
) -> None:
    """Vote again over a run's stored samples, for free, and print accuracy against cost."""
    given: dict[str, Any] = {"consensus": consensus, "max_runs": max_runs, "policies": policy}
    votes = hourglass.vote(folder, **{name: value for name, value in given.items() if value})
    if json:
        show_json(votes.to_json())
    else:
        show(votes)
