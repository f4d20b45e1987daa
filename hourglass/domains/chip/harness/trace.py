"""What a reference answers to its stimulus. It is simulated once, and kept in memory and in the cache folder."""

import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from hashlib import sha256
from itertools import chain, pairwise
from pathlib import Path
from random import Random
from time import monotonic
from typing import TYPE_CHECKING, Literal

from hourglass.domains.chip.harness.bench import encode
from hourglass.domains.chip.harness.ports import Interface
from hourglass.domains.chip.harness.reference import Reference
from hourglass.domains.chip.harness.stimulus import race_free
from hourglass.domains.chip.harness.structure import with_a_synchronous_reset, without_a_deep_assignment
from hourglass.domains.chip.harness.triple import Triple
from hourglass.errors import UserError
from hourglass.files import cache_folder
from hourglass.sandboxes.verilog import SECONDS, SimulationError
from hourglass.state import Value

if TYPE_CHECKING:
    from numpy import uint8
    from numpy.typing import NDArray

Language = Literal["verilog", "python"]
Use = Literal["scoring", "feedback"]
ANY = "-"
SLOWER = 5
"""How many times slower than a heavy reference a candidate may be."""

_SPEAKS_OF_Z = re.compile(r"high.?(impedance|z\b)|\bhi.?z\b|(tri|three).?stat|'[bh]?z|\bfloats?\b", re.IGNORECASE)


class Trace(Value):
    interface: Interface
    stimulus: str
    """Encoded rows: one for each step of a design, or for each call of a model."""
    readings: tuple[str, ...]
    """A line of output bits for each row, with `ANY` for those that are not compared. A reference whose blocks race
    each other has two readings, and a candidate must equal one of them throughout."""
    random_from: int
    """The rows before this one are the testbench's."""
    seconds: float

    @cached_property
    def rows(self) -> list[int]:
        return [int(row, 16) for row in self.stimulus.split()]


@lru_cache(maxsize=256)
def reference_trace(triple: Triple, language: Language, use: Use = "scoring") -> Trace:
    key = sha256(f"{_harness_version()} {language} {use} {triple.model_dump_json()}".encode()).hexdigest()
    path = cache_folder() / "traces" / key
    with suppress(OSError, ValueError, zlib.error):  # zlib's checksum exposes a file that is still being written
        return Trace.model_validate_json(zlib.decompress(path.read_bytes()))
    try:
        trace = _simulate(triple, language, use)
    except SimulationError as error:
        raise UserError(
            f"{triple.name}: the reference does not run under its testbench. {error}\n"
            "Mend or remove its files, or choose other problems with --tasks."
        ) from None
    with suppress(OSError):  # a read-only cache costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(zlib.compress(trace.model_dump_json().encode(), 1))
    return trace


@cache
def _harness_version() -> str:
    return sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))).hexdigest()


def _simulate(triple: Triple, language: Language, use: Use) -> Trace:
    reference = Reference.study(triple, seed=int(use == "feedback"))
    interface = reference.interface
    recorded = reference.steps(reference.stimulus.recorded if use == "scoring" else [])
    episodes = reference.random_episodes()
    if reference.is_small() and use == "scoring":
        episodes = [reference.stimulus.exhaustive(), *episodes[:3]]
    if language == "verilog":
        episodes += reference.pulses([recorded, *episodes])
        if interface.resets:
            episodes += reference.witnesses(episodes, with_a_synchronous_reset(reference.source))
    episodes += reference.witnesses(episodes, without_a_deep_assignment(reference.source))
    parts = [reference.steps([]), recorded, [*recorded, *chain(*episodes)]]
    reset, testbench, rows = _as_steps(reference, parts) if language == "verilog" else _as_calls(interface, parts)
    steps, ends = (rows, range(len(rows))) if language == "verilog" else call_steps(interface, rows)

    readings, settled = reference.readings(), max(0, len(reset) - 1)
    started = monotonic()
    responses = [reading.respond(steps)[ends] for reading in readings]
    seconds = max(SECONDS, SLOWER * (monotonic() - started) / len(readings))
    expected = dict.fromkeys(_expected(lines, interface, settled, language, triple.spec) for lines in responses)
    return Trace(
        interface=interface, stimulus=encode(rows), readings=(*expected,), random_from=len(testbench), seconds=seconds
    )


def _expected(lines: "NDArray[uint8]", interface: Interface, settled: int, language: Language, spec: str) -> str:
    """`lines`, with `ANY` for what is left open. `settled` is the last row of the first reset."""
    # Until the first reset has been held, any state is right. Only an output that starts as reset leaves it is checked.
    lines[0, (lines[0] != lines[settled]) | bool(settled and language == "python")] = ord(ANY)
    lines[1:settled] = ord(ANY)
    lines[lines == ord("x")] = ord(ANY)
    for port in interface.outputs:
        bits = lines[:, interface.columns[port.name]]
        if language == "python" and port.direction == "inout":
            bits[:] = ord(ANY)
        if language == "python" or port.direction == "inout" or not _SPEAKS_OF_Z.search(spec):
            bits[bits == ord("z")] = ord(ANY)
    if (lines == ord(ANY)).all():
        raise SimulationError("Its outputs are never known, so any design would pass.")
    return lines.tobytes().decode()


def _as_steps(reference: Reference, parts: list[list[int]]) -> list[list[int]]:
    """Each part from power-up. Inputs that change together would race in a latch, so there they change one by one."""
    latches, idle = reference.minds_order(parts[-1]), reference.stimulus.idle
    return [[idle, *race_free(reference.interface, part, idle, Random(0) if latches else None)] for part in parts]


def _as_calls(interface: Interface, parts: list[list[int]]) -> list[list[int]]:
    return [_spaced(interface, _calls(interface, part)) for part in parts]


def _calls(interface: Interface, steps: Sequence[int]) -> list[int]:
    """The inputs that each rising edge meets, with only that clock set. With no clock, every row is a call."""
    clocks = interface.mask(interface.clocks)
    driven = ~interface.row({port.name: interface.released(port) for port in interface.inputs})
    if not clocks:
        return [row & driven for row in steps]
    return [before & driven & ~clocks | rise for before, row in pairwise(steps) if (rise := row & ~before & clocks)]


def _spaced(interface: Interface, calls: list[int]) -> list[int]:
    """Among several clocks, none is high in two calls running, so a model may look for levels or for edges."""
    if len(interface.clocks) < 2:
        return calls
    clocks, spaced = interface.mask(interface.clocks), calls[:1]
    for before, call in pairwise(calls):
        spaced += [call & ~clocks, call] if before & call & clocks else [call]
    return spaced


def call_steps(interface: Interface, calls: Sequence[int]) -> tuple[list[int], list[int]]:
    """The steps for calls of a model (clocks fall, inputs change, a clock rises), and the step that ends each."""
    clocks = interface.mask(interface.clocks)
    steps, ends = [calls[0] & ~clocks], []
    for call in calls:
        steps += race_free(interface, [call & ~clocks, call], steps[-1])
        ends.append(len(steps) - 1)
    return steps, ends
