"""The oracle: a pure function from a target and a question to the answer."""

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


def answer(target: DFA, question: Question) -> Query:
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

    # layers[d] maps the pairs that words of length d reach to their successors. A pair reached more than SLACK
    # steps later than it could be is left out, since any difference beyond it has a much shorter twin.
    layers: list[dict[_Pair, tuple[_Pair, ...]]] = []
    first_seen, frontier, longest = {start: 0}, {start}, None
    while frontier and (longest is None or len(layers) <= longest):
        if longest is None and any(our_label[p] != their_label[q] for p, q in frontier):
            longest = len(layers) + SLACK
        layers.append({(p, q): tuple(zip(ours[p], theirs[q], strict=True)) for p, q in frontier})
        depth, reached = len(layers), set().union(*layers[-1].values())
        frontier = {pair for pair in reached if depth - first_seen.setdefault(pair, depth) <= SLACK}
    if longest is None:
        return None

    # ways[d][pair] counts the endings that make a counterexample of a word that reaches the pair in d steps.
    ways: list[dict[_Pair, int]] = [{} for _ in range(len(layers) + 1)]
    for depth in reversed(range(len(layers))):
        here, below = ways[depth], ways[depth + 1]
        for pair, successors in layers[depth].items():
            count = int(our_label[pair[0]] != their_label[pair[1]])
            for successor in successors:
                count += below.get(successor, 0)
            here[pair] = count

    def nth(rank: int) -> Word:
        """The counterexample of this rank in dictionary order."""
        word: list[int] = []
        pair = start
        while (rank := rank - (our_label[pair[0]] != their_label[pair[1]])) >= 0:
            for letter, successor in enumerate(layers[len(word)][pair]):  # noqa: B007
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
