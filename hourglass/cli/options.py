"""Options that several commands share. Each is declared once, in a group that a command takes whole."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from hourglass.errors import UserError, unknown

Command = TypeVar("Command", bound=Callable[..., None])

DomainName = Annotated[str, Argument(help="arc, verilog, refmodel, linguini, pairs, dfa, or FILE.py:OBJECT.")]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


class Data:
    data: Annotated[str | None, Option(metavar="PATH", help="Your own tasks. For arc, also 'training'.")]


class DomainOptions:
    """These become fields of the domain, which refuses any that it does not have."""

    input: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="pairs: an input column. Repeatable.  [default: input]")
    ]
    output: Annotated[str | None, Option(metavar="COLUMN", help="pairs: the output column.  [default: output]")]
    holdout: Annotated[float | None, Option(metavar="N", help="pairs: examples to test on, as a count or a share.")]
    words: Annotated[bool | None, Option("--words", help="pairs: learn a rule in words, and run no code.")]
    feedback: Annotated[
        str | None, Option(help="verilog, refmodel: spec, or reference (oracle-assisted).  [default: spec]")
    ]
    set: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Any other option of the domain.")]


class Design:
    """What is run. It is fixed once a run has begun."""

    tasks: Annotated[str | None, Option(metavar="A,B", help="Only these tasks.")]
    limit: Annotated[int | None, Option(metavar="N", help="Only the first N tasks.")]
    model: Annotated[
        list[str] | None,
        Option(metavar="PROVIDER:NAME", help="Such as openai:gpt-5.5, or openai:gpt-5.5,effort=high. Repeatable."),
    ]
    effort: Annotated[str | None, Option(help="Reasoning effort of --model, such as low, medium or high.")]
    temperature: Annotated[float | None, Option(help="Sampling temperature.  [default: the provider's]")]
    max_tokens: Annotated[int | None, Option(metavar="N", help="Cap on each reply, thinking included.")]
    rounds: Annotated[int | None, Option(metavar="M", help="Most rounds of refinement.  [default: 5]")]
    seed: Annotated[int | None, Option(help="Seeds a domain's own draws.  [default: 0]")]
    out: Annotated[Path | None, Option(metavar="RUN", help="The new run's folder.  [default: under runs/]")]


class Methods:
    graph: Annotated[
        list[str] | None, Option(metavar="NAME", help="Or FILE.py:OBJECT. Repeatable.  [default: hourglass]")
    ]
    learner: Annotated[
        list[str] | None, Option(metavar="NAME", help="dfa: lstar, kv, ttt, bayes or bayes-labels. Repeatable.")
    ]
    role: Annotated[
        list[str] | None, Option(metavar="ROLE=PROVIDER:NAME", help="A model for another role, such as weak.")
    ]


class Samples:
    samples: Annotated[int | None, Option(metavar="K", help="Samples of each graph on each task.  [default: 1]")]


class Work:
    """How the work is done. It may change from one sitting to the next."""

    base_url: Annotated[str | None, Option(metavar="URL", help="Another server that speaks the provider's protocol.")]
    tier: Annotated[str | None, Option(help="standard, or at half price flex or batch; or files.")]
    api: Annotated[str | None, Option(help="OpenAI's wire format: chat or responses.")]
    budget: Annotated[float | None, Option(metavar="USD", help="Cap on the whole run's cost.  [default: 10]")]
    token_budget: Annotated[int | None, Option(metavar="N", help="Cap on the whole run's tokens.")]
    price: Annotated[str | None, Option(metavar="IN,OUT[,CACHED]", help="Dollars per million tokens.")]
    rpm: Annotated[float | None, Option(metavar="N", help="Most requests a minute.")]
    tpm: Annotated[float | None, Option(metavar="N", help="Most tokens a minute.")]
    patience: Annotated[float | None, Option(metavar="SECONDS", help="How long an outage may last.  [default: 300]")]
    reuse: Annotated[Path | None, Option(metavar="RUN", help="Copy this run's calls wherever the prompt is the same.")]
    concurrency: Annotated[int | None, Option(metavar="N", help="Calls in flight in the whole run.  [default: 64]")]
    workers: Annotated[int | None, Option(metavar="N", help="Worker processes on a local Ray, or on each node.")]
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Join a Ray cluster: auto, or HOST:PORT.")]


class DryRun:
    dry_run: Annotated[bool | None, Option("--dry-run", help="Make no call: estimate calls, tokens and dollars.")]
    like: Annotated[Path | None, Option(metavar="RUN", help="A dry run that learns from this earlier run.")]


def is_dry(options: dict[str, Any]) -> bool:
    return bool(options.pop("dry_run") or options["like"])


class Replies:
    replies: Annotated[list[Path] | None, Option(metavar="FILE", help="Replies for --tier files. Repeatable.")]


def takes(*groups: type) -> Callable[[Command], Command]:
    """Show typer the groups' options in place of the command's `**options`."""

    def decorate(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        added = {name: kind for group in groups for name, kind in group.__annotations__.items()}
        shared = [
            inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=a) for n, a in added.items()
        ]
        command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        command.__annotations__ |= added
        return command

    return decorate


def settings(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave, under the names that the Python API uses."""
    given = {name: value for name, value in options.items() if value not in (None, [], ())}
    if "learner" in given:
        given["graph"] = [*given.get("graph", ["hourglass"] if "model" in given else []), *given.pop("learner")]
    if "graph" in given:
        given["graphs"] = given.pop("graph")
    if "role" in given:
        given["roles"] = {role: _model(text) for role, text in _assignments("--role", given.pop("role")).items()}
    if "model" in given:
        given["model"] = [_model(text) for text in given["model"]]
    own: dict[str, Any] = _assignments("--set", given.pop("set", []))
    own |= {name: given.pop(name) for name in DomainOptions.__annotations__ if name in given}
    return given | ({"options": own} if own else {})


def _model(text: str) -> str | dict[str, str]:
    """`PROVIDER:NAME`, and then any options of that model alone: `,base-url=URL,price=5,30`."""
    from hourglass.runs.settings import MODEL_OPTIONS

    name, *parts = re.split(r",\s*([\w-]+)=", text)
    own = {option.replace("-", "_"): value for option, value in zip(parts[::2], parts[1::2], strict=True)}
    if wrong := [option for option in own if option not in MODEL_OPTIONS]:
        raise unknown(f"option of {name}", wrong[0], [option.replace("_", "-") for option in MODEL_OPTIONS])
    return {"name": name, **own} if own else name


def _assignments(option: str, given: list[str]) -> dict[str, str]:
    if wrong := [text for text in given if "=" not in text]:
        raise UserError(f"{option} {wrong[0]}: expected NAME=VALUE.")
    return dict(text.split("=", 1) for text in given)
