"""Studies a reference, and chooses the stimulus on which candidates are compared with it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, islice, pairwise
from random import Random
from typing import TYPE_CHECKING, Self

from hourglass.domains.chip.harness.bench import encode, play
from hourglass.domains.chip.harness.ports import RESET_NAME, Interface, Port
from hourglass.domains.chip.harness.stimulus import Stimulus, race_free
from hourglass.domains.chip.harness.structure import as_synthesised, read_structure
from hourglass.domains.chip.harness.testbench import TRUSTED_SECONDS, record_stimulus
from hourglass.domains.chip.harness.triple import Triple
from hourglass.sandboxes.verilog import SimulationError, simulation

if TYPE_CHECKING:
    from numpy import uint8
    from numpy.typing import NDArray

EPISODES = [(200, 0, 30), (100, 0, 50), *[(50, 0, 20)] * 3, *[(20, 0, 20)] * 7, *[(40, 0.1, 0)] * 3, (20, 0.4, 0)]
"""For each random episode: its cycles, their rate of resets, and further cycles after a reset pulse."""
UNCLOCKED_EPISODES = [(50, 0, 0)] * 60
"""With no clock, a cycle is one row rather than three."""
LONG_RUN = (200,) * 21
EXHAUSTIVE_BITS = 12
OPENINGS, AUDITIONS, ENOUGH_MOVES, MAX_CHOSEN = 24, 120, 5, 16
MAX_MUTANTS, AFTERMATH = 32, 12
PULSE_LEADS, PULSE_ROWS = (0, 5, 2, 10, 8, 13, 16, 19), 1200


@dataclass(frozen=True)
class Reference:
    source: str
    interface: Interface
    stimulus: Stimulus

    @classmethod
    def study(cls, triple: Triple, seed: int) -> Self:
        source = triple.whole_reference()
        with simulation() as run:  # Icarus's messages come first, since it is Icarus that must run the reference
            run.compile("RefModule", {"reference.sv": source})
        interface, constants = read_structure(source)
        if not interface.outputs:
            raise SimulationError("RefModule needs an output.")
        for port in interface.data:
            if port.width == 1 and port.direction == "input" and RESET_NAME.fullmatch(port.name):
                interface = cls(source, interface, Stimulus(interface, Random(0)))._with_reset(port)
        recorded = [] if triple.miswired else record_stimulus(triple, interface)
        return cls(source, interface, Stimulus(interface, Random(seed), recorded, constants))

    @cached_property
    def settled(self) -> int:
        """The last step of a reset."""
        return len(self.steps([])) - 1

    def readings(self) -> list[Self]:
        """If its blocks may race each other, as it is synthesised and as Icarus happens to run it."""
        return [replace(self, source=source) for source in dict.fromkeys([as_synthesised(self.source), self.source])]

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
        kinds = EPISODES if self.interface.clocks or self.is_small() else EPISODES + UNCLOCKED_EPISODES
        episodes = [self._episode(*kind) for kind in kinds]
        moves = Counter(bit for lines in self._respond_to_each(episodes) for bit in _first_moves(lines))
        if self.interface.clocks and self.interface.data:
            if min(moves[bit] for bit in range(self.interface.line_width)) < ENOUGH_MOVES:
                episodes += self._auditioned(60, AUDITIONS, moves)
            if self.interface.resets:  # some states are met only just after a reset
                episodes += [self._episode(6) for _ in range(OPENINGS)] + self._auditioned(10, 3 * AUDITIONS, Counter())
        return [*episodes, self._long_run(moves)]

    def is_small(self) -> bool:
        return not self.interface.clocks and self.interface.row_width <= EXHAUSTIVE_BITS

    def pulses(self, episodes: Sequence[list[int]]) -> list[list[int]]:
        """The shortest ways to move each output bit after reset, with a reset pulse just before or after the move.

        A random pulse would seldom meet a flag that is up for one cycle in hundreds, or the run-up to it.
        """
        if not any(port.edge for port in self.interface.resets):
            return []
        shortest: dict[int, tuple[int, int]] = {}
        for number, lines in enumerate(self._respond_to_each(episodes)):
            for bit, moment in _first_moves(lines).items():
                shortest[bit] = min(shortest.get(bit, (moment, number)), (moment, number))
        pulsed: list[list[int]] = []
        for early in PULSE_LEADS:
            for moment, number in sorted(set(shortest.values())):
                episode, end = episodes[number], self.settled + moment + 1
                if early < moment and sum(map(len, pulsed)) + end < PULSE_ROWS:
                    cut = end - early
                    pulsed.append(
                        [*episode[:cut], *self.stimulus.pulse(episode[cut - 1]), *episode[cut : end + AFTERMATH]]
                    )
        return pulsed

    def witnesses(self, episodes: Sequence[list[int]], faulty: Iterable[str]) -> list[list[int]]:
        """For each of the `faulty` sources that `episodes` would not notice, look for an episode that would."""
        mutants = [replace(self, source=source) for source in islice(faulty, MAX_MUTANTS)]
        if not (unnoticed := [mutant for mutant, shown in self._exposures(mutants, episodes) if not shown]):
            return []
        effort = 8 if len(self.interface.clocks) > 1 else 2  # what must cross between clocks gets anywhere slowly
        lengths = [self.stimulus.random.randint(10, 25 * effort) for _ in range(AUDITIONS * effort)]
        more = [self._episode(cycles, then=20) for cycles in lengths]
        needed: dict[int, int] = {}
        for _, shown in self._exposures(unnoticed, more):
            if shown:
                number = min(shown)  # a later one may only show what an earlier left in a memory
                needed[number] = max(shown[number], needed.get(number, 0))
        return [more[number][: rows + AFTERMATH] for number, rows in needed.items()]

    def minds_order(self, rows: Sequence[int]) -> bool:
        """Whether it matters which of two inputs changes first, as it does to a latch."""
        together = self.steps(rows)
        shuffle = Random(0)
        pieces = [race_free(self.interface, [row], previous, shuffle) for previous, row in pairwise(together)]
        ends = list(accumulate(map(len, pieces), initial=0))
        apart = [together[0], *(row for piece in pieces for row in piece)]
        return len(apart) > len(together) and bool((self.respond(together) != self.respond(apart)[ends]).any())

    def _episode(self, cycles: int, reset_rate: float = 0, then: int = 0) -> list[int]:
        """With `then`, a reset pulse follows, and so many more cycles to show what it missed."""
        rows = self.stimulus.episode(cycles + then, reset_rate)
        cut = len(rows) * cycles // (cycles + then)
        return self.steps([*rows[:cut], *(self.stimulus.pulse(rows[cut - 1]) if then else ()), *rows[cut:]])

    def _auditioned(self, cycles: int, count: int, moves: Counter[int]) -> list[list[int]]:
        """Of `count` episodes, those that move an output bit that has seldom moved, such as a divider's."""
        more, chosen = [self._episode(cycles) for _ in range(count)], []
        for episode, lines in zip(more, self._respond_to_each(more), strict=True):
            if any(moves[bit] < ENOUGH_MOVES for bit in _first_moves(lines)):
                moves.update(_first_moves(lines).keys())
                chosen.append(episode)
        return chosen[:MAX_CHOSEN]

    def _exposures(self, mutants: list[Self], episodes: Sequence[list[int]]) -> Iterator[tuple[Self, dict[int, int]]]:
        """Each mutant, with the numbers of the episodes in which its outputs differ from ours, and the first row."""
        ours = self._respond_to_each(episodes) if mutants else []
        for mutant in mutants:
            try:
                runs = zip(ours, mutant._respond_to_each(episodes), strict=True)
            except SimulationError:  # it has tripped one of the reference's own assertions
                continue
            differs = [((want != got) & (want <= ord("1"))).any(axis=1) for want, got in runs]
            yield mutant, {n: self.settled + int(rows.argmax()) for n, rows in enumerate(differs) if rows.any()}

    def _respond_to_each(self, episodes: Sequence[list[int]]) -> "list[NDArray[uint8]]":
        """In one simulation, the lines of each episode from the end of its reset."""
        joined, spans = self.steps([]), []
        for episode in episodes:
            joined += race_free(self.interface, episode[:1], joined[-1])
            spans.append(slice(len(joined) - 1 + self.settled, len(joined) - 1 + len(episode)))
            joined += episode[1:]
        lines = self.respond(joined)
        return [lines[span] for span in spans]

    def _long_run(self, moves: Counter[int]) -> list[int]:
        """With no reset, for twice as long as it takes to move the bits that nothing else has: a slow counter's."""
        rows = [self.stimulus.idle]
        for cycles in LONG_RUN:
            rows += self.stimulus.episode(cycles, start=rows[-1])
        steps, settled = self.steps(rows), self.settled
        moments = [moment for bit, moment in _first_moves(self.respond(steps)[settled:]).items() if not moves[bit]]
        return steps[: settled + 1 + 2 * max(moments, default=0)]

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
