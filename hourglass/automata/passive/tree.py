"""The prefix tree of some labelled words, and the merging of its nodes."""

from collections.abc import Mapping, Sequence

from hourglass.automata.dfa import DFA, Word


class PrefixTree:
    """Nodes are numbered by their words, shortest first. A merged group goes by its lowest number."""

    def __init__(self, labels: Mapping[Word, bool], alphabet: Sequence[str]) -> None:
        prefixes = {word[:end] for word in labels for end in range(len(word) + 1)}
        self.alphabet = alphabet
        self.words = sorted(prefixes | {()}, key=lambda word: (len(word), word))
        number = {word: node for node, word in enumerate(self.words)}
        self._labels = [labels.get(word) for word in self.words]
        self._edges: list[dict[int, int]] = [{} for _ in self.words]
        for word in self.words[1:]:
            self._edges[number[word[:-1]]][word[-1]] = number[word]
        self._merged_into = list(range(len(self.words)))

    def nodes(self) -> list[int]:
        return [node for node, leader in enumerate(self._merged_into) if node == leader]

    def fringe(self, red: Sequence[int]) -> list[int]:
        """The blue nodes: those one letter beyond the red ones."""
        return sorted({self.find(child) for node in red for child in self._edges[node].values()} - set(red))

    def evidence(self, one: int, other: int) -> int | None:
        """How many labels would meet their like in this merge. None if two would clash."""
        return self._fold(one, other, keep=False)

    def merge(self, one: int, other: int) -> None:
        self._fold(one, other, keep=True)

    def dfa(self) -> DFA:
        """Whatever the words leave open is rejected."""
        number = {node: state for state, node in enumerate(self.nodes())}
        sink, letters = len(number), range(len(self.alphabet))
        edges = [self._edges[node] for node in number] + [{}]
        rows = ([number[self.find(row[a])] if a in row else sink for a in letters] for row in edges)
        return DFA.of(self.alphabet, rows, [bool(self._labels[node]) for node in number]).minimal()

    def find(self, node: int) -> int:
        while self._merged_into[node] != node:
            node = self._merged_into[node]
        return node

    def _fold(self, one: int, other: int, keep: bool) -> int | None:
        labels, edges = self._labels, self._edges
        pending, undo = [(one, other)], []
        matches, clash = 0, False
        while pending and not clash:
            kept, gone = sorted(map(self.find, pending.pop()))
            if kept == gone:
                continue
            undo.append((kept, gone, labels[kept], edges[kept]))
            self._merged_into[gone] = kept
            if labels[kept] is None:
                labels[kept] = labels[gone]
            elif labels[gone] is not None:
                matches, clash = matches + 1, labels[kept] != labels[gone]
            pending += [(edges[kept][letter], child) for letter, child in edges[gone].items() if letter in edges[kept]]
            edges[kept] = edges[gone] | edges[kept]
        if not keep:
            for kept, gone, label, row in reversed(undo):
                self._merged_into[gone], labels[kept], edges[kept] = gone, label, row
        return None if clash else matches
