"""Whether a Verilog design, or a Python model, behaves as the reference does."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from hourglass.domains.chip.harness.bench import play
from hourglass.domains.chip.harness.mismatch import Mismatch
from hourglass.domains.chip.harness.ports import Port, listed_ports
from hourglass.domains.chip.harness.testbench import upstream_verdict
from hourglass.domains.chip.harness.trace import Trace, Use, reference_trace
from hourglass.domains.chip.harness.triple import Triple
from hourglass.errors import UserError
from hourglass.sandboxes import Limits, run_python
from hourglass.sandboxes.verilog import SECONDS, SimulationError
from hourglass.state import Score

SECONDS_AFTER_A_HANG = 0.5
"""Upstream's flow gets no longer than this to hang a second time."""


def judge_design(triple: Triple, design: str, use: Use = "scoring", *, upstream: bool = False) -> Score:
    """With `upstream`, ChipBench's own verdict is among the metrics."""
    trace = reference_trace(triple, "verilog", use)
    seconds, ports = trace.seconds, _required_ports(triple, trace)
    try:
        lines = play(design, trace.interface, trace.stimulus, seconds=seconds, ports=ports)
        mismatch = Mismatch.first(trace, lines, by_call=False)
        if mismatch and mismatch.row == 0 and _excused_at_power_up(triple, trace, design, lines):
            mismatch = Mismatch.first(trace, lines, by_call=False, power_up=False)
        score = _score(trace, mismatch)
    except SimulationError as error:
        score, seconds = _failure(str(error)), SECONDS_AFTER_A_HANG if error.timed_out else seconds
    if not upstream:
        return score
    return score.model_copy(update={"metrics": {"upstream": float(upstream_verdict(triple, design, seconds))}})


def _excused_at_power_up(triple: Triple, trace: Trace, design: str, lines: str) -> bool:
    """Before any reset, a right design may take an unknown state for a known one, as `if (state != S4)` does.

    So a value counts only if it stays when unknown conditions go the other way, and the testbench objects too.
    """
    first_row = trace.stimulus.partition("\n")[0] + "\n"
    try:
        other = play(design, trace.interface, first_row, seconds=trace.seconds, unknown_is_true=True)
    except SimulationError:  # a loop or an assertion went the other way too
        other = lines[: trace.interface.line_width]
    certain = "".join(bit if bit == again else "x" for bit, again in zip(lines, other, strict=False))
    mismatch = Mismatch.first(trace, certain + lines[len(certain) :], by_call=False)
    return not mismatch or mismatch.row > 0 or upstream_verdict(triple, design, trace.seconds)


def judge_model(triple: Triple, source: str, use: Use = "scoring") -> Score:
    trace = reference_trace(triple, "python", use)
    outputs = trace.interface.outputs
    try:
        columns = step_model(source, *_calls(triple, use), [port.name for port in outputs], trace.seconds)
    except SimulationError as error:
        return _failure(str(error))
    bits = [as_bits(column, port.width) for column, port in zip(columns, outputs, strict=True)]
    mismatch = Mismatch.first(trace, "".join(map("".join, zip(*bits, strict=True))), by_call=True)
    if mismatch and "x" in bits[place := outputs.index(mismatch.port)][mismatch.row]:
        value = columns[place][mismatch.row]
        return _score(
            trace, mismatch, "no value" if value is None else f"{str(value)[:40]}, which does not fit the port"
        )
    return _score(trace, mismatch)


def check_reference(triple: Triple) -> None:
    """Refuse a problem whose own reference would fail, as one that uses `$random` or `$finish` may."""
    score = judge_design(triple, triple.solution())
    if not all(score.marks):
        raise UserError(
            f"{triple.name}: the reference fails its own bench. {score.reason}\n"
            f"Mend {triple.name}_ref.sv, or choose other problems with --tasks."
        )


def step_model(
    source: str, inputs: Sequence[str], calls: Sequence[Any], outputs: Sequence[str], seconds: float = SECONDS
) -> list[list[Any]]:
    """What one instance of the model returns for each output, call after call."""
    job = {"inputs": inputs, "calls": calls, "outputs": outputs}
    limits = Limits(seconds=seconds, sleep_seconds=seconds)
    (attempt,) = run_python(f"{source}\n\n{_stepper()}", ["_hourglass_step"], [job], limits)
    if attempt.error is not None:
        raise SimulationError(attempt.error)
    columns = attempt.value
    lengths = (
        [len(column) if isinstance(column, list) else -1 for column in columns] if isinstance(columns, list) else []
    )
    if lengths != [len(calls)] * len(outputs):
        raise SimulationError("The model interfered with the code that calls it.")
    return list(columns)


@cache
def _stepper() -> str:
    return Path(__file__).with_name("stepper.py").read_text(encoding="utf-8")


@lru_cache(maxsize=64)
def _calls(triple: Triple, use: Use) -> tuple[list[str], list[list[int]]]:
    """A lone clock is not passed: the call is its edge."""
    trace = reference_trace(triple, "python", use)
    interface = trace.interface
    ports = [port for port in interface.inputs if not port.clock or len(interface.clocks) > 1]
    return [port.name for port in ports], [[interface.value(row, port) for port in ports] for row in trace.rows]


def as_bits(column: list[Any], width: int) -> list[str]:
    """A negative number stands for its two's complement. What does not fit the port is unknown."""
    ones, form, unknown = (1 << width) - 1, f"0{width}b", "x" * width
    lowest = ~(ones >> 1)
    return [format(v & ones, form) if type(v) is int and lowest <= v <= ones else unknown for v in column]


def _required_ports(triple: Triple, trace: Trace) -> list[Port]:
    """A design cannot be blamed for a parameter's default, so with parameters only the listed widths are required."""
    ports = listed_ports(triple.spec) if "parameter" in triple.reference else trace.interface.ports
    stated = {(port.name, port.width) for port in ports}
    return [p if (p.name, p.width) in stated else p.model_copy(update={"width": 0}) for p in trace.interface.ports]


def _score(trace: Trace, mismatch: Mismatch | None, actual: str | None = None) -> Score:
    if mismatch:
        return Score(marks=(False,), reason=mismatch.reason(actual), detail={"waveform": mismatch.waveform()})
    return Score(marks=(True,), reason=f"Equal to the reference at all {trace.stimulus.count(chr(10)):,} samples.")


def _failure(reason: str) -> Score:
    return Score(marks=(False,), reason=reason)
