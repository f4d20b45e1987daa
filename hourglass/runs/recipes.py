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
from hourglass.runs.settings import MODEL_OPTIONS, Competition, Settings
from hourglass.threads import blocking


async def aexperiment(recipe: str | Path, **overrides: Any) -> Run:
    """Run a recipe as one resumable run under one budget. `overrides` are options of `run`."""
    return await start(recipe_settings(recipe, **overrides))


def recipe_settings(recipe: str | Path, **overrides: Any) -> Settings:
    settings = read_recipe(Path(recipe))
    for model in _models(settings):  # --effort and the like hold for every model
        for option in overrides.keys() & MODEL_OPTIONS:
            model.pop(option, None)
    for name in overrides.keys() & {"options", "roles"}:
        overrides[name] = settings.get(name, {}) | overrides[name]
    if "graphs" in overrides and "roles" not in overrides and "weak-init" not in by_name(overrides["graphs"]):
        settings.get("roles", {}).pop("weak", None)
    return configure(**settings | overrides)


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
        return str(path.parent / spec) if isinstance(spec, str) and in_file(spec) else spec

    if "data" in recipe and (path.parent / recipe["data"]).exists():
        recipe["data"] = path.parent / recipe["data"]
    graphs = {name: beside(graph) for name, graph in by_name(recipe.get("graphs")).items()}
    return recipe | {"domain": beside(recipe["domain"]), "graphs": graphs}


def _tables(given: Any) -> list[dict[str, Any]]:
    return [item for item in (given if isinstance(given, list) else [given]) if isinstance(item, dict)]


def _models(recipe: dict[str, Any]) -> list[dict[str, Any]]:
    return _tables(recipe.get("model")) + _tables([m for roles in _tables(recipe.get("roles")) for m in roles.values()])


def _check_keys(recipe: dict[str, Any]) -> None:
    for tables, known in (
        ([recipe], [field.name for field in fields(Settings)]),
        (_models(recipe), list(ModelSpec.model_fields)),
        (_tables(recipe.get("competitions")), list(Competition.model_fields)),
    ):
        if wrong := [key for table in tables for key in table if key not in known]:
            raise unknown("key", wrong[0], known)
    methods = _tables([methods for models in _tables(recipe.get("published")) for methods in models.values()])
    for figures in _tables([figures for table in methods for figures in table.values()]):
        if wrong := [figure for figure in figures if not is_known(figure)]:
            raise unknown("figure", wrong[0], [*FIGURES, "pass@5", "success BAND"])
