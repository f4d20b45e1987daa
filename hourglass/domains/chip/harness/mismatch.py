"""Finds the first output that differs from a trace, and shows it in words and as a waveform."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

from hourglass.domains.chip.harness.ports import Port
from hourglass.domains.chip.harness.trace import ANY, Trace

ROWS_BEFORE, ROWS_AFTER = 15, 4


@dataclass(frozen=True)
class Mismatch:
    trace: Trace
    expected: str
    """One of the trace's readings."""
    lines: str
    """The candidate's output bits."""
    row: int
    port: Port
    by_call: bool
    """Whether each row is a whole cycle."""

    @classmethod
    def first(cls, trace: Trace, lines: str, *, by_call: bool, power_up: bool = True) -> Self | None:
        """Against the reading that `lines` follow longest. Without `power_up`, the first row is not compared."""
        import numpy as np

        interface, width = trace.interface, trace.interface.line_width
        actual, found = np.frombuffer(lines.encode(), np.uint8), []
        for reading in trace.readings:
            expected = np.frombuffer(reading.encode(), np.uint8)
            differs = (expected != actual) & (expected != ord(ANY))
            if interface.resets and not by_call:  # at power-up, an output may always be unknown
                differs[:width] &= power_up & (actual[:width] <= ord("1"))
            if not differs.any():
                return None
            row, column = divmod(int(differs.argmax()), width)
            port = next(port for port in interface.outputs if column < interface.columns[port.name].stop)
            found.append(cls(trace, reading, lines, row, port, by_call))
        return max(found, key=lambda mismatch: mismatch.row)

    def reason(self, actual: str | None = None) -> str:
        """`actual` stands in for a value that bits cannot show."""
        stimulus = "the testbench's" if self.row < self.trace.random_from else "random"
        got, expected = (self._bits(lines, self.row, self.port) for lines in (self.lines, self.expected))
        return (
            f"`{self.port.name}` differs at cycle {self._cycles[self.row]} ({stimulus} stimulus{self._occasion()}): "
            f"expected {literal(expected)}, got {actual or literal(got)}."
        )

    def waveform(self) -> dict[str, Any]:
        interface = self.trace.interface
        window = range(max(0, self.row - ROWS_BEFORE), min(len(self.trace.rows), self.row + ROWS_AFTER + 1))
        signals: list[dict[str, Any]] = []
        for port in interface.ports:
            signal: dict[str, Any] = {"name": port.name, "width": port.width}
            if port.direction == "input":
                signal["values"] = [f"{interface.value(self.trace.rows[row], port):x}" for row in window]
            else:
                pairs = [(self._bits(self.lines, r, port), self._bits(self.expected, r, port)) for r in window]
                signal["values"] = [_short(got) for got, _ in pairs]
                signal["expected"] = [_short(expected) for _, expected in pairs]
                signal["differs"] = [any(e not in (ANY, g) for g, e in zip(*pair, strict=True)) for pair in pairs]
            signals.append(signal)
        return {"mismatch": self.row - window.start, "cycles": [self._cycles[r] for r in window], "signals": signals}

    def _bits(self, lines: str, row: int, port: Port) -> str:
        width = self.trace.interface.line_width
        return lines[row * width : (row + 1) * width][self.trace.interface.columns[port.name]]

    @cached_property
    def _cycles(self) -> list[int]:
        """Rising edges so far, of any clock. With no clock, rows."""
        clocks = 0 if self.by_call else self.trace.interface.mask(self.trace.interface.clocks)
        rows = [0, *self.trace.rows[: self.row + ROWS_AFTER + 1]]
        rises = [int(not clocks or bool(row & ~before & clocks)) for before, row in pairwise(rows)]
        return list(accumulate(rises))

    def _occasion(self) -> str:
        interface, rows = self.trace.interface, self.trace.rows
        if self.by_call or not interface.clocks:
            return ""
        if not self.row:
            return ", at power-up"
        for port in (*interface.clocks, *interface.resets):
            if (level := interface.value(rows[self.row], port)) != interface.value(rows[self.row - 1], port):
                between = "" if port.clock else " between clock edges"
                return f", after `{port.name}` {'rose' if level else 'fell'}{between}"
        return ", after an input changed between clock edges"


def literal(bits: str) -> str:
    """As Verilog writes it, with `?` for a bit that may be anything."""
    if len(bits) > 4 and bits.isdecimal():
        return f"{len(bits)}'h{int(bits, 2):x}"
    return f"{len(bits)}'b{bits[0] if len(bits) > 4 and len(set(bits)) == 1 else bits}".replace(ANY, "?")


def _short(bits: str) -> str:
    if bits.isdecimal():
        return f"{int(bits, 2):x}"
    return bits[0] if len(set(bits)) == 1 else f"b{bits}"
