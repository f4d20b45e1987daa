"""Targets drawn uniformly from the regular languages with a given number of states."""

import math
from collections.abc import Sequence
from random import Random

from hourglass.automata.dfa import DFA, check_size


def sample_dfa(states: int, random: Random, alphabet: Sequence[str] = "ab") -> DFA:
    """A uniformly random minimal DFA.

    Given its size, the reachable part of a random table is uniform over accessible automata (Carayol and Nicaud,
    2012). Rejecting other sizes, and automata that are not minimal, keeps it uniform.
    """
    check_size(states, len(alphabet))
    table_size = _table_size(states, len(alphabet))
    while True:
        rows = _reachable_part(table_size, len(alphabet), random, give_up_past=states)
        if len(rows) == states:
            dfa = DFA.of(alphabet, rows, [random.random() < 0.5 for _ in rows])
            if dfa.minimal().size == states:
                return dfa


def _table_size(states: int, letters: int) -> int:
    """The size of table whose reachable part most often has `states` states. It affects only the speed."""
    if letters == 1:
        return states * states
    reached = 1.0
    for _ in range(30):
        reached = 1 - math.exp(-letters * reached)
    return round(states / reached)


def _reachable_part(table_size: int, letters: int, random: Random, give_up_past: int) -> list[list[int]]:
    number = {0: 0}
    rows: list[list[int]] = []
    while len(rows) < len(number):
        rows.append([number.setdefault(random.randrange(table_size), len(number)) for _ in range(letters)])
        if len(number) > give_up_past:
            return []
    return rows
