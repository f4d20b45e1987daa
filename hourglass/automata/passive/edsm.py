"""EDSM (Lang, Pearlmutter and Price, 1998): take the best-supported merge of any two nodes near the root."""

from collections.abc import Iterator
from itertools import combinations

from hourglass.automata.passive.tree import PrefixTree

WINDOW = 20
"""The nodes looked at. It doubles whenever they allow no merge."""


def edsm(tree: PrefixTree) -> Iterator[tuple[int, int]]:
    window = WINDOW
    while True:
        nodes = tree.nodes()
        pairs = combinations(nodes[:window], 2)
        if scores := {pair: score for pair in pairs if (score := tree.evidence(*pair)) is not None}:
            yield max(scores, key=scores.__getitem__)
        elif window < len(nodes):
            window *= 2
        else:
            return
