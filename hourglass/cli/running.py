"""Commands that draw or score samples."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hourglass
from hourglass.cli.options import (
    Data,
    Design,
    DomainName,
    DomainOptions,
    DryRun,
    Json,
    Methods,
    Replies,
    RunFolder,
    Samples,
    Work,
    is_dry,
    settings,
    takes,
)
from hourglass.cli.output import finish, preview, show, show_json


@takes(Data, Methods, Design, Samples, Work, DryRun, DomainOptions)
def run(domain: DomainName, json: Json = False, **options: Any) -> None:
    """Draw K samples of each graph on each task, and print the scores."""
    if is_dry(options):
        preview(hourglass.estimate(domain, **settings(options)), as_json=json)
    finish(hourglass.run(domain, **settings(options)), as_json=json)


@takes(Data, Methods, Design, Work, DryRun, DomainOptions)
def compete(
    domain: DomainName,
    consensus: Annotated[int, Option(metavar="N", help="Stop when N runs agree; 2 are enough after 25 runs.")] = 2,
    max_runs: Annotated[int, Option(metavar="K", help="Most runs of a task.")] = 32,
    speculate: Annotated[int, Option(metavar="S", help="Keep S more runs in flight: quicker, and dearer.")] = 0,
    json: Json = False,
    **options: Any,
) -> None:
    """Competition mode: two attempts a query, by consensus and a Ranker."""
    rules: dict[str, Any] = {"consensus": consensus, "max_runs": max_runs, "speculate": speculate}
    if is_dry(options):
        preview(hourglass.estimate(domain, competitions=[rules], **settings(options)), as_json=json)
    finish(hourglass.compete(domain, **rules, **settings(options)), as_json=json)


@takes(Data, Methods, Design, Samples, Work, DryRun, DomainOptions)
def experiment(recipe: Annotated[Path, Argument(metavar="RECIPE.toml")], json: Json = False, **options: Any) -> None:
    """Run a recipe's grid of graphs and models as one run. Options override the recipe."""
    if is_dry(options):
        from hourglass.runs.estimate import foresee
        from hourglass.runs.recipes import recipe_settings

        like = options.pop("like")
        preview(foresee(recipe_settings(recipe, **settings(options)), like), as_json=json)
    finish(hourglass.experiment(recipe, **settings(options)), as_json=json)


@takes(Data, Methods, Samples, Replies, Work)
def resume(
    folder: RunFolder,
    domain: Annotated[str | None, Option(metavar="FILE.py:OBJECT", help="Your domain, if its file has moved.")] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Finish a run, or add samples or graphs to it. No stored call is paid for again."""
    finish(hourglass.resume(folder, **settings(options | {"domain": domain})), as_json=json)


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
    lines = [f"{'pass' if v.passed else 'FAIL'}  {v.task}  {v.reason}".replace("\n", "\n      ") for v in verdicts]
    show("\n".join([*lines, f"{sum(verdict.passed for verdict in verdicts)} of {len(verdicts)} passed."]))
