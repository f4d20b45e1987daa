"""The one interface of the active learners."""

from collections.abc import Callable, Sequence

from hourglass.automata.dfa import DFA, Word
from hourglass.automata.oracle import Query, Question, check_question

MAX_LETTERS_ASKED = 30_000_000


class TooDeep(Exception):
    """A chain of n states takes about n³ letters to learn, and every word is kept."""


class Teacher:
    """All that a learner holds: the alphabet, a way to ask, and what it has been told. The target is not here."""

    def __init__(self, alphabet: Sequence[str], ask: Callable[[Question], Query]) -> None:
        self.alphabet = tuple(alphabet)
        self.queries: list[Query] = []
        self.labels: dict[Word, bool] = {}
        self._ask = ask
        self._letters = 0

    def accepts(self, word: Sequence[int]) -> bool:
        """A membership query, unless the label is known."""
        if (word := tuple(word)) not in self.labels:
            self._put(word)
        return self.labels[word]

    def refute(self, hypothesis: DFA) -> Word | None:
        """An equivalence query: a counterexample, or None if the hypothesis is right."""
        return self._put(hypothesis).word

    def _put(self, question: Question) -> Query:
        check_question(question, self.alphabet)  # here, so that the traceback shows the learner's line
        self.queries.append(query := self._ask(question))
        if query.word is not None:
            self.labels[query.word] = bool(query.label)
            self._letters += len(query.word)
        if self._letters > MAX_LETTERS_ASKED:
            raise TooDeep(f"learning it takes words of more than {MAX_LETTERS_ASKED:,} letters in all")
        return query


Learner = Callable[[Teacher], DFA]
"""Asks until a hypothesis is accepted, and returns it."""
