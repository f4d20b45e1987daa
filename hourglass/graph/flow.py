"""The order in which stages run, and the proof that their reads and writes are sound."""

from collections.abc import Collection
from itertools import permutations

import networkx as nx

from hourglass.errors import UserError
from hourglass.graph.stage import Stage

START, CHECK, AGAIN = "__start__", "check", "__again__"
GIVEN = {"task": START, "queries": START, "round": START, "feedback": CHECK}
"""The fields that no stage writes, and where each appears."""


class Flow:
    """The loop, unrolled once so that it has no cycle: START, the draft, CHECK, the revision, AGAIN."""

    def __init__(self) -> None:
        self.order: nx.DiGraph[str] = nx.DiGraph()
        self.order.add_nodes_from([START, CHECK])
        self.stages: dict[str, Stage] = {}

    def add(self, stage: Stage, before: list[str], *, in_loop: bool) -> str:
        reused = in_loop and stage.name in self.stages and not self.in_loop(stage.name)
        node = f"{stage.name} again" if reused else stage.name
        if node in self.order or not stage.name.replace("-", "_").isidentifier() or stage.name.startswith("_"):
            raise UserError(f"Stage {stage.name!r} needs another name: one word, used once, and not {CHECK!r}.")
        self.stages[node] = stage
        self.join(before, node)
        return node

    def join(self, before: list[str], node: str) -> None:
        self.order.add_edges_from((earlier, node) for earlier in before)

    def precedes(self, earlier: str, later: str) -> bool:
        return earlier != later and nx.has_path(self.order, earlier, later)

    def in_loop(self, node: str) -> bool:
        return self.precedes(CHECK, node)

    def readers(self, field: str) -> list[str]:
        return [node for node, stage in self.stages.items() if field in stage.reads]

    def writers(self, field: str) -> list[str]:
        return [node for node, stage in self.stages.items() if field in stage.writes]


def prove(flow: Flow, transient: Collection[str]) -> None:
    """Raise a UserError that names the stage and the field, unless the flow is sound."""
    _reads_follow_writes(flow)
    _branches_are_independent(flow)
    for field in transient:
        _is_read_once(flow, field)
    _ends_in_a_prediction(flow, transient)


def _reads_follow_writes(flow: Flow) -> None:
    for node, stage in flow.stages.items():
        if given := [field for field in stage.writes if field in GIVEN or field == "context"]:
            raise UserError(f"Stage {stage.name!r} writes {given[0]!r}, which only Hourglass may write.")
        for field in stage.reads:
            writers = [GIVEN[field]] if field in GIVEN else flow.writers(field)
            if not any(flow.precedes(writer, node) for writer in writers):
                raise UserError(f"Stage {stage.name!r} reads {field!r} before any stage has written it.")


def _branches_are_independent(flow: Flow) -> None:
    for (one, writer), (other, rival) in permutations(flow.stages.items(), 2):
        shared = [field for field in writer.writes if field in rival.reads + rival.writes]
        if shared and not flow.precedes(one, other) and not flow.precedes(other, one):
            raise UserError(f"Stage {writer.name!r} writes {shared[0]!r} while {rival.name!r}, beside it, uses it.")


def _is_read_once(flow: Flow, field: str) -> None:
    """Each reader must get a value that was written for it alone, in the same pass."""
    if not (writers := flow.writers(field)):
        raise UserError(f"The transient field {field!r} is written by no stage.")
    first_reader: dict[str, str] = {}
    for reader in flow.readers(field):
        writer = [node for node in writers if flow.precedes(node, reader)][-1]
        name = flow.stages[reader].name
        if first_reader.setdefault(writer, reader) != reader:
            first = flow.stages[first_reader[writer]].name
            raise UserError(f"Stage {name!r} reads the transient field {field!r}, which is erased after {first!r}.")
        if flow.in_loop(reader) and not flow.in_loop(writer):
            raise UserError(
                f"Stage {name!r} reads the transient field {field!r} in every round, but it is written once."
            )


def _ends_in_a_prediction(flow: Flow, transient: Collection[str]) -> None:
    in_loop = {flow.in_loop(node) for node in flow.writers("artifact")}
    if kept := [field for field in ("artifact", "answer") if field in transient]:
        raise UserError(f"The field {kept[0]!r} is the graph's result, and cannot be transient.")
    if AGAIN in flow.order and in_loop != {False, True}:
        raise UserError("A graph that revises must write 'artifact' both in its draft and in its revision.")
    if in_loop and (answering := flow.writers("answer")) and not flow.readers("answer"):
        raise UserError(
            f"Stage {flow.stages[answering[0]].name!r} writes 'answer', which would be ignored, "
            "since a graph that writes 'artifact' is scored by that. Give one of them another name."
        )
    if not in_loop and not flow.writers("answer"):
        raise UserError("No stage writes 'artifact' or 'answer', so the graph predicts nothing.")
