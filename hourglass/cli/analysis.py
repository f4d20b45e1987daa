"""Commands that read runs and call no model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, echo

import hourglass
from hourglass.cli.options import Json, RunFolder
from hourglass.cli.output import show, show_json
from hourglass.errors import UserError

if TYPE_CHECKING:
    from hourglass.analysis.findings import Findings

Runs = Annotated[list[Path], Argument(metavar="RUN...", help="Runs on the same tasks, finished or not.")]
Baseline = Annotated[
    str | None, Option(metavar="NAME", help="Compare only with this method, or this graph on each model.")
]
Format = Annotated[Literal["terminal", "markdown", "latex", "csv", "json"], Option(help="How to print the tables.")]


def compare(runs: Runs, baseline: Baseline = None, format: Format = "terminal", json: Json = False) -> None:
    """Scores with intervals, paired differences, and accuracy at equal spend."""
    _print(hourglass.compare(*runs, baseline=baseline), "json" if json else format)


def report(
    runs: Runs,
    out: Annotated[Path | None, Option(metavar="FILE.html", help="Write a page that works offline.")] = None,
    baseline: Baseline = None,
    format: Format = "terminal",
    json: Json = False,
) -> None:
    """Print scores and diagnostics; or, with --out, write a page that also shows every sample."""
    if out is None:
        from hourglass.analysis.summary import summary

        _print(summary(*runs, baseline=baseline), "json" if json else format)
        return
    if format != "terminal":
        raise UserError(f"--out writes HTML. For {format}, leave it out and redirect the output to a file.")
    hourglass.report(*runs, out=out, baseline=baseline)
    if json:
        show_json({"status": "complete", "out": str(out)})
    else:
        show(f"The report is in {out}")


def export(
    folder: RunFolder,
    format: Annotated[str, Option(help="kaggle, arcprize, jsonl, programs, or for pairs csv or program.")],
    out: Annotated[Path, Option(metavar="PATH", help="A file; for arcprize and programs, a new folder.")],
    method: Annotated[str | None, Option(help="Which of the run's methods.")] = None,
    json: Json = False,
) -> None:
    """Write a submission, the samples or the final programs."""
    exported = hourglass.export(folder, format, out, method=method)
    if json:
        show_json({"status": "complete"} | exported.model_dump(mode="json"))
    else:
        show(f"Wrote {exported.out}: {exported.summary}.", *exported.notes)


def _print(findings: "Findings", format: str) -> None:
    if format == "terminal":
        show(findings)
    elif format == "json":
        show_json(findings.to_json())
    else:
        echo(getattr(findings, f"to_{format}")(), nl=False)
