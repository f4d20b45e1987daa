"""Results go to standard output, and everything else to standard error."""

import json
import shlex
import sys
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from hourglass.errors import UserError

if TYPE_CHECKING:
    from hourglass.runs.estimate import Estimate
    from hourglass.runs.run import Run


def show(*renderables: Any, stderr: bool = False) -> None:
    """A string is printed as it is, on one line however long, and never read as markup."""
    from rich.console import Console

    from hourglass.runs.tables import plain

    stream = sys.stderr if stderr else sys.stdout
    console = Console(file=stream, width=None if stream.isatty() else 160)
    for renderable in renderables:
        is_text = isinstance(renderable, str)
        console.print(plain(renderable) if is_text else renderable, soft_wrap=is_text)


def show_json(value: Any) -> None:
    typer.echo(json.dumps(value))


def complain(error: Exception, *, as_json: bool) -> None:
    is_mistake = isinstance(error, UserError)
    show(f"{'Error' if is_mistake else 'Stopped'}: {error}", *getattr(error, "__notes__", ()), stderr=True)
    if as_json:
        show_json({"status": "error" if is_mistake else "stopped", "reason": str(error), "results": []})


def preview(estimate: "Estimate", *, as_json: bool) -> NoReturn:
    """Print a dry run, and end the command."""
    if as_json:
        show_json(estimate.to_json())
    else:
        show(estimate)
    raise typer.Exit


def finish(run: "Run", *, as_json: bool) -> None:
    """Print a run's table, and exit with status 3 if it is not done."""
    is_dfa = run.manifest.domain == "dfa"
    if as_json:
        show_json(run.to_json() | (_automata_json(run) if is_dfa else {}))
    else:
        show(run, *(_automata_tables(run) if is_dfa else ()), f"The run is in {run.folder}")
        if run.has_learned:
            show(f"For the table: hourglass export {shlex.quote(str(run.folder))} --format csv --out filled.csv")
    if not run.complete:
        reason = run.stopped or "Some samples were lost."
        show(f"Stopped: {reason}", f"To go on: hourglass resume {shlex.quote(str(run.folder))}", stderr=True)
        raise typer.Exit(3)


def _automata_json(run: "Run") -> dict[str, Any]:
    from hourglass.analysis.automata import analyse

    return {"automata": [analysis.model_dump() for analysis in analyse(run)]}


def _automata_tables(run: "Run") -> list[Any]:
    from hourglass.analysis.automata import analyse
    from hourglass.analysis.automata_tables import tables
    from hourglass.automata import LEARNERS

    # Of the built-in learners, the table by band says it all, and more would push it off the screen.
    return [] if set(run.manifest.methods) <= set(LEARNERS) else list(tables(analyse(run)))
