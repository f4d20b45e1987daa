"""L* (Angluin, 1987) and KV (Kearns and Vazirani, 1994), from AALpy."""

import warnings
from typing import Any

from hourglass.automata.dfa import DFA, Word
from hourglass.automata.teacher import Teacher

with warnings.catch_warnings(action="ignore"):  # of bad escapes in its source, when that is first compiled
    import aalpy


def lstar(teacher: Teacher) -> DFA:
    return _learn(aalpy.run_Lstar, teacher, all_prefixes_in_obs_table=False)


def kv(teacher: Teacher) -> DFA:
    return _learn(aalpy.run_KV, teacher)


def _learn(algorithm: Any, teacher: Teacher, **options: bool) -> DFA:
    bridge = _Bridge(teacher)
    # AALpy's cache would take the labels of a word's prefixes for free, and this oracle does not give them.
    found = algorithm(bridge.letters, bridge, bridge, "dfa", cache_and_non_det_check=False, print_level=0, **options)
    return bridge.convert(found)


class _Bridge:
    """A teacher as AALpy's system under learning and as its equivalence oracle."""

    num_queries = num_steps = num_cached_queries = 0

    def __init__(self, teacher: Teacher) -> None:
        self.teacher = teacher
        self.letters = list(range(len(teacher.alphabet)))

    def query(self, word: Word) -> list[bool]:
        return [self.teacher.accepts(tuple(letter for letter in word if letter is not None))]

    def find_cex(self, hypothesis: Any) -> Word | None:
        return self.teacher.refute(self.convert(hypothesis))

    def convert(self, automaton: Any) -> DFA:
        number = {state: i for i, state in enumerate(automaton.states)}
        rows = ([number[state.transitions[letter]] for letter in self.letters] for state in number)
        labels = (state.is_accepting for state in number)
        return DFA.of(self.teacher.alphabet, rows, labels, number[automaton.initial_state])
