"""How near a hypothesis is to its target."""

from hourglass.automata.dfa import DFA


def similarity(one: DFA, other: DFA, length: int = 200) -> float:
    """The share of all words of up to `length` letters on which the two agree."""
    import numpy as np

    pairs = [(one.start, other.start)]
    number = {pairs[0]: 0}
    table = []
    for p, q in pairs:
        row = list(zip(one.transitions[p], other.transitions[q], strict=True))
        pairs.extend(pair for pair in row if pair not in number and number.setdefault(pair, len(number)))
        table.append([number[pair] for pair in row])

    successors = np.array(table).T
    agreement = np.array([float(one.labels[p] == other.labels[q]) for p, q in pairs])
    shares = []
    for _ in range(length + 1):
        shares.append(agreement[0])
        agreement = agreement[successors].sum(axis=0) / len(successors)
    words = float(len(successors)) ** np.arange(-length, 1)  # of each length, as a share of the longest
    return float(np.average(shares, weights=words))
