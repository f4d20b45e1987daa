"""Passive learners: a DFA from labelled words alone, by merging the states of their prefix tree."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from hourglass.automata.dfa import DFA, Word
from hourglass.automata.oracle import equivalent
from hourglass.automata.passive.blue_fringe import blue_fringe
from hourglass.automata.passive.edsm import edsm
from hourglass.automata.passive.rpni import rpni
from hourglass.automata.passive.tree import PrefixTree

PassiveLearner = Callable[[PrefixTree], Iterator[tuple[int, int]]]
"""Yields the pair of nodes to merge next. The caller merges it before asking for another."""

PASSIVE_LEARNERS: dict[str, PassiveLearner] = {"rpni": rpni, "edsm": edsm, "blue-fringe": blue_fringe}


def infer(learner: PassiveLearner, labels: Mapping[Word, bool], alphabet: Sequence[str]) -> DFA:
    tree = PrefixTree(labels, alphabet)
    for pair in learner(tree):
        tree.merge(*pair)
    return tree.dfa()


def recovers(learner: PassiveLearner, labels: Mapping[Word, bool], target: DFA) -> bool:
    """Whether `infer` gives the target's language. It stops at the first wrong merge, since none is ever undone."""
    target = target.minimal()
    tree = PrefixTree(labels, target.alphabet)
    for one, other in learner(tree):
        if target.run(tree.words[one]) != target.run(tree.words[other]):
            return False
        tree.merge(one, other)
    return equivalent(target, tree.dfa())
