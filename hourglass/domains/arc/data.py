"""ARC tasks from the bundled sets, a task file, a folder of them, or Kaggle's files."""

import json
import re
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, PlainValidator, TypeAdapter, ValidationError

from hourglass.domains.arc.grids import Grid, as_grid
from hourglass.errors import UserError, explain
from hourglass.files import read_json, read_text
from hourglass.state import Example, Problem, Task

BUNDLED = {"evaluation": "eval", "eval": "eval", "training": "train", "train": "train"}
_KAGGLE = re.compile(r"(challenges|solutions)(?=[^a-z]*\.json$)", re.IGNORECASE)
_COPY = re.compile(r" ?\(\d+\)")

_Grid = Annotated[Grid, PlainValidator(as_grid)]


class _Pair(BaseModel):
    input: _Grid
    output: _Grid


class _Query(BaseModel):
    input: _Grid
    output: _Grid | None = None


class _Task(BaseModel):
    train: list[_Pair] = Field(min_length=1)
    test: list[_Query] = Field(min_length=1)


def load(data: Path | None) -> list[Problem]:
    if data is None or (str(data) in BUNDLED and not data.exists()):
        return _bundled(BUNDLED[str(data or "evaluation")])
    if not data.exists():
        raise UserError(f"{data}: no such file or folder. The bundled sets are 'evaluation' and 'training'.")
    return [problem for path in (_files(data) if data.is_dir() else [data]) for problem in _read(path)]


def _bundled(split: str) -> list[Problem]:
    # arckit's own loader would import numpy and a drawing library, and build arrays that we do not use.
    path = Path(str(distribution("arckit").locate_file("arckit/data/arcagi2_f3283f7.json")))
    text = read_text(path)
    tasks, _ = json.JSONDecoder().raw_decode(
        text, text.index(f'"{split}":{{') + len(f'"{split}":')
    )  # not the other split
    return [
        _problem(id, task["train"], task["test"], [query["output"] for query in task["test"]])
        for id, task in sorted(tasks.items())
    ]


def _files(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".json" and path.name[0] != ".")
    challenges = [path for path in files if _kaggle_kind(path) == "challenges"]
    if len(challenges) > 1:
        raise UserError(f"{folder} holds several sets. Give --data one of: {', '.join(p.name for p in challenges)}.")
    if not files:
        inner = sorted({str(path.parent) for pattern in ("*/*.json", "*/*/*.json") for path in folder.glob(pattern)})
        raise UserError(f"{folder} holds no .json file." + (f" Try {' or '.join(inner[:5])}." if inner else ""))
    return challenges or files


def _kaggle_kind(path: Path) -> str | None:
    return found[1].lower() if (found := _KAGGLE.search(path.name)) else None


def _read(path: Path) -> Iterator[Problem]:
    content = read_json(path)
    if _kaggle_kind(path) == "solutions":
        raise UserError(f"{path} holds only answers. Give --data the challenges file beside it.")
    if not isinstance(content, dict) or not content:
        raise UserError(f"{path}: expected a task, {{'train': [...], 'test': [...]}}, or an object of tasks by id.")
    single = not all(isinstance(task, dict) for task in content.values())
    solutions_path, solutions = _solutions(path)
    for id, given in ({path.stem: content} if single else content).items():
        place = str(path) if single else f"{path}, task {id}"
        try:
            task = _Task.model_validate(given)
        except ValidationError as error:
            raise UserError(f"{place}: {explain(error)}.") from None
        answers = [query.output for query in task.test if query.output]
        if solutions_path:
            place, answers = f"{solutions_path}, task {id}", list(solutions.get(id, []))
        if (answers or solutions_path) and len(answers) != len(task.test):
            raise UserError(f"{place}: {len(answers)} answers for {len(task.test)} queries.")
        yield _problem(id, map(vars, task.train), map(vars, task.test), answers or None)


def _solutions(challenges: Path) -> tuple[Path | None, dict[str, list[Grid]]]:
    """The file of the same name, or else that name with another number, such as a browser gives a second download."""
    wanted = _KAGGLE.sub("solutions", challenges.name).lower()
    beside = sorted(challenges.parent.iterdir()) if _kaggle_kind(challenges) else []
    alike = [path for path in beside if _COPY.sub("", path.name.lower()) == _COPY.sub("", wanted)]
    if not alike:
        return None, {}
    path = min(alike, key=lambda path: path.name.lower() != wanted)
    try:
        return path, TypeAdapter(dict[str, list[_Grid]]).validate_python(read_json(path))
    except ValidationError as error:
        raise UserError(f"{path}: {explain(error)}.") from None


def _problem(id: str, train: Any, test: Any, answers: list[Grid] | None) -> Problem:
    support = tuple(Example(input=pair["input"], output=pair["output"]) for pair in train)
    return Problem(task=Task(id=id, support=support, queries=tuple(query["input"] for query in test)), answers=answers)
