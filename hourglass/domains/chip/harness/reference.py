"""Studies a reference, and chooses the stimulus on which candidates are compared with it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from random import Random
from typing import TYPE_CHECKING, Self

from hourglass.domains.chip.harness.bench import encode, play
from hourglass.domains.chip.harness.ports import RESET_NAME, Interface, Port
from hourglass.domains.chip.harness.stimulus import Stimulus, race_free
from hourglass.domains.chip.harness.structure import read_structure
from hourglass.domains.chip.harness.testbench import TRUSTED_SECONDS, record_stimulus
from hourglass.domains.chip.harness.triple import Triple
from hourglass.sandboxes.verilog import SimulationError, simulation

if TYPE_CHECKING:
    from numpy import uint8
    from numpy.typing import NDArray

EPISODES = ((200, 0),) * 2 + ((80, 0),) * 3 + ((40, 0),) * 6 + ((40, 0.1),) * 6 + ((20, 0.4),) * 2
"""The length in cycles, and the rate of resets, of each random episode."""
LONG_RUN = (200,) * 21
EXHAUSTIVE_BITS = 12
GLITCH_ROWS = 1500


@dataclass(frozen=True)
class Reference:
    source: str
    interface: Interface
    stimulus: Stimulus

    @classmethod
    def study(cls, triple: Triple, seed: int) -> Self:
        source = triple.whole_reference()
        with simulation() as run:  # Icarus's messages come first, since it is Icarus that must run the reference
            run.add({"reference.sv": source})
            run.compile("RefModule", "reference.sv")
        interface, constants = read_structure(source)
        if not interface.outputs or not all(port.width for port in interface.ports):
            raise SimulationError("RefModule needs an output, and each of its ports must be a bit or a packed vector.")
        for port in interface.data:
            if port.width == 1 and port.direction == "input" and RESET_NAME.fullmatch(port.name):
                interface = cls(source, interface, Stimulus(interface, Random(0)))._with_reset(port)
        recorded = [] if triple.miswired else record_stimulus(triple, interface)
        return cls(source, interface, Stimulus(interface, Random(seed), recorded, constants))

    def respond(self, rows: Sequence[int]) -> "NDArray[uint8]":
        """A line of the characters 0, 1, x and z for each row."""
        import numpy as np

        lines = play(self.source, self.interface, encode(rows), module="RefModule", seconds=TRUSTED_SECONDS)
        return np.frombuffer(lines.encode(), np.uint8).reshape(len(rows), -1)

    def steps(self, rows: Iterable[int], apart: Random | None = None) -> list[int]:
        """`rows` after a reset, without races."""
        first, *reset = self.stimulus.reset()
        return [first, *race_free(self.interface, [*reset, *rows], first, apart)]

    def random_episodes(self) -> list[list[int]]:
        """Each starts from reset."""
        episodes = [self.steps(self.stimulus.episode(cycles, rate)) for cycles, rate in EPISODES]
        return [*episodes, self._long_run()]

    def is_small(self) -> bool:
        return not self.interface.clocks and self.interface.row_width <= EXHAUSTIVE_BITS

    def glitches(self, episodes: Sequence[list[int]]) -> list[list[int]]:
        """For each output bit, the shortest way found to move it from its reset value, and then a reset pulse.

        A random pulse would seldom meet a flag that is up for one cycle in hundreds.
        """
        if not self.interface.resets or not self.interface.clocks:
            return []
        settled, shortest = len(self.steps([])) - 1, dict[int, tuple[int, int]]()
        joined = [self.stimulus.reset()[0]]
        starts = []
        for episode in episodes:
            joined += race_free(self.interface, episode[:1], joined[-1])
            starts.append(len(joined) - 1)
            joined += episode[1:]
        lines = self.respond(joined)
        for number, (start, episode) in enumerate(zip(starts, episodes, strict=True)):
            for bit, moment in _first_moves(lines[start + settled : start + len(episode)]).items():
                way = (settled + moment + 1, number)
                shortest[bit] = min(shortest.get(bit, way), way)
        ways = sorted(set(shortest.values()))
        affordable = [
            way for way, total in zip(ways, accumulate(n for n, _ in ways), strict=True) if total < GLITCH_ROWS
        ]
        return [episodes[e][:length] + self.stimulus.glitch(episodes[e][length - 1]) for length, e in affordable]

    def minds_order(self, rows: Sequence[int]) -> bool:
        """Whether it matters which of two inputs changes first, as it does to a latch."""
        together = self.steps(rows)
        shuffle = Random(0)
        pieces = [race_free(self.interface, [row], previous, shuffle) for previous, row in pairwise(together)]
        ends = list(accumulate(map(len, pieces), initial=0))
        apart = [together[0], *(row for piece in pieces for row in piece)]
        return len(apart) > len(together) and bool((self.respond(together) != self.respond(apart)[ends]).any())

    def _long_run(self) -> list[int]:
        """With no reset, for twice as long as the slowest output bit takes to move. A slow counter needs that."""
        rows = [self.stimulus.idle]
        for cycles in LONG_RUN:
            rows += self.stimulus.episode(cycles, start=rows[-1])
        steps, settled = self.steps(rows), len(self.steps([])) - 1
        return steps[: settled + 1 + 2 * max(_first_moves(self.respond(steps)[settled:]).values(), default=0)]

    def _with_reset(self, port: Port) -> Interface:
        """A synchronous reset is active at the level at which the outputs move less. Its name may mislead."""
        bit = self.interface.mask([port])
        rows = [row & ~bit for _ in range(8) for row in self.stimulus.episode(30)]
        clocks = self.interface.mask(self.interface.clocks)
        warm_up = [rows[0] & ~clocks | level for level in (bit, bit | clocks, bit, 0, clocks, 0)]
        moves = []
        for level in (0, bit):
            steps = self.steps([*warm_up, *(row | level for row in rows)])
            lines = self.respond(steps)[len(steps) // 8 :]
            moves.append(int((lines[1:] != lines[:-1]).sum()))
        active = int(moves[1] < moves[0] if moves[0] != moves[1] else port.name.lower()[-1] not in "nb")
        reset = port.model_copy(update={"resets_at": active})
        return Interface(ports=tuple(reset if other == port else other for other in self.interface.ports))


def _first_moves(lines: "NDArray[uint8]") -> dict[int, int]:
    """For each bit that comes to differ from the first line with a known value, the first line in which it does."""
    moved = (lines != lines[0]) & (lines <= ord("1"))
    return {bit: int(moment) for bit, moment in enumerate(moved.argmax(axis=0)) if moment}
