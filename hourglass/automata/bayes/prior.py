"""The prior: n states have a chance in proportion to `DECAY ** n`, shared evenly among the automata of that size."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]

DECAY = 0.75
REACH = 64
"""The most states in a candidate. Larger automata hold a hundred-millionth of the prior, and are left to TTT."""


class Prior(NamedTuple):
    log_chance: Array
    """At [n], of one particular automaton with n states."""
    novelty: Array
    """At [n, u], the chance that a transition leads to a new state, with n states so far and u to define."""


@cache
def prior(letters: int) -> Prior:
    span = REACH * letters + 1

    def masses(ends: Array) -> Array:
        """At [n, u], the log of the sum of `ends[size]` over all completions."""
        mass = np.full((len(ends) + 1, span + letters), -np.inf)
        for n in range(len(ends) - 1, 0, -1):
            steps = np.arange(span) * np.log(n)
            arrivals = np.concatenate([[ends[n]], mass[n + 1, letters:-1]])
            mass[n, :span] = np.logaddexp.accumulate(arrivals - steps) + steps
        return mass

    sizes = np.arange(REACH + 1)
    tables = [masses(np.where(sizes[: n + 1] == n, 0, -np.inf))[1, letters] if n else 0 for n in sizes]
    each_table = np.log((1 - DECAY) * DECAY ** (sizes - 1.0)) - tables
    mass = masses(each_table)
    novelty = np.zeros((REACH + 1, span))
    novelty[1:, 1:] = np.exp(mass[2:, letters:-1] - mass[1:-1, 1:span])
    return Prior(each_table - sizes * np.log(2), novelty)


@njit(cache=True, nogil=True)
def complete(tables: Array, labels: Array, novelty: Array, seed: int) -> Array:
    """Draws every negative entry from the prior, in place. Returns the numbers of states."""
    np.random.seed(seed)
    count, _, letters = tables.shape
    sizes = np.zeros(count, np.int64)
    for i in range(count):
        size, undefined, state = 1, 0, 0
        while state < size:
            for letter in range(letters):
                size = max(size, tables[i, state, letter] + 1)
                undefined += tables[i, state, letter] < 0
            state += 1
        state = 0
        while state < size:
            for letter in range(letters):
                if tables[i, state, letter] < 0:
                    new = np.random.random() < novelty[size, undefined]
                    tables[i, state, letter] = size if new else int(np.random.random() * size)
                    size, undefined = size + new, undefined - 1 + new * letters
            if labels[i, state] < 0:
                labels[i, state] = np.random.random() < 0.5
            state += 1
        sizes[i] = size
    return sizes
