"""Languages as bit sets of their short words, and what a counterexample says of them."""

from functools import cache
from typing import Any

import numpy as np
from numba import njit
from numba.extending import intrinsic

from hourglass.automata.bayes.prior import Array
from hourglass.automata.oracle import SLACK

IMPOSSIBLE = 30.0
"""Less log chance for a language that the rule excludes. It is finite, so that some candidate is always left."""
SHORT, LEAST_ERROR = 9, 0.02
"""`surprise` looks at words shorter than this, and makes little of errors rarer than this."""
ENOUGH_BLOCKS, MAX_BLOCKS = 60, 400
"""Of 64 bits, in a language. On two letters, they hold every word of up to 11."""


@cache
def layout(letters: int) -> tuple[Array, int]:
    """Where the blocks of each length start, and how many last letters vary within one block."""
    within = max(n for n in range(ENOUGH_BLOCKS) if letters**n <= 64)
    starts = [0]
    while starts[-1] < ENOUGH_BLOCKS:
        if (end := starts[-1] + letters ** max(0, len(starts) - 1 - within)) > MAX_BLOCKS:
            break
        starts.append(end)
    return np.array(starts), within


@njit(cache=True, nogil=True)
def languages(tables: Array, accepting: Array, sizes: Array, starts: Array, within: int) -> Array:
    """For each automaton, a bit for each short word."""
    count, reach, letters = tables.shape
    found = np.empty((count, starts[-1]), np.int64)
    masks, reached = np.empty((within + 1, reach), np.int64), np.zeros(starts[-1], np.int64)
    for i in range(count):
        for state in range(sizes[i]):
            masks[0, state] = accepting[i, state]
        shift = 1
        for length in range(within):
            found[i, length] = masks[length, 0]
            for state in range(sizes[i]):
                mask = 0
                for letter in range(letters):
                    mask |= masks[length, tables[i, state, letter]] << letter * shift
                masks[length + 1, state] = mask
            shift *= letters
        # Longer words are a prefix and a block of endings. The prefixes lie breadth first, as in a heap.
        for prefix in range(starts[-1] - within):
            if prefix:
                reached[prefix] = tables[i, reached[(prefix - 1) // letters], (prefix - 1) % letters]
            found[i, within + prefix] = masks[within, reached[prefix]]
    return found


def _population(_: Any, bits: Any) -> Any:
    """The number of bits set, in one instruction."""
    return bits(bits), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


_count: Any = intrinsic(_population)


@njit(cache=True, nogil=True)
def _window(one: Array, other: Array, starts: Array) -> tuple[int, int, int]:
    """The shortest length at which two languages differ, the end of the oracle's blocks, and its choices in them."""
    lengths = len(starts) - 1
    shortest = choices = block = 0
    while shortest < lengths and one[block] == other[block]:
        block += 1
        shortest += block == starts[shortest + 1]
    end = starts[min(shortest + SLACK + 1, lengths)]
    for i in range(block, end):
        choices += _count(one[i] ^ other[i])
    return shortest, end, choices


@njit(cache=True, nogil=True)
def rule_likelihood(pool: Array, hypotheses: Array, lengths: Array, starts: Array, letters: int) -> Array:
    """For each language, the log of the chance that the oracle would draw these counterexamples."""
    logs, horizon = np.zeros(len(pool)), len(starts) - 2
    for i in range(len(pool)):
        for j in range(len(hypotheses)):
            shortest, _, choices = _window(pool[i], hypotheses[j], starts)
            if shortest <= horizon and lengths[j] > shortest + SLACK:
                logs[i] -= IMPOSSIBLE
            # Past the horizon, the differing words are taken to multiply as all words do.
            logs[i] -= np.log(max(choices, 1)) + max(0, shortest + SLACK - horizon) * np.log(letters)
    return logs


@njit(cache=True, nogil=True)
def information(hypotheses: Array, judges: Array, weights: Array, starts: Array) -> Array:
    """For each hypothesis, the mutual information between its counterexample and the target, one of `judges`."""
    gains, chances = np.zeros(len(hypotheses)), np.zeros(starts[-1] * 64)
    for i in range(len(hypotheses)):
        gain, mass, used = 0.0, 0.0, 0
        for j in range(len(judges)):
            _, end, choices = _window(hypotheses[i], judges[j], starts)
            if choices:
                gain, mass, used = gain - weights[j] * np.log(choices), mass + weights[j], max(used, end)
                for block in range(end):
                    bits = hypotheses[i, block] ^ judges[j, block]
                    while bits:
                        chances[block * 64 + _count(~bits & bits - 1)] += weights[j] / choices
                        bits &= bits - 1
        for word in range(used * 64):
            if chances[word]:
                gain -= chances[word] * np.log(chances[word] / mass)
                chances[word] = 0.0
        gains[i] = gain / mass if mass else 0.0
    return gains


@njit(cache=True, nogil=True)
def surprise(hypotheses: Array, judges: Array, weights: Array, starts: Array, letters: int) -> Array:
    """`information` without the oracle's rule: how rarely the hypothesis errs on a word that ends with chance 1/2."""
    gains = np.zeros(len(hypotheses))
    for i in range(len(hypotheses)):
        for j in range(len(judges)):
            error, chance = LEAST_ERROR, 0.5
            for length in range(min(SHORT, len(starts) - 1)):
                for block in range(starts[length], starts[length + 1]):
                    error += chance * _count(hypotheses[i, block] ^ judges[j, block])
                chance *= 0.5 / letters
            gains[i] -= weights[j] * np.log(error)
    return gains
