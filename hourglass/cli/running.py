"""Commands that draw or score samples."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import hourglass
from hourglass.cli.options import (
    Data,
    Design,
    DomainName,
    DomainOptions,
    Json,
    Methods,
    RunFolder,
    Samples,
    Work,
    settings,
    takes,
)
from hourglass.cli.output import finish, show, show_json


@takes(Data, Methods, Design, Samples, Work, DomainOptions)
def run(domain: DomainName, json: Json = False, **options: Any) -> None:
    """Draw K samples of each graph on each task, and print the scores."""
    finish(hourglass.run(domain, **settings(options)), as_json=json)


@takes(Data, Methods, Samples, Work)
def resume(folder: RunFolder, json: Json = False, **options: Any) -> None:
    """Finish a run, or add samples or graphs to it. No stored call is paid for again."""
    finish(hourglass.resume(folder, **settings(options)), as_json=json)


@takes(Data, DomainOptions)
def check(
    domain: DomainName,
    candidates: Annotated[Path, Option(metavar="FILE.jsonl", help='Lines of {"task": ID, "artifact": TEXT}.')],
    json: Json = False,
    **options: Any,
) -> None:
    """Score artifacts from anywhere, with no model."""
    verdicts = hourglass.check(domain, candidates, **settings(options))
    if json:
        for verdict in verdicts:
            show_json(verdict.model_dump())
        return
    lines = [f"{'pass' if verdict.passed else 'FAIL'}  {verdict.task}  {verdict.reason}" for verdict in verdicts]
    show("\n".join([*lines, f"{sum(verdict.passed for verdict in verdicts)} of {len(verdicts)} passed."]))
