"""Every option of a run, once: the command, the Python API and recipes all build this."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, ValidationError
from pydantic.dataclasses import dataclass

from hourglass.errors import UserError, explain
from hourglass.models import ModelSpec, Price
from hourglass.state import Value

Count = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Competition(Value):
    """Competition mode: draw runs of a task until `consensus` of them agree, or there are `max_runs`."""

    consensus: Count = 2
    max_runs: Annotated[int, Field(ge=1, le=1000)] = 32
    speculate: Annotated[int, Field(ge=0)] = 0
    """Further runs to keep in flight, which may prove needless. They buy time, and never change an answer."""


@dataclass(frozen=True, config=ConfigDict(extra="forbid", defer_build=True, hide_input_in_errors=True))
class Settings:
    domain: Any
    """A built-in name, `FILE.py:OBJECT`, or a Domain."""
    _: KW_ONLY
    options: Mapping[str, Any] = field(default_factory=dict)
    """The domain's own options, such as `{"feedback": "reference"}`."""
    data: str | Path | None = None
    tasks: list[str] | str | None = None
    limit: Count | None = None
    graphs: Any = None
    """A name, `FILE.py:OBJECT` or a Graph; a list of those; or a dict of them by the names to show."""

    model: str | ModelSpec | Sequence[str | ModelSpec] | None = None
    """`PROVIDER:NAME`. With several, every graph runs on each."""
    roles: Mapping[str, str | ModelSpec] = field(default_factory=dict)
    base_url: str | None = None
    effort: str | None = None
    tier: str | None = None
    """`standard`; `flex` or `batch`, at half price; or `files`."""
    temperature: float | None = None
    max_tokens: int | None = None
    api: str | None = None
    """OpenAI's wire format: `chat` or `responses`."""
    price: str | Price | None = None
    """Dollars per million tokens: `INPUT,OUTPUT` or `INPUT,OUTPUT,CACHED`."""

    budget: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 10.0
    """Dollars for the whole run, over all its sittings."""
    token_budget: Count | None = None
    rpm: Rate | None = None
    tpm: Rate | None = None
    patience: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    """Seconds for which every call may fail before the run stops."""
    replies: str | Path | Sequence[str | Path] = ()
    """Files of replies to the requests that the `files` tier wrote."""
    reuse: str | Path | None = None
    """An earlier run. A call that it made, with the same model and prompt, is copied and not paid for again."""

    samples: Count = 1
    rounds: Annotated[int, Field(ge=0)] = 5
    seed: int = 0
    concurrency: Count = 64
    """Calls in flight in the whole run."""
    workers: Annotated[int, Field(ge=1, le=256)] | None = None
    """Worker processes on a private Ray; with `ray`, on each node."""
    ray: Annotated[str, Field(min_length=1)] | None = None
    """A cluster to join: `auto`, or its head's `HOST:PORT`."""
    out: str | Path | None = None
    progress: bool = True

    competitions: tuple[Competition, ...] = ()
    """In place of `samples`. Several share their runs."""
    title: str | None = None
    published: Mapping[str, Mapping[str, Mapping[str, float]]] = field(default_factory=dict)
    """Figures to show beside ours, by model, then graph, then figure."""


MODEL_OPTIONS = ("base_url", "effort", "tier", "temperature", "max_tokens", "api", "price")
"""Settings that fill in whatever a model's own spec leaves unset. See `models_of`."""

DECISIVE = ("effort", "temperature", "max_tokens")
"""Those that decide its replies. Its address, tier and price may change between one sitting and the next."""

FIXED = {"options", "tasks", "limit", "rounds", "seed", "out", "competitions", *DECISIVE, "model"}
"""Settings that `resume` cannot change, since earlier samples were drawn under them."""


def listed(models: Any) -> list[Any]:
    return [models] if isinstance(models, str | ModelSpec | dict) else list(models or ())


def models_of(settings: Settings) -> tuple[list[ModelSpec], dict[str, ModelSpec]]:
    """The main models, and each other role's, with the run's options filled in where they can be meant."""
    shared = {option: getattr(settings, option) for option in MODEL_OPTIONS}
    mains = [_filled(model, shared) for model in listed(settings.model)]
    roles = {}
    for role, model in settings.roles.items():
        own = _filled(model, {})
        left_out = {"effort"}  # Models differ in the efforts that they take, and a weak one may take none.
        if own.base_url or own.provider == "local":
            left_out |= {"base_url", "api", "tier"}
        roles[role] = _filled(own, {option: shared[option] for option in shared.keys() - left_out})
    if settings.price:
        _check_price([*listed(settings.model), *settings.roles.values()], [*mains, *roles.values()])
    return mains, roles


def _filled(model: str | ModelSpec, options: dict[str, Any]) -> ModelSpec:
    own = {"name": model} if isinstance(model, str) else model.model_dump(exclude_none=True)
    try:
        return ModelSpec(**options | own)
    except ValidationError as error:
        raise UserError(f"Model {own['name']}: {explain(error)}.") from None


def _check_price(given: list[str | ModelSpec], filled: list[ModelSpec]) -> None:
    """A price is one model's, unless it says that one server is free. On another, it could lift the budget."""
    priced = [spec for own, spec in zip(given, filled, strict=True) if isinstance(own, str) or not own.price]
    is_free = all(spec.price and not spec.price.input and not spec.price.output for spec in priced)
    if len({(is_free and spec.base_url) or (spec.name, spec.base_url) for spec in priced}) > 1:
        raise UserError(
            f"--price would hold for {' and '.join(spec.name for spec in priced)} alike. "
            f"Put it after the name of the model that it is for, as in {priced[-1].name},price=5,30."
        )


def tables(given: Any) -> list[dict[str, Any]]:
    """The dicts in a setting that holds one value or a list."""
    return [item for item in (given if isinstance(given, list) else [given]) if isinstance(item, dict)]


def model_tables(settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    roles = [model for table in tables(settings.get("roles")) for model in table.values()]
    return tables(settings.get("model")) + tables(roles)


def overridden(settings: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A recipe's or a stored run's settings under new options. A role keeps the options that are its own."""
    settings = deepcopy(settings)
    for model in tables(settings.get("model")):
        for option in changes.keys() & MODEL_OPTIONS:
            model.pop(option, None)
    merged = {
        name: {**settings.get(name, {}), **(changes[name] or {})} for name in changes.keys() & {"options", "roles"}
    }
    return {**settings, **changes, **merged}
