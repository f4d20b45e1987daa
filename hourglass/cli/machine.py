"""Commands about this machine."""

from pkgutil import resolve_name
from typing import Annotated

from typer import Argument

from hourglass.cli.output import show
from hourglass.domains import SETUP
from hourglass.errors import unknown


def setup(parts: Annotated[list[str] | None, Argument(help=f"{', '.join(SETUP)}.  [default: all]")] = None) -> None:
    """Fetch ahead of time what first use would fetch."""
    for part in parts or SETUP:
        if part not in SETUP:
            raise unknown("part", part, list(SETUP))
        show(f"{part}: {resolve_name(SETUP[part])()}")
