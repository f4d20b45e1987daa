"""A module's ports, and where each lies in a row: the one integer that holds every input at one moment."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Literal

from hourglass.state import Value

CLOCK_NAME = re.compile(r"(\w+_)?[a-z]?(clk|clock)(_?(i|in|\d+))?|(clk|clock)_(fast|slow|[a-d])", re.IGNORECASE)
RESET_NAME = re.compile(r"(\w+_)?[a-z]?(rst|reset)(_?[nb])?(_?i)?", re.IGNORECASE)

_LISTED_PORT = re.compile(
    r"^[ \t]*[-*][ \t]*(?P<direction>input|output|inout)[ \t]+(?:(?:reg|wire|logic|signed)[ \t]+)*"
    r"(?:\[(?P<high>\d+):(?P<low>\d+)\][ \t]*)?(?P<name>\w+),?[ \t]*(?:\([ \t]*(?P<bits>\w+)[ \t]+bits?\))?[ \t,\r]*$",
    re.MULTILINE,
)


class Port(Value):
    name: str
    direction: Literal["input", "output", "inout"]
    width: int
    """Zero when a specification leaves it open."""
    clock: bool = False
    edge: bool = False
    """Its edges trigger logic, as those of an asynchronous reset do."""
    resets_at: int | None = None
    """The active level of a reset."""

    @property
    def ones(self) -> int:
        return (1 << self.width) - 1


class Interface(Value):
    ports: tuple[Port, ...]

    @cached_property
    def inputs(self) -> list[Port]:
        return [port for port in self.ports if port.direction != "output"]

    @cached_property
    def outputs(self) -> list[Port]:
        return [port for port in self.ports if port.direction != "input"]

    @cached_property
    def clocks(self) -> list[Port]:
        return [port for port in self.inputs if port.clock]

    @cached_property
    def resets(self) -> list[Port]:
        return [port for port in self.inputs if port.resets_at is not None]

    @cached_property
    def data(self) -> list[Port]:
        return [port for port in self.inputs if not port.clock and port.resets_at is None]

    @cached_property
    def offsets(self) -> dict[str, int]:
        """The lowest bit of each input. Above an `inout` lies one more bit, which is set when the bench lets go."""
        offsets, taken = {}, 0
        for port in self.inputs:
            offsets[port.name] = taken
            taken += port.width + (port.direction == "inout")
        return offsets

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each output lies in a line of sampled bits."""
        columns, taken = {}, 0
        for port in self.outputs:
            columns[port.name] = slice(taken, taken := taken + port.width)
        return columns

    @property
    def row_width(self) -> int:
        return max(1, self.mask(self.inputs).bit_length())

    @property
    def line_width(self) -> int:
        return sum(port.width for port in self.outputs)

    def mask(self, ports: Iterable[Port]) -> int:
        return self.row({port.name: port.ones | self.released(port) for port in ports})

    def row(self, values: Mapping[str, int]) -> int:
        return sum(value << self.offsets[name] for name, value in values.items())

    def value(self, row: int, port: Port) -> int:
        return row >> self.offsets[port.name] & (port.ones | self.released(port))

    @staticmethod
    def released(port: Port) -> int:
        """The value that stands for high impedance."""
        return (port.direction == "inout") << port.width


def listed_ports(spec: str) -> list[Port]:
    """The ports of a specification that lists them as ` - input name (8 bits)` or ` - output [7:0] name`."""

    def width(found: re.Match[str]) -> int:
        if found["high"]:
            return abs(int(found["high"]) - int(found["low"])) + 1
        bits = found["bits"] or "1"
        return int(bits) if bits.isdecimal() else 0

    ports = [
        Port.model_validate({"name": found["name"], "direction": found["direction"], "width": width(found)})
        for found in _LISTED_PORT.finditer(spec)
    ]
    return ports if any(port.direction != "input" for port in ports) else []  # a list with no output has a slip


def port_faults(wanted: Iterable[Port], found: Iterable[Port]) -> list[str]:
    by_name = {port.name: port for port in found}
    faults = []
    for port in wanted:
        if not (actual := by_name.get(port.name)):
            faults.append(f"TopModule has no port `{port.name}`.")
        elif actual.direction != port.direction:
            faults.append(f"Port `{port.name}` is an {actual.direction}, and should be an {port.direction}.")
        elif port.width not in (0, actual.width):
            faults.append(f"Port `{port.name}` has width {actual.width}, and should have width {port.width}.")
    return faults
