"""A complete deterministic finite automaton."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

from pydantic import StrictInt, model_validator

from hourglass.state import Value

MAX_STATES = 2_000
MAX_LETTERS = 64
MAX_TRANSITIONS = 10_000

Word = tuple[int, ...]
"""Each letter is its index in the alphabet."""


def check_size(states: int, letters: int) -> None:
    if not 1 <= letters <= MAX_LETTERS:
        raise ValueError(f"the alphabet has {letters} letters; it needs 1 to {MAX_LETTERS}")
    if not 1 <= states <= MAX_STATES:
        raise ValueError(f"there are {states:,} states; an automaton needs 1 to {MAX_STATES:,}")
    if states * letters > MAX_TRANSITIONS:
        raise ValueError(f"there are {states * letters:,} transitions; the limit is {MAX_TRANSITIONS:,}")


class DFA(Value):
    alphabet: tuple[str, ...]
    start: StrictInt
    accepting: tuple[StrictInt, ...]
    transitions: tuple[tuple[StrictInt, ...], ...]
    """Row i holds state i's successors, in alphabet order."""

    @model_validator(mode="after")
    def _is_well_formed(self) -> Self:
        size, letters = self.size, len(self.alphabet)
        check_size(size, letters)
        for letter in self.alphabet:
            if letter.split() != [letter] or self.alphabet.count(letter) > 1:
                rule = "letters must be distinct, not empty and without spaces, which part the letters of a word"
                raise ValueError(f"alphabet: rename {letter!r:.40}; {rule}")
        for i, row in enumerate(self.transitions):
            if len(row) != letters:
                raise ValueError(f"transitions[{i}]: expected {letters} successors, one a letter, found {len(row)}")
        successors = [state for row in self.transitions for state in row]
        for field, states in ("start", [self.start]), ("accepting", self.accepting), ("transitions", successors):
            if strays := [state for state in states if not 0 <= state < size]:
                raise ValueError(f"{field}: there is no state {strays[0]}; the states are 0 to {size - 1}")
        return self

    @classmethod
    def of(cls, alphabet: Sequence[str], rows: Iterable[Sequence[int]], labels: Iterable[bool], start: int = 0) -> Self:
        """From each state's successors, and whether it accepts."""
        accepting = tuple(state for state, label in enumerate(labels) if label)
        return cls(alphabet=tuple(alphabet), start=start, accepting=accepting, transitions=tuple(map(tuple, rows)))

    @property
    def size(self) -> int:
        return len(self.transitions)

    @cached_property
    def labels(self) -> tuple[bool, ...]:
        """Whether each state accepts."""
        accepting = set(self.accepting)
        return tuple(state in accepting for state in range(self.size))

    def run(self, word: Word) -> int:
        state, rows = self.start, self.transitions
        for letter in word:
            state = rows[state][letter]
        return state

    def accepts(self, word: Word) -> bool:
        return self.labels[self.run(word)]

    def minimal(self) -> "DFA":
        """The smallest automaton of this language, numbered breadth first, so that equal languages compare equal."""
        block = [int(label) for label in self.labels]
        while True:  # Moore's refinement
            names: dict[tuple[int, ...], int] = {}
            keys = ((own, *[block[state] for state in row]) for own, row in zip(block, self.transitions, strict=True))
            finer = [names.setdefault(key, len(names)) for key in keys]
            if finer == block:
                break
            block = finer
        kept, number = [self.start], {block[self.start]: 0}
        for state in kept:
            for successor in self.transitions[state]:
                if number.setdefault(block[successor], len(kept)) == len(kept):
                    kept.append(successor)
        rows = ([number[block[successor]] for successor in self.transitions[state]] for state in kept)
        return DFA.of(self.alphabet, rows, (self.labels[state] for state in kept))


def spell(word: Word, alphabet: Sequence[str]) -> str:
    """The word as text. Spaces part its letters if any letter is longer than a character."""
    return (" " if any(len(letter) > 1 for letter in alphabet) else "").join(alphabet[letter] for letter in word)


def read_word(text: str, alphabet: Sequence[str]) -> Word:
    """The inverse of `spell`."""
    letters = text.split() if any(len(letter) > 1 for letter in alphabet) else list("".join(text.split()))
    if strays := [letter for letter in letters if letter not in alphabet]:
        raise ValueError(f"{strays[0][:40]!r} is not a letter; the alphabet is {', '.join(alphabet)}")
    return tuple(map(alphabet.index, letters))
