"""Seeded random stimulus, and the ordering that takes the races out of any stimulus."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from statistics import fmean

from hourglass.domains.chip.harness.ports import Interface, Port

RESET_CYCLES = 2


def race_free(interface: Interface, rows: Iterable[int], previous: int, apart: Random | None = None) -> list[int]:
    """Split each change into steps: clocks one by one, then data, then other signals with edges one by one.

    So data that changes with a clock edge changes just after it. With `apart`, data ports also change one by one.
    """
    clocks = [interface.mask([port]) for port in interface.clocks]
    strobes = [interface.mask([port]) for port in interface.inputs if port.edge and not port.clock]
    data = [interface.mask([port]) for port in interface.inputs if not port.edge and not port.clock]
    groups = [*clocks, sum(data), *strobes]
    steps = []
    for row in rows:
        for group in [*clocks, *apart.sample(data, len(data)), *strobes] if apart else groups:
            if change := (row ^ previous) & group:
                steps.append(previous := previous ^ change)
    return steps


@dataclass
class Stimulus:
    interface: Interface
    random: Random
    recorded: Sequence[int] = ()
    """The testbench's rows. Their values are the ones that mean something to the design, such as opcodes."""
    constants: Sequence[tuple[int, int]] = ()
    """The value and width of each of the reference's literals."""

    @cached_property
    def idle(self) -> int:
        return self.interface.row({port.name: 1 - (port.resets_at or 0) for port in self.interface.resets})

    @cached_property
    def resetting(self) -> int:
        """Flipping these bits asserts every reset."""
        return self.interface.mask(self.interface.resets)

    def reset(self) -> list[int]:
        """Hold every reset through some cycles of every clock."""
        held = self.idle ^ self.resetting
        pulses = [row for clock in self.interface.clocks for row in (held | self.interface.mask([clock]), held)]
        return [held, *pulses * RESET_CYCLES] if self.resetting else [held]

    def pulse(self, row: int) -> list[int]:
        """Assert and release every reset, with no clock edge between."""
        released = row & ~self.resetting | self.idle
        return [released ^ self.resetting, released]

    def exhaustive(self) -> list[int]:
        return self.random.sample(range(1 << self.interface.row_width), 1 << self.interface.row_width)

    def episode(self, cycles: int, reset_rate: float = 0, start: int | None = None) -> list[int]:
        """Cycles in one mood: each input keeps its own bias, and each clock its own speed."""
        random, interface = self.random, self.interface
        row = self.idle if start is None else start
        clocks = [interface.mask([port]) for port in interface.clocks]
        speeds = [random.choice((1, 1, 3, 10)) for _ in clocks]
        resets = [*{interface.mask([port]) for port in interface.resets} | {self.resetting}]
        not_data, vectors, rows = ~interface.mask(interface.data), self._vectors(), []
        for _ in range(cycles):
            changes = random.choice(((1, 0), (1, 0), (1, 0), (0, 1)))  # inputs may change in either half of a cycle
            held = random.choice(resets) if random.random() < reset_rate / 2 else 0
            for change in changes if clocks else (1,):
                if change:
                    row = row & not_data | next(vectors)
                rows.append(row ^ held)
                if random.random() < reset_rate / 2:
                    rows += [row ^ random.choice(resets), row ^ held]
                if clocks:
                    row ^= random.choices(clocks, speeds)[0]
                    rows.append(row ^ held)
        return rows

    def _vectors(self) -> Iterator[int]:
        random, data = self.random, self.interface.data
        plain = random.random() < 0.3
        values = dict.fromkeys((port.name for port in data), 0)
        draws = [(port.name, self._drawer(port, values, plain)) for port in data]
        rates = [1 if plain else random.choice((1, 1, 1, 0.5, 0.1, 0.02)) for _ in data]
        values.update((name, draw()) for name, draw in draws)
        while True:
            yield self.interface.row(values)
            for (name, draw), rate in zip(draws, rates, strict=True):
                if rate == 1 or random.random() < rate:
                    values[name] = draw()

    def _drawer(self, port: Port, values: dict[str, int], plain: bool) -> Callable[[], int]:
        random = self.random
        if port.width == 1 and port.direction == "input":
            usual = fmean(self._seen[port.name])
            bias = 0.5 if plain else random.choice((0, 0.03, 0.2, 0.5, 0.8, 0.97, 1, usual, usual))
            return lambda: int(random.random() < bias)
        peers = [other.name for other in self.interface.data if other.width == port.width]
        peers += [name for name in peers if name != port.name]
        seen = self._seen[port.name]
        corners = (0, 0, 1, port.ones, port.ones - 1, port.ones >> 1, 1 << port.width - 1)
        constants = [value for value, _ in self.constants if 0 <= value <= port.ones] or [0]
        labels = [value & port.ones for value, width in self.constants if width == port.width] or constants
        kinds: list[Callable[[], int]] = [
            lambda: random.getrandbits(port.width),
            lambda: random.getrandbits(random.randint(1, port.width)),
            lambda: random.choice(seen),
            lambda: random.choice(labels),
            lambda: random.choice(corners),
            lambda: (random.choice(constants) + random.choice((0, 1, -1))) & port.ones,
            lambda: (values[random.choice(peers)] + random.choice((0, 0, 1, -1))) & port.ones,
            lambda: values[random.choice(peers)] ^ 1 << random.choice((random.randrange(port.width), port.width - 1)),
        ]
        uniform, meaningful, near_a_peer = kinds[:1], kinds[2:4], kinds[6:]
        moods = (kinds, kinds, uniform, meaningful, uniform + near_a_peer * 2, random.sample(kinds, 2))
        chosen = uniform if plain else random.choice(moods)
        if (released := self.interface.released(port)) and random.random() < 0.3:
            chosen = [*chosen, *chosen, lambda: released]
        return lambda: random.choice(chosen)()

    @cached_property
    def _seen(self) -> dict[str, list[int]]:
        sample = self.recorded[:: len(self.recorded) // 1000 + 1] or [0]
        return {port.name: [self.interface.value(row, port) for row in sample] for port in self.interface.data}
