"""A recipe is a run's settings in TOML: usually a grid of graphs and models, with a paper's figures."""

import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any

from hourglass.errors import UserError, blaming, unknown
from hourglass.files import read_text
from hourglass.models import ModelSpec
from hourglass.runs.launch import configure, start
from hourglass.runs.loading import by_name, in_file, load_domain, load_graph
from hourglass.runs.plan import unused_roles
from hourglass.runs.published import FIGURES, is_known
from hourglass.runs.run import Run
from hourglass.runs.settings import Competition, Settings, listed, model_tables, overridden, tables
from hourglass.threads import blocking


async def aexperiment(recipe: str | Path, **overrides: Any) -> Run:
    """Run a recipe as one resumable run under one budget. `overrides` are options of `run`."""
    return await start(recipe_settings(recipe, **overrides))


experiment = blocking(aexperiment)


def recipe_settings(recipe: str | Path, **overrides: Any) -> Settings:
    settings = read_recipe(Path(recipe))
    models, graphs = listed(overrides.pop("model", None)), by_name(overrides.pop("graphs", None))
    if graphs:
        settings = _narrowed(settings, graphs)
    settings = overridden(settings, overrides)
    if models:
        settings["model"] = [each for model in models for each in _picked(model, tables(settings.get("model")))]
    return configure(**settings)


@blaming()
def _narrowed(recipe: dict[str, Any], chosen: dict[str, Any]) -> dict[str, Any]:
    """With the chosen graphs, which may be its own by name, and without the roles that none of them calls."""
    specs = {name: recipe["graphs"].get(name, given) if given == name else given for name, given in chosen.items()}
    domain = load_domain(recipe["domain"], recipe.get("options", {}))
    unused = unused_roles(recipe["roles"], {name: load_graph(spec, domain) for name, spec in specs.items()}, domain)
    return recipe | {"graphs": specs, "roles": {role: m for role, m in recipe["roles"].items() if role not in unused}}


def _picked(model: Any, own: list[dict[str, Any]]) -> list[Any]:
    """One of the recipe's own models keeps its settings, such as its effort."""
    given = model if isinstance(model, dict) else {"name": model}
    return [table | given for table in own if table["name"] == given["name"]] or [model]


def read_recipe(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        recipe = tomllib.loads(text)
        _check_keys(recipe)
        configure(**recipe)
    except (tomllib.TOMLDecodeError, RecursionError, UserError) as error:
        raise UserError(f"{path}: {error}") from None
    return _relative_to(path.parent, recipe)


def _relative_to(folder: Path, recipe: dict[str, Any]) -> dict[str, Any]:
    def beside(name: str) -> Path:
        return folder / Path(name).expanduser()

    def code(spec: Any) -> Any:
        return str(beside(spec)) if isinstance(spec, str) and in_file(spec) else spec

    def model(spec: Any) -> Any:
        if isinstance(spec, dict):
            return spec | {"name": model(spec["name"])}
        return f"replay:{beside(spec.removeprefix('replay:'))}" if spec.startswith("replay:") else spec

    found: dict[str, Any] = {name: beside(recipe[name]) for name in recipe.keys() & {"data", "reuse", "out"}}
    if "data" in found and not found["data"].exists():  # the name of a bundled set
        del found["data"]
    found["domain"] = code(recipe["domain"])
    found["graphs"] = {name: code(graph) for name, graph in by_name(recipe.get("graphs")).items()}
    found["model"] = [model(spec) for spec in listed(recipe.get("model"))]
    found["roles"] = {role: model(spec) for role, spec in recipe.get("roles", {}).items()}
    return recipe | found


def _check_keys(recipe: dict[str, Any]) -> None:
    for given, known in (
        ([recipe], [field.name for field in fields(Settings)]),
        (model_tables(recipe), list(ModelSpec.model_fields)),
        (tables(recipe.get("competitions")), list(Competition.model_fields)),
    ):
        if wrong := [key for table in given for key in table if key not in known]:
            raise unknown("key", wrong[0], known)
    methods = tables([methods for models in tables(recipe.get("published")) for methods in models.values()])
    for figures in tables([figures for table in methods for figures in table.values()]):
        if wrong := [figure for figure in figures if not is_known(figure)]:
            raise unknown("figure", wrong[0], [*FIGURES, "pass@5", "success BAND"])
