"""The `hourglass` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import gc
import sys
from typing import Annotated

import typer

from hourglass import __version__
from hourglass.cli import analysis, applying, demo, graphs, machine, running, voting
from hourglass.cli.output import complain, show_json
from hourglass.errors import Stopped, UserError

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

for command in (
    demo.demo,
    running.run,
    running.compete,
    running.experiment,
    running.resume,
    running.check,
    applying.apply,
    voting.vote,
    analysis.compare,
    analysis.report,
    analysis.export,
    graphs.graphs,
    machine.setup,
    machine.doctor,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def hourglass(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Build LLM reasoning graphs, run them on induction benchmarks or your own examples, and compare them.

    Exit status: 0 complete, 2 bad input or set-up, 3 stopped and resumable, 130 interrupted.
    """
    if version:
        typer.echo(f"hourglass {__version__}")
        raise typer.Exit


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # φ and arrows, in an ASCII locale
    gc.set_threshold(50_000, 20, 20)  # a tenth of start-up went in scanning the modules being imported
    try:
        app(prog_name="hourglass")
    except (UserError, Stopped) as error:
        complain(error, as_json="--json" in sys.argv)
        sys.exit(2 if isinstance(error, UserError) else 3)
    except SystemExit as end:
        if end.code == 130 and "--json" in sys.argv:  # Ctrl-C
            show_json({"status": "stopped", "reason": "Interrupted.", "results": []})
        raise
