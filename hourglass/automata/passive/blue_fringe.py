"""Blue-Fringe (Lang, Pearlmutter and Price, 1998): take the best-supported merge of a blue node into a red one."""

from collections.abc import Iterator

from hourglass.automata.passive.tree import PrefixTree


def blue_fringe(tree: PrefixTree) -> Iterator[tuple[int, int]]:
    red = [0]
    while blue := tree.fringe(red):
        scores: dict[tuple[int, int], int] = {}
        for node in blue:
            options = {(kept, node): score for kept in red if (score := tree.evidence(kept, node)) is not None}
            if not options:
                red.append(node)
                break
            scores |= options
        else:
            yield max(scores, key=scores.__getitem__)
            red = [tree.find(node) for node in red]
