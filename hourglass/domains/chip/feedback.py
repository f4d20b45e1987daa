"""The default check, which knows the specification alone: its port list, and example vectors derived from it."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from hourglass.domains.chip.harness.bench import encode, play, ports_of
from hourglass.domains.chip.harness.mismatch import literal
from hourglass.domains.chip.harness.ports import CLOCK_NAME, RESET_NAME, Interface, Port, listed_ports, port_faults
from hourglass.domains.chip.harness.stimulus import RESET_CYCLES
from hourglass.domains.chip.harness.trace import call_steps
from hourglass.domains.chip.harness.verdict import as_bits, step_model
from hourglass.graph import InvalidOutput
from hourglass.graph.replies import tagged
from hourglass.sandboxes.verilog import SimulationError
from hourglass.state import Value

MAX_CYCLES = 500
MAX_PORT_BITS = 2**16
MAX_DISAGREEMENTS_SHOWN = 5


def _number(value: Any) -> Any:
    """Also `"0x1f"` and `"8'h1f"`. Any other string, such as `"x"`, gives no value."""
    if not isinstance(value, str):
        return value
    text = re.sub(r"^\d*'s?(.)", lambda base: {"h": "0x", "d": ""}.get(base[1], f"0{base[1]}"), value.strip().lower())
    try:
        return int(text, 10 if text.isdecimal() else 0)
    except ValueError:
        return None


Values = dict[str, Annotated[int | None, BeforeValidator(_number)]]


class Cycle(Value):
    model_config = Value.model_config | {"extra": "ignore"}

    inputs: Values = {}
    outputs: Values = {}


class Vectors(Value):
    model_config = Value.model_config | {"extra": "ignore"}

    clocks: list[str] = []
    cycles: Annotated[list[Cycle], Field(max_length=MAX_CYCLES)] = []


class Findings(Value):
    faults: list[str] = []
    """These are certain."""
    unknown: dict[str, int] = {}
    """Outputs that are X after reset, and the first cycle in which each is."""
    disagreements: list[str] = []
    """With the example vectors, which may themselves be wrong."""
    history: list[str] = []
    """The cycles that lead to the disagreements."""
    fit: float | None = None

    @property
    def passed(self) -> bool:
        return not (self.faults or self.unknown or self.disagreements)


def read_vectors(reply: str) -> dict[str, Any]:
    """Vectors that cannot be read are left out. They are an aid, and not worth a failed sample."""
    try:
        text = tagged(reply, "vectors")
        return Vectors.model_validate_json(text[text.find("{") : text.rfind("}") + 1]).model_dump()
    except (InvalidOutput, ValueError):
        return Vectors().model_dump()


def try_design(design: str, spec: str, given: Any) -> Findings:
    vectors = Vectors.model_validate(given or {})
    try:
        ports = ports_of(design)
        if faults := port_faults(listed_ports(spec), ports):
            return Findings(faults=faults)
        clocks = _clocks(ports, vectors)
        interface = Interface(ports=tuple(port.model_copy(update={"clock": port.name in clocks}) for port in ports))
        if not interface.outputs or sum(port.width for port in ports) > MAX_PORT_BITS:
            return Findings(
                faults=[f"TopModule needs an output, and may have at most {MAX_PORT_BITS:,} bits of ports."]
            )
        calls = _calls(ports, vectors)
        tick = interface.mask(interface.clocks) if len(clocks) == 1 else 0
        rows = [
            interface.row({p.name: call.get(p.name, 0) & p.ones for p in interface.inputs}) | tick for call in calls
        ]
        steps, ends = call_steps(interface, rows)
        lines, width = play(design, interface, encode(steps)), interface.line_width
    except SimulationError as error:
        return Findings(faults=[str(error)])
    sampled = [lines[end * width : (end + 1) * width] for end in ends]
    outputs = {port.name: [line[interface.columns[port.name]] for line in sampled] for port in interface.outputs}
    unknown = {}
    if any(RESET_NAME.fullmatch(port.name) for port in interface.inputs):
        for name, column in outputs.items():
            if cycles := [n for n, bits in enumerate(column, 1) if n > RESET_CYCLES and "x" in bits]:
                unknown[name] = cycles[0]
    return _compare(vectors, outputs).model_copy(update={"unknown": unknown})


def try_model(source: str, spec: str, given: Any) -> Findings:
    vectors = Vectors.model_validate(given or {})
    listed = listed_ports(spec)
    if not (ports := listed or list(_ports_named(vectors))):
        return Findings()
    calls = _calls(ports, vectors)
    wanted = [port for port in ports if port.direction == "output"]
    try:
        columns = step_model(source, list(calls[0]), [list(call.values()) for call in calls], [p.name for p in wanted])
    except SimulationError as error:
        return Findings(faults=[str(error)])
    outputs, faults = {}, []
    for port, column in zip(wanted, columns, strict=True):
        widest = max([64, *(value.bit_length() + 1 for value in column if isinstance(value, int))])
        outputs[port.name] = bits = as_bits(column, port.width or widest)
        if unfit := [value for value, shown in zip(column, bits, strict=True) if "x" in shown and value is not None]:
            faults.append(f"Output `{port.name}` is {str(unfit[0])[:40]}, which is no integer of the port's width.")
        elif listed and vectors.cycles and all(value is None for value in column):
            faults.append(f"eval() never returns the output `{port.name}`.")
    return Findings(faults=faults) if faults else _compare(vectors, outputs)


def _clocks(ports: Sequence[Port], vectors: Vectors) -> list[str]:
    names = [port.name for port in ports if port.direction == "input" and port.width <= 1]
    return [name for name in names if name in vectors.clocks] or [name for name in names if CLOCK_NAME.fullmatch(name)]


def _ports_named(vectors: Vectors) -> Iterator[Port]:
    """For a specification with no list of ports that can be read."""
    for name in dict.fromkeys([*vectors.clocks, *(name for cycle in vectors.cycles for name in cycle.inputs)]):
        yield Port(name=name, direction="input", width=0)
    for name in dict.fromkeys(name for cycle in vectors.cycles for name in cycle.outputs):
        yield Port(name=name, direction="output", width=0)


def _calls(ports: Sequence[Port], vectors: Vectors) -> list[dict[str, int]]:
    """Every input in every cycle, but for a lone clock. Data keeps its value until it is given anew; clocks do not."""
    clocks = _clocks(ports, vectors)
    inputs = [port for port in ports if port.direction != "output" and [port.name] != clocks]
    values, calls = dict.fromkeys((port.name for port in inputs), 0), []
    for cycle in vectors.cycles or [Cycle()]:
        for port in inputs:
            if (value := cycle.inputs.get(port.name, 0 if port.name in clocks else None)) is not None:
                values[port.name] = value & port.ones if port.width else value
        calls.append(dict(values))
    return calls


def _compare(vectors: Vectors, outputs: dict[str, list[str]]) -> Findings:
    checks = [
        (number, name, value, outputs[name][number - 1])
        for number, cycle in enumerate(vectors.cycles, 1)
        for name, value in cycle.outputs.items()
        if value is not None and name in outputs
    ]
    wrong = [(n, name, value, got) for n, name, value, got in checks if as_bits([value], len(got)) != [got]]
    shown = wrong[:MAX_DISAGREEMENTS_SHOWN]
    return Findings(
        disagreements=[
            f"Cycle {number}: `{name}` should be {value}, and is {int(got, 2) if got.isdecimal() else literal(got)}."
            for number, name, value, got in shown
        ],
        history=[cycle.model_dump_json() for cycle in vectors.cycles[: shown[-1][0] if shown else 0]],
        fit=1 - len(wrong) / len(checks) if checks else None,
    )
