"""The oracle: a pure function from a target and a question to the answer."""

from collections import defaultdict
from math import inf
from random import Random

from hourglass.automata.dfa import DFA, Word
from hourglass.state import Value

SLACK = 3
"""A counterexample is at most this much longer than the shortest."""

Question = Word | DFA
_Pair = tuple[int, int]


class Query(Value):
    """A question with its answer."""

    hypothesis: DFA | None = None
    """None in a membership query."""
    word: Word | None = None
    """The word asked about, or the counterexample. None when the hypothesis is right."""
    label: bool | None = None
    """Whether the target accepts `word`."""


def check_question(question: Question, alphabet: tuple[str, ...]) -> None:
    """Letters go by position, so a question over another alphabet would get a wrong answer rather than fail."""
    if isinstance(question, DFA):
        if question.alphabet != alphabet:
            raise ValueError(f"the hypothesis's alphabet is {question.alphabet}, and the target's is {alphabet}")
    elif not (isinstance(question, tuple) and set(question).issubset(range(len(alphabet)))):
        raise ValueError(f"a word is a tuple of indices into {alphabet}, such as (0, 0), and not {question!r:.40}")


def answer(target: DFA, question: Question) -> Query:
    check_question(question, target.alphabet)
    if isinstance(question, DFA):
        word = counterexample(target, question)
        return Query(hypothesis=question, word=word, label=None if word is None else target.accepts(word))
    return Query(word=question, label=target.accepts(question))


def counterexample(target: DFA, hypothesis: DFA, seed: int = 0) -> Word | None:
    """A uniform draw from the words on which the two differ, up to `SLACK` longer than the shortest of them.

    The words are counted as paths in the product automaton, never listed. The draw depends on the hypothesis only
    through its language, so rewording a question does not buy another answer.
    """
    ours, theirs = target.transitions, hypothesis.transitions
    our_label, their_label = target.labels, hypothesis.labels
    start = (target.start, hypothesis.start)

    # Breadth first through the product, to SLACK steps past the first pair that differs.
    depth, sources = {start: 0}, defaultdict(list)
    reached, differing = [start], []
    longest = inf
    for pair in reached:
        (p, q), steps = pair, depth[pair]
        if our_label[p] != their_label[q]:
            differing.append(pair)
            longest = min(longest, steps + SLACK)
        if steps < longest:
            for successor in zip(ours[p], theirs[q]):  # noqa: B905 (the keyword would double the time)
                sources[successor].append(pair)
                if successor not in depth:
                    depth[successor] = steps + 1
                    reached.append(successor)
    if not differing:
        return None

    # ways[d][pair] counts the endings that make a counterexample of a word that reaches the pair in d steps.
    ways: list[dict[_Pair, int]] = [{} for _ in range(int(longest) + 2)]
    for steps in reversed(range(int(longest) + 1)):
        here = ways[steps] = {pair: 1 for pair in differing if depth[pair] <= steps}
        for successor, count in ways[steps + 1].items():
            for pair in sources[successor]:
                if depth[pair] <= steps:
                    here[pair] = here.get(pair, 0) + count

    def nth(rank: int) -> Word:
        """The counterexample of this rank in dictionary order."""
        word: list[int] = []
        pair = start
        while (rank := rank - (our_label[pair[0]] != their_label[pair[1]])) >= 0:
            for letter, successor in enumerate(zip(ours[pair[0]], theirs[pair[1]], strict=True)):  # noqa: B007
                if rank < (count := ways[len(word) + 1].get(successor, 0)):
                    break
                rank -= count
            word.append(letter)
            pair = successor
        return tuple(word)

    total = ways[0][start]
    return nth(Random(f"{seed} {ours} {target.accepting} {total:x} {nth(0)} {nth(total - 1)}").randrange(total))


def equivalent(one: DFA, other: DFA) -> bool:
    return counterexample(one, other) is None
