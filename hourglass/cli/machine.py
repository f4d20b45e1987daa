"""Commands about this machine."""

from typing import Annotated

from typer import Argument, Exit

import hourglass
from hourglass.cli.options import Json
from hourglass.cli.output import show, show_json
from hourglass.domains import SETUP


def setup(parts: Annotated[list[str] | None, Argument(help=f"{', '.join(SETUP)}.  [default: all]")] = None) -> None:
    """Fetch ahead of time what first use would fetch."""
    for part in parts or SETUP:
        show(f"{part}: {hourglass.setup(part)}")


def doctor(json: Json = False) -> None:
    """Show what is in use on this machine, and how to mend what is missing."""
    from hourglass.runs.tables import table

    parts = hourglass.doctor()
    if json:
        show_json({"parts": [part._asdict() for part in parts]})
    else:
        show(table(["", "part", "state"], [("ok" if p.ready else "–", p.name, p.state) for p in parts], labels=3))
    if not all(part.ready for part in parts if part.name == "sandbox"):
        raise Exit(2)
