"""The oracle: a pure function from a target and a question to the answer."""

from collections import defaultdict
from functools import lru_cache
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
    shortest, depth, sources = _explore(target, hypothesis)
    if shortest is None:
        return None
    ours, theirs = target.transitions, hypothesis.transitions
    our_endings, their_endings = _endings(target), _endings(hypothesis)

    # early[d][pair] is `ways(pair, d)`, where that is not zero, up to the length of the shortest counterexample.
    our_bits, their_bits = our_endings[SLACK], their_endings[SLACK]
    early: list[dict[_Pair, int]] = [{} for _ in range(shortest)]
    early.append({(p, q): bits.bit_count() for p, q in depth if (bits := our_bits[p] ^ their_bits[q])})
    for steps in reversed(range(shortest)):
        here = early[steps]
        for successor, count in early[steps + 1].items():
            for pair in sources[successor]:
                if depth[pair] <= steps:
                    here[pair] = here.get(pair, 0) + count

    def ways(pair: _Pair, steps: int) -> int:
        """How many endings make a counterexample of a word that reaches this pair in so many steps."""
        if steps <= shortest:
            return early[steps].get(pair, 0)
        left = shortest + SLACK - steps
        return (our_endings[left][pair[0]] ^ their_endings[left][pair[1]]).bit_count()

    def nth(rank: int) -> Word:
        """The counterexample of this rank in dictionary order."""
        word: list[int] = []
        p, q = target.start, hypothesis.start
        while (rank := rank - (our_endings[0][p] ^ their_endings[0][q])) >= 0:
            letter = 0
            while rank >= (count := ways((ours[p][letter], theirs[q][letter]), len(word) + 1)):
                rank, letter = rank - count, letter + 1
            word.append(letter)
            p, q = ours[p][letter], theirs[q][letter]
        return tuple(word)

    total = ways((target.start, hypothesis.start), 0)
    return nth(Random(f"{seed} {ours} {target.accepting} {total:x} {nth(0)} {nth(total - 1)}").randrange(total))


def equivalent(one: DFA, other: DFA) -> bool:
    return _explore(one, other)[0] is None


def _explore(one: DFA, other: DFA) -> tuple[int | None, dict[_Pair, int], dict[_Pair, list[_Pair]]]:
    """Breadth first through the product, to the depth at which the two first differ.

    Gives that depth, if there is one, and for each pair of states reached its depth and the pairs that lead to it.
    """
    ours, theirs, our_label, their_label = one.transitions, other.transitions, one.labels, other.labels
    layer, steps = [(one.start, other.start)], 0
    depth, sources = {layer[0]: 0}, defaultdict(list)
    while layer and all(our_label[p] == their_label[q] for p, q in layer):
        previous, layer, steps = layer, [], steps + 1
        for pair in previous:
            for successor in zip(ours[pair[0]], theirs[pair[1]]):  # noqa: B905 (the keyword would double the time)
                sources[successor].append(pair)
                if successor not in depth:
                    depth[successor] = steps
                    layer.append(successor)
    return steps if layer else None, depth, sources


@lru_cache(maxsize=4)  # a target is asked about again and again
def _endings(dfa: DFA) -> list[list[int]]:
    """At [n][state], a bit for each word of up to n letters: whether it is accepted from that state.

    The product doubles with each letter or worse, so its last `SLACK` layers would be most of the work.
    """
    columns = list(zip(*dfa.transitions, strict=True))
    endings, width = [list(map(int, dfa.labels))], 1
    for _ in range(SLACK):
        shorter, longer = endings[-1], endings[0]
        for column in columns:
            longer = [bits << width | shorter[state] for bits, state in zip(longer, column, strict=True)]
        endings.append(longer)
        width = 1 + len(columns) * width
    return endings
