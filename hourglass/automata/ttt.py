"""TTT (Isberner, Howar and Steffen, 2014).

A spanning tree gives each state its access word, and a discrimination tree tells the states apart. A counterexample
is cut by binary search, and its suffix splits one state for the time being. Such a temporary discriminator is then
finalised: replaced by one letter before a final one, so that later queries stay short.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hourglass.automata.dfa import DFA, Word
from hourglass.automata.teacher import Teacher


@dataclass(eq=False)
class _Node:
    """In the discrimination tree: an inner node has a suffix, and a leaf a state once one is found."""

    parent: "_Node | None" = None
    outcome: bool = False
    suffix: Word | None = None
    temporary: bool = False
    children: "dict[bool, _Node]" = field(default_factory=dict)
    state: int | None = None
    incoming: "list[_Edge]" = field(default_factory=list)

    def adopt(self, outcome: bool, child: "_Node") -> "_Node":
        child.parent, child.outcome, self.children[outcome] = self, outcome, child
        return child

    def lineage(self) -> "Iterator[_Node]":
        node: _Node | None = self
        while node:
            yield node
            node = node.parent

    def subtree(self) -> "list[_Node]":
        nodes = [self]
        for node in nodes:
            nodes.extend(node.children.values())
        return nodes


@dataclass(eq=False)
class _Edge:
    """A transition, by the word that takes it, and how far down the tree that word has been sifted."""

    word: Word
    node: _Node


def ttt(teacher: Teacher) -> DFA:
    learner = _TTT(teacher)
    while (word := teacher.refute(hypothesis := learner.hypothesis())) is not None:
        while learner.accepts(word) != teacher.accepts(word):
            learner.refine(word)
    return hypothesis


class _TTT:
    def __init__(self, teacher: Teacher) -> None:
        self.teacher = teacher
        self.root = _Node(suffix=())
        self.access: list[_Edge] = []
        """For each state, the edge of the spanning tree that leads to it. It always points at the state's leaf."""
        self.edges: list[list[_Edge]] = []
        self.open = [_Edge((), self.root)]
        self.blocks: list[_Node] = []
        """The roots of the subtrees of temporary discriminators."""
        self.close()

    def hypothesis(self) -> DFA:
        rows = [[self.follow(edge) for edge in row] for row in self.edges]
        return DFA.of(self.teacher.alphabet, rows, [self.teacher.accepts(edge.word) for edge in self.access])

    def accepts(self, word: Word) -> bool:
        return self.teacher.accepts(self.access[self.run(word)].word)

    def run(self, word: Word, state: int = 0) -> int:
        for letter in word:
            state = self.follow(self.edges[state][letter])
        return state

    def follow(self, edge: _Edge) -> int:
        """The edge's state. Only here do temporary discriminators cost queries."""
        if edge.node.state is None:
            self.sift(edge, through_temporary=True)
            self.close()
        assert edge.node.state is not None
        return edge.node.state

    def sift(self, edge: _Edge, through_temporary: bool) -> None:
        node = edge.node
        if edge in node.incoming:
            node.incoming.remove(edge)
        while node.suffix is not None and (through_temporary or not node.temporary):
            outcome = self.teacher.accepts(edge.word + node.suffix)
            node = node.children.get(outcome) or node.adopt(outcome, _Node())
        edge.node = node
        if node.suffix is None and node.state is None:
            self.add_state(edge)
        else:
            node.incoming.append(edge)

    def close(self) -> None:
        while self.open:
            self.sift(self.open.pop(0), through_temporary=False)

    def add_state(self, edge: _Edge) -> None:
        edge.node.state = len(self.access)
        self.access.append(edge)
        self.edges.append([_Edge((*edge.word, letter), self.root) for letter in range(len(self.teacher.alphabet))])
        self.open += self.edges[-1]

    def refine(self, word: Word) -> None:
        self.split(0, word)
        while self.blocks:
            if not any(self.finalise(block) for block in self.blocks):
                self.split(*self.inconsistency())

    def split(self, origin: int, word: Word) -> None:
        """Adds a state, given a word on which the hypothesis is wrong from `origin` (Rivest and Schapire)."""
        truth = self.teacher.accepts(self.access[origin].word + word)
        self.run(word, origin)
        low, high = 0, len(word)
        while high - low > 1:
            middle = (low + high) // 2
            if self.teacher.accepts(self.access[self.run(word[:middle], origin)].word + word[middle:]) == truth:
                low = middle
            else:
                high = middle
        edge = self.edges[self.run(word[:low], origin)][word[low]]
        node, old = edge.node, self.access[self.follow(edge)]
        node.incoming.remove(edge)
        old.node, edge.node = node.adopt(not truth, _Node(state=node.state)), node.adopt(truth, _Node())
        node.state, node.suffix, node.temporary = None, word[high:], True
        if not (node.parent and node.parent.temporary):
            self.blocks.append(node)
        self.add_state(edge)
        self.close()

    def inconsistency(self) -> tuple[int, Word]:
        """A state and a temporary discriminator on which the hypothesis is at odds with the tree.

        There is one whenever no block can be finalised.
        """
        claims = [
            (leaf.state, node.parent.suffix, node.outcome)
            for block in self.blocks
            for leaf in block.subtree()
            if leaf.state is not None
            for node in leaf.lineage()
            if node.parent and node.parent.temporary and node.parent.suffix is not None
        ]
        return next(
            (state, suffix)
            for state, suffix, outcome in sorted(claims, key=lambda claim: len(claim[1]))
            if self.teacher.accepts(self.access[self.run(suffix, state)].word) != outcome
        )

    def finalise(self, block: _Node) -> bool:
        """Puts a final discriminator at the block's root, if some letter leads its states to different blocks."""
        states = [node.state for node in block.subtree() if node.state is not None]
        splitters = []
        for letter in range(len(self.teacher.alphabet)):
            paths = [list(self.edges[state][letter].node.lineage())[::-1] for state in states]
            fork = next((nodes for nodes in zip(*paths, strict=False) if len(set(nodes)) > 1), None)
            if fork and (ancestor := fork[0].parent) and not ancestor.temporary and ancestor.suffix is not None:
                splitters.append(((letter, *ancestor.suffix), [node.outcome for node in fork]))
        if not splitters:
            return False
        suffix, outcomes = min(splitters, key=lambda splitter: len(splitter[0]))
        for state, outcome in zip(states, outcomes, strict=True):
            # The successors were sifted through the ancestor already, so this costs no query.
            assert self.teacher.accepts(self.access[state].word + suffix) == outcome

        strays = [edge for node in block.subtree() for edge in node.incoming]
        halves = {
            side: self.extract(block, {s for s, outcome in zip(states, outcomes, strict=True) if outcome == side})
            for side in (False, True)
        }
        self.blocks.remove(block)
        block.suffix, block.temporary, block.incoming = suffix, False, []
        for side, half in halves.items():
            assert half
            if block.adopt(side, half).temporary:
                self.blocks.append(half)
        for edge in strays:
            edge.node = block
        self.open += strays
        self.close()
        return True

    def extract(self, node: _Node, states: set[int]) -> _Node | None:
        """A copy of the subtree with only these states, and only the discriminators that part them."""
        if node.state is not None:
            if node.state not in states:
                return None
            leaf = self.access[node.state].node = _Node(state=node.state)
            return leaf
        kept = {outcome: copy for outcome, child in node.children.items() if (copy := self.extract(child, states))}
        if len(kept) < 2:
            return next(iter(kept.values()), None)
        copy = _Node(suffix=node.suffix, temporary=True)
        for outcome, child in kept.items():
            copy.adopt(outcome, child)
        return copy
