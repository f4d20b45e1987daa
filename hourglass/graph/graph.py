"""A graph: stages that draft an artifact, and stages that revise it until the domain's check passes."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeAlias

from hourglass.errors import UserError, unknown
from hourglass.graph.code import source
from hourglass.graph.flow import AGAIN, CHECK, START, Flow, prove
from hourglass.graph.stage import Stage, names

Steps: TypeAlias = "Sequence[Stage | Parallel]"


@dataclass(frozen=True, init=False)
class Parallel:
    """Branches side by side, each a stage or a sequence. The next stage waits for all of them."""

    branches: tuple[Steps, ...]

    def __init__(self, *branches: "Stage | Steps") -> None:
        object.__setattr__(self, "branches", tuple(_steps(branch) for branch in branches))
        if not (self.branches and all(self.branches)):
            raise UserError("Parallel needs branches, and each branch a stage.")


@dataclass(frozen=True)
class Graph:
    """Immutable data. Building one proves its flow, so a graph that exists cannot misread a field."""

    draft: Steps
    revise: Steps = ()
    transient: Collection[str] = ()
    """Fields that one stage reads and that are then erased."""
    flow: Flow = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "draft", _steps(self.draft))
        object.__setattr__(self, "revise", _steps(self.revise))
        object.__setattr__(self, "transient", names(self.transient))
        flow = Flow()
        for steps, first, last in ((self.draft, START, CHECK), (self.revise, CHECK, AGAIN)):
            if steps:
                flow.join(_wire(flow, steps, [first], in_loop=first == CHECK), last)
        prove(flow, self.transient)
        object.__setattr__(self, "flow", flow)

    @property
    def stages(self) -> tuple[Stage, ...]:
        return tuple(self.flow.stages.values())

    @property
    def roles(self) -> set[str]:
        return {stage.model for stage in self.stages if stage.calls_model or not stage.run}

    def edit(self, *stages: str, without: Iterable[str] = (), **changes: Any) -> "Graph":
        """A copy in which the named stages, or all, have `changes` and neither read nor write `without`."""
        known = [stage.name for stage in self.stages]
        used = {field for stage in self.stages for field in stage.reads + stage.writes}
        without = names(without)
        for kind, given, choices in (
            ("stage", stages, known),
            ("field", without, sorted(used)),
            ("attribute of a stage", changes, [attribute.name for attribute in fields(Stage)]),
        ):
            if wrong := [name for name in given if name not in choices]:
                raise unknown(kind, wrong[0], choices)

        def change(stage: Stage) -> Stage:
            if stages and stage.name not in stages:
                return stage
            reads = tuple(name for name in stage.reads if name not in without)
            writes = tuple(name for name in stage.writes if name not in without)
            return replace(stage, **{"reads": reads, "writes": writes, **changes})

        written = {field for stage in self.stages for field in change(stage).writes}
        transient = [name for name in self.transient if name in written]
        return Graph(tuple(_map(change, self.draft)), tuple(_map(change, self.revise)), transient)

    def after(self, first: Stage, *, shared: bool = True) -> "Graph":
        """A copy that begins with `first`. If `shared`, every model stage that reads the task reads its fields too."""

        def change(stage: Stage) -> Stage:
            sees = shared and "task" in stage.reads and not stage.run
            return replace(stage, reads=stage.reads + first.writes) if sees else stage

        return Graph((first, *_map(change, self.draft)), tuple(_map(change, self.revise)), self.transient)

    def __str__(self) -> str:
        from hourglass.graph.drawing import draw  # which needs this class

        return draw(self)

    def describe(self) -> dict[str, Any]:
        """Everything that decides what the graph does, as JSON."""
        stages = {
            node: {**vars(stage), "run": stage.run and source(stage.run)} for node, stage in self.flow.stages.items()
        }
        return {"stages": stages, "edges": list(self.flow.order.edges), "transient": sorted(self.transient)}


def _steps(given: Any) -> Steps:
    steps = tuple(given) if isinstance(given, list | tuple) else (given,)
    for step in steps:
        if not isinstance(step, Stage | Parallel):
            raise UserError(
                f"A graph is made of Stage and Parallel, not {step!r:.60}. Decorate a function with @stage."
            )
    return steps


def _map(change: Callable[[Stage], Stage], steps: Steps) -> Iterator["Stage | Parallel"]:
    for step in steps:
        if isinstance(step, Stage):
            yield change(step)
        else:
            yield Parallel(*(tuple(_map(change, branch)) for branch in step.branches))


def _wire(flow: Flow, steps: Steps, before: list[str], *, in_loop: bool) -> list[str]:
    """Add the steps after the nodes `before`, and return the nodes with which they end."""
    for step in steps:
        if isinstance(step, Stage):
            before = [flow.add(step, before, in_loop=in_loop)]
        else:
            before = [end for branch in step.branches for end in _wire(flow, branch, before, in_loop=in_loop)]
    return before
