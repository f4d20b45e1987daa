"""A recipe is a run's settings in TOML: usually a grid of graphs and models, with a paper's figures."""

import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any

from hourglass.errors import UserError, unknown
from hourglass.files import read_text
from hourglass.models import ModelSpec
from hourglass.runs.launch import configure, start
from hourglass.runs.loading import by_name, in_file
from hourglass.runs.published import FIGURES, is_known
from hourglass.runs.run import Run
from hourglass.runs.settings import Competition, Settings, listed, model_tables, overridden, tables
from hourglass.threads import blocking


async def aexperiment(recipe: str | Path, **overrides: Any) -> Run:
    """Run a recipe as one resumable run under one budget. `overrides` are options of `run`."""
    return await start(recipe_settings(recipe, **overrides))


def recipe_settings(recipe: str | Path, **overrides: Any) -> Settings:
    settings = read_recipe(Path(recipe))
    chosen = listed(overrides.pop("model", None))
    if "graphs" in overrides and "roles" not in overrides and "weak-init" not in by_name(overrides["graphs"]):
        settings.get("roles", {}).pop("weak", None)
    settings = overridden(settings, overrides)
    if chosen:
        settings["model"] = [each for model in chosen for each in _picked(model, tables(settings.get("model")))]
    return configure(**settings)


def _picked(model: Any, own: list[dict[str, Any]]) -> list[Any]:
    """One of the recipe's own models keeps its settings, such as its effort."""
    given = model if isinstance(model, dict) else {"name": model}
    return [table | given for table in own if table["name"] == given["name"]] or [model]


experiment = blocking(aexperiment)


def read_recipe(path: Path) -> dict[str, Any]:
    """Paths in a recipe are relative to it."""
    text = read_text(path)
    try:
        recipe = tomllib.loads(text)
        _check_keys(recipe)
        configure(**recipe)
    except (tomllib.TOMLDecodeError, RecursionError, UserError) as error:
        raise UserError(f"{path}: {error}") from None

    def beside(spec: Any) -> Any:
        return str(path.parent / Path(spec).expanduser()) if isinstance(spec, str) and in_file(spec) else spec

    for name in recipe.keys() & {"data", "reuse", "out"}:
        if name != "data" or (path.parent / recipe[name]).exists():  # otherwise the name of a bundled set
            recipe[name] = path.parent / Path(recipe[name]).expanduser()
    graphs = {name: beside(graph) for name, graph in by_name(recipe.get("graphs")).items()}
    return recipe | {"domain": beside(recipe["domain"]), "graphs": graphs}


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
