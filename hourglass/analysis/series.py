"""The methods of one or more runs, side by side on the same tasks."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, wraps
from itertools import groupby
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from hourglass.errors import UserError, unknown
from hourglass.models import ModelSpec
from hourglass.runs.journal import MethodRecord
from hourglass.runs.run import Run
from hourglass.state import Result

P = ParamSpec("P")
T = TypeVar("T")
RunLike = Run | str | Path
ByTask = dict[str, list[Result]]


@dataclass(frozen=True, eq=False)
class Series:
    """One method of one run."""

    name: str
    """The method's name, and its run's too if another run has a method of that name."""
    run: Run
    method: str

    @property
    def record(self) -> MethodRecord:
        return self.run.manifest.methods[self.method]

    @property
    def model(self) -> ModelSpec | None:
        return self.record.models.get("main")

    @property
    def tasks(self) -> list[str]:
        return list(self.clusters)

    @property
    def samples(self) -> int:
        """For each task, as planned."""
        return int(self.run.manifest.settings["samples"])

    @property
    def complete(self) -> bool:
        return sum(map(len, self.results.values())) == len(self.tasks) * self.samples

    @cached_property
    def drawn(self) -> list[Result]:
        return list(self.run.journal.results(self.method))

    @cached_property
    def results(self) -> ByTask:
        """A competition draws further samples only where it is in doubt, so those would bias a mean."""
        planned = (result for result in self.drawn if result.sample < self.samples)
        return {task: list(own) for task, own in groupby(planned, lambda result: result.task)}

    @cached_property
    def scored(self) -> ByTask:
        return {task: results for task, results in self.results.items() if results[0].marks}

    @cached_property
    def clusters(self) -> dict[str, str]:
        return {each.task: each.cluster or each.task for each in self.run.journal.listings()}


@contextmanager
def opened(runs: Sequence[RunLike]) -> Iterator[list[Series]]:
    """Each run as it stands at this moment, even if it is still going."""
    if not runs:
        raise UserError("Give at least one run.")
    with ExitStack() as stack:
        found: dict[Path, Run] = {}
        for given in runs:
            run = Run(given.folder if isinstance(given, Run) else given)
            stack.enter_context(run.journal).db.execute("BEGIN")
            found.setdefault(run.folder.resolve(), run)
        first, *others = found.values()
        for other in others:
            _refuse_other_data(first, other)
        uses = Counter(method for run in found.values() for method in run.manifest.methods)
        names = _names(list(found.values()))
        yield [
            Series(method if uses[method] == 1 else f"{method} ({name})", run, method)
            for run, name in names.items()
            for method in run.manifest.methods
        ]


def runs_of(series: Sequence[Series]) -> dict[Run, str]:
    """The runs, with their short names."""
    return _names(list(dict.fromkeys(each.run for each in series)))


def named(name: str, series: Sequence[Series]) -> Series:
    if found := [each for each in series if each.name == name]:
        return found[0]
    raise unknown("method", name, [each.name for each in series])


def notes(series: Sequence[Series]) -> list[str]:
    """What every table of these runs must say."""
    names = runs_of(series)
    said = [
        f"{name}: " * (len(names) > 1) + note
        for run, name in names.items()
        for note in [*run.notes(), *([run.learned.verdict] if run.has_learned else [])]
    ]
    if any(run.manifest.settings.get("competitions") for run in names):
        said.append("Intervals and diagnostics use only the first sample that a competition drew for each task.")
    setups = [_setup(run) for run in names]
    for option in setups[0]:
        if any(setup.get(option) != setups[0][option] for setup in setups):
            values = (f"{setup.get(option)} in {name}" for setup, name in zip(setups, names.values(), strict=True))
            said.append(f"The runs differ in {option}: {', '.join(values)}.")
    return said


def _setup(run: Run) -> dict[str, Any]:
    """What moves a score or a price, and shows in no method's name."""
    settings = run.manifest.settings
    return run.manifest.options | {"rounds": settings["rounds"], "tier": settings["tier"] or "standard"}


def awaitable(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """The async form of a function that reads journals."""

    @wraps(function)
    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(function, *args, **kwargs)

    return call


def _names(runs: Sequence[Run]) -> dict[Run, str]:
    short = {run: run.folder.resolve().name for run in runs}
    return short if len(set(short.values())) == len(runs) else {run: str(run.folder) for run in runs}


def _refuse_other_data(one: Run, other: Run) -> None:
    ours, theirs = ({each.task: each.digest for each in run.journal.listings()} for run in (one, other))
    causes = {
        f"only in {one.folder}": [task for task in ours if task not in theirs],
        f"only in {other.folder}": [task for task in theirs if task not in ours],
        "with other examples or answers": [task for task in ours if theirs.get(task, ours[task]) != ours[task]],
    }
    found = [f"tasks {cause}: {some(tasks)}" for cause, tasks in causes.items() if tasks]
    if one.manifest.domain != other.manifest.domain:
        found = [f"one is {one.manifest.domain} and the other {other.manifest.domain}"]
    if found:
        raise UserError(
            f"{one.folder} and {other.folder} ran on different data ({'; '.join(found)}). "
            "Give them one at a time, or add a graph to one of them with `hourglass resume RUN --graph NAME`."
        )


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
