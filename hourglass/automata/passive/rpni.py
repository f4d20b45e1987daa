"""RPNI (Oncina and García, 1992): take the first merge that the labels allow."""

from collections.abc import Iterator

from hourglass.automata.passive.tree import PrefixTree


def rpni(tree: PrefixTree) -> Iterator[tuple[int, int]]:
    red = [0]
    while blue := tree.fringe(red):
        partner = next((node for node in red if tree.evidence(node, blue[0]) is not None), None)
        if partner is None:
            red.append(blue[0])
        else:
            yield partner, blue[0]
