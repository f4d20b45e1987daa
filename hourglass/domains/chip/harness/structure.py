"""What a reference's text tells: its ports, clocks, resets, constants and races, and where a fault could hide."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from hourglass.domains.chip.harness.ports import CLOCK_NAME, Interface, Port
from hourglass.sandboxes.verilog import SimulationError

DEEP = 3

_SECOND_EDGE = re.compile(r"(\bor\b|,)\s*(pos|neg)edge\s+\w+")
_DIRECTIONS = {"In": "input", "Out": "output", "InOut": "inout"}


def read_structure(reference: str) -> tuple[Interface, list[tuple[int, int]]]:
    """Synchronous resets are left as data: only simulation can tell their polarity."""
    from pyslang import LiteralBase, ast

    drivers: dict[str, str | None] = {}  # a submodule's port or a wire, and the signal that it merely renames
    edges: dict[str | None, int | None] = {}  # a signal whose edge triggers a block, and its level if it resets
    constants: set[tuple[int, int]] = set()  # the value and width of each literal

    def note(node: Any) -> None:
        if isinstance(node, ast.InstanceSymbol):
            for link in node.portConnections:
                if inner := getattr(link.port, "internalSymbol", None):
                    drivers[inner.hierarchicalPath] = _signal(link.expression)
        elif isinstance(node, ast.NetSymbol) and node.initializer:
            drivers[node.hierarchicalPath] = _signal(node.initializer)
        elif isinstance(node, ast.ContinuousAssignSymbol) and (wire := _signal(getattr(node.assignment, "left", None))):
            drivers[wire] = _signal(getattr(node.assignment, "right", None))
        elif isinstance(node, ast.TimedStatement):
            edges.update(_edges(node))
        elif isinstance(node, ast.IntegerLiteral) and not node.value.hasUnknown:
            constants.add((int(node.value.toString(LiteralBase.Decimal, False)), node.value.bitWidth))

    with _elaborated(reference) as (top, _):
        top.visit(note)
        levels = {_source(signal, drivers): level for signal, level in edges.items()}
        ports = [_port(port, levels) for port in top.body.portList]
    return Interface(ports=tuple(_with_clocks(ports))), sorted(constants)


def as_synthesised(reference: str) -> str:
    """With `#0` before each clocked block that assigns by `=`, so that others read its old values, as flip-flops do."""
    from pyslang import ast

    starts: set[int] = set()

    def note(node: Any) -> None:
        if isinstance(node, ast.TimedStatement) and _edges(node):
            inside: list[Any] = []
            node.stmt.visit(inside.append)
            blocking = any(isinstance(part, ast.AssignmentExpression) and not part.isNonBlocking for part in inside)
            if blocking and sources.isFileLoc(start := node.stmt.sourceRange.start):
                starts.add(start.offset)

    with _elaborated(reference) as (top, sources):
        top.visit(note)
    text = reference.encode()
    delayed = b" #0 ".join(text[start:end] for start, end in pairwise([0, *sorted(starts), None])).decode()
    return re.sub(r"\balways_ff\b", "always", delayed) if starts else reference  # `always_ff` allows no delay


def with_a_synchronous_reset(reference: str) -> Iterator[str]:
    """A mutant for each asynchronous reset."""
    return (reference[: cut.start()] + reference[cut.end() :] for cut in _SECOND_EDGE.finditer(reference))


def without_a_deep_assignment(reference: str) -> Iterator[str]:
    """A mutant for each `<=` that lies under `DEEP` conditions or more, the deepest first."""
    from pyslang import ast

    depths: Counter[tuple[int, int]] = Counter()

    def note(node: Any) -> None:
        if isinstance(node, ast.ConditionalStatement | ast.CaseStatement):
            inside: list[Any] = []
            node.visit(inside.append)
            for part in inside:
                if isinstance(part, ast.ExpressionStatement) and getattr(part.expr, "isNonBlocking", False):
                    start, end = part.sourceRange.start, part.sourceRange.end
                    if sources.isFileLoc(start) and sources.isFileLoc(end):
                        depths[start.offset, end.offset] += 1

    with _elaborated(reference) as (top, sources):
        top.visit(note)
    text = reference.encode()
    deep = [span for span, depth in depths.most_common() if depth >= DEEP]
    return ((text[:start] + b";" + text[end:]).decode() for start, end in deep)


@contextmanager
def _elaborated(reference: str) -> Iterator[tuple[Any, Any]]:
    """The top instance and the source manager. Nodes are valid only while their compilation lives."""
    from pyslang import Bag, SourceManager, ast, syntax

    options = ast.CompilationOptions()
    options.topModules = {"RefModule"}
    compilation, sources = ast.Compilation(Bag([options])), SourceManager()
    compilation.addSyntaxTree(syntax.SyntaxTree.fromText(reference, sources))
    if not (tops := compilation.getRoot().topInstances):
        raise SimulationError("The ports of RefModule cannot be read.")
    yield tops[0], sources


def _signal(expression: Any) -> str | None:
    from pyslang import ast

    while isinstance(expression, ast.ConversionExpression):
        expression = expression.operand
    return expression.symbol.hierarchicalPath if isinstance(expression, ast.NamedValueExpression) else None


def _edges(block: Any) -> dict[str | None, int | None]:
    """Of a block's several edges, those that its body also reads are asynchronous resets."""
    from pyslang import ast

    levels = {ast.EdgeKind.PosEdge: 1, ast.EdgeKind.NegEdge: 0}
    events = [e for e in getattr(block.timing, "events", [block.timing]) if getattr(e, "edge", None) in levels]
    read: set[str | None] = set()
    if len({_signal(event.expr) for event in events}) > 1:
        block.stmt.visit(lambda node: read.add(_signal(node)))
    return {_signal(event.expr): levels[event.edge] if _signal(event.expr) in read else None for event in events}


def _source(signal: str | None, drivers: dict[str, str | None]) -> str | None:
    for _ in drivers:  # bounded, since wires may form a loop
        signal = drivers.get(signal or "") or signal
    return signal


def _port(port: Any, levels: dict[str | None, int | None]) -> Port:
    if not getattr(port, "internalSymbol", None) or not port.type.isIntegral:
        raise SimulationError(f"The port `{port.name}` of RefModule must be one bit or one packed vector.")
    direction, path = _DIRECTIONS[port.direction.name], port.internalSymbol.hierarchicalPath
    edge = direction == "input" and port.type.bitWidth == 1 and path in levels
    fields = {"name": port.name, "direction": direction, "width": port.type.bitWidth, "edge": edge}
    return Port.model_validate({**fields, "resets_at": levels[path] if edge else None})


def _with_clocks(ports: list[Port]) -> list[Port]:
    """Beside a clock that is named as one, other signals with edges are strobes, and get random data."""
    bits = [port for port in ports if port.direction == "input" and port.width == 1]
    triggers = [port for port in bits if port.edge and port.resets_at is None]
    named = [port for port in bits if CLOCK_NAME.fullmatch(port.name)]
    named += [port for port in triggers if CLOCK_NAME.search(port.name)]
    clocks = named or triggers
    return [port.model_copy(update={"clock": True, "resets_at": None}) if port in clocks else port for port in ports]
