"""A stochastic beam search for the partial automata that fit some labelled words.

A partial automaton stands for all its completions. Each word runs until it meets an undefined transition, and leaves
a *claim*: from this state, this suffix has this label. A completion honours each distinct claim with chance 1/2, so
a partial automaton's weight doubles when two claims coincide, and is zero when two clash.

A claim is one integer: `suffix << 7 | state << 1 | label`. Six bits hold a state, since `REACH` is 64.
"""

from collections.abc import Mapping

import numpy as np
from numba import njit

from hourglass.automata.bayes.prior import REACH, Array, prior
from hourglass.automata.dfa import Word

URGENCY = 0.7
"""A blocked claim counts this much less for each letter that it has to go."""


def search(labels: Mapping[Word, bool], letters: int, width: int, seed: int) -> tuple[Array, Array, Array]:
    """Transition tables, states' labels, and the log of the prior mass that each stands for. -1 is undefined."""
    suffixes = sorted({word[start:] for word in labels for start in range(len(word))} | {()}, key=len)
    number = {suffix: i for i, suffix in enumerate(suffixes)}
    heads = np.array([suffix[0] if suffix else letters for suffix in suffixes], np.int32)
    tails = np.array([number[suffix[1:]] for suffix in suffixes], np.int32)
    urgency = np.array([URGENCY ** len(suffix) for suffix in suffixes])
    claims = np.array([number[word] << 7 | label for word, label in labels.items()], np.int32)
    tables, accepting, weights = _beam(claims, heads, tails, urgency, prior(letters).novelty, letters, width, seed)
    return tables, accepting, np.log(weights) - len(labels) * np.log(2)


@njit(cache=True, nogil=True)
def _advance(claim: int, table: Array, row: int, heads: Array, tails: Array, stride: int) -> int:
    """Runs a claim as far as the table goes. Each state has one more column, never defined, for the empty suffix."""
    suffix, state = claim >> 7, claim >> 1 & 63
    while True:
        successor = table[row, state * stride + heads[suffix]]
        if successor < 0:
            return int(suffix << 7 | state << 1 | claim & 1)
        suffix, state = tails[suffix], successor


@njit(cache=True, nogil=True)
def _threshold(weights: Array, count: int, width: int) -> float:
    """The weight above which all are kept, and below which some stand for the rest (Fearnhead and Clifford, 2003)."""
    threshold, heavy = np.inf, -1
    while True:
        light_mass, now_heavy = 0.0, 0
        for i in range(count):
            if weights[i] >= threshold:
                now_heavy += 1
            else:
                light_mass += weights[i]
        if now_heavy >= width or 0 <= heavy >= now_heavy - width // 20:
            return threshold
        threshold, heavy = light_mass / (width - now_heavy), now_heavy


@njit(cache=True, nogil=True)
def _beam(
    start: Array, heads: Array, tails: Array, urgency: Array, novelty: Array, letters: int, width: int, seed: int
) -> tuple[Array, Array, Array]:
    np.random.seed(seed)
    stride, room = letters + 1, 2 * (width + 1)
    # Two generations of partial automata, in alternate rows.
    table = np.empty((room, REACH * stride), np.int8)
    claims = np.empty((room, len(start)), np.int32)
    claim_count, size, branch = np.zeros(room, np.int32), np.zeros(room, np.int32), np.zeros(room, np.int32)
    # The ways to define one more transition of each: `row << 6 | successor`, and the weight.
    options, weights = np.empty(room * REACH, np.int32), np.empty(room * REACH)
    chosen, chosen_weights = np.zeros(room, np.int32), np.ones(room)
    done_tables = np.full((2 * room, REACH, letters), -1, np.int8)
    done_labels = np.full((2 * room, REACH), -1, np.int8)
    done_weights, done, done_mass = np.zeros(2 * room), 0, 0.0
    # Who last made each claim, as stamp * 2 + label: a set that need never be cleared.
    seen, stamp = np.zeros(len(heads) * REACH, np.int32), 0
    pressure, blocked = np.zeros(REACH * stride), np.empty(len(start), np.int32)

    # The root is the child of a parent in row 1 that defines a cell which no claim reads.
    size[1], claim_count[1], branch[1] = 1, len(start), REACH * stride - 2
    options[0], weights[0], count = 1 << 6, 1.0, 1
    for i in range(len(start)):
        claims[1, i] = start[i]
    for cell in range(stride):
        table[1, cell] = -1

    for depth in range(REACH * letters + 1):
        # Once finished automata hold most of the mass, the beam narrows to what could still matter.
        threshold = max(_threshold(weights, count, width) if count > width else 0.0, done_mass / width)
        survivors, credit = 0, np.random.random() * threshold
        for i in range(count):
            credit += min(weights[i], threshold)
            if credit >= threshold and survivors <= width:
                credit -= threshold
                chosen[survivors], chosen_weights[survivors] = options[i], max(weights[i], threshold)
                survivors += 1

        count = 0
        for survivor in range(survivors):
            row, weight = 2 * survivor + depth % 2, chosen_weights[survivor]
            parent, successor = chosen[survivor] >> 6, chosen[survivor] & 63
            n = size[row] = max(size[parent], successor + 1)
            for cell in range(size[parent] * stride):
                table[row, cell] = table[parent, cell]
            for cell in range(size[parent] * stride, n * stride):
                table[row, cell] = -1
            table[row, branch[parent]] = successor

            stamp = own = stamp + 1
            kept = 0
            for i in range(claim_count[parent]):
                claim = _advance(claims[parent, i], table, row, heads, tails, stride)
                if seen[claim >> 1] >> 1 != own:
                    seen[claim >> 1], claims[row, kept] = own << 1 | claim & 1, claim
                    pressure[(claim >> 1 & 63) * stride + heads[claim >> 7]] += urgency[claim >> 7]
                    kept += 1
            claim_count[row] = kept

            cell, most = -1, 0.0
            for state in range(n):
                for other in range(state * stride, state * stride + letters):
                    if pressure[other] > most:
                        cell, most = other, pressure[other]
                    pressure[other] = 0.0

            if cell < 0:  # no word is blocked
                done_mass += weight
                if done < len(done_weights):
                    for state in range(n):
                        for letter in range(letters):
                            done_tables[done, state, letter] = table[row, state * stride + letter]
                        if seen[state] >> 1 == own:
                            done_labels[done, state] = seen[state] & 1
                    done_weights[done] = weight
                    done += 1
                continue

            new = novelty[n, n * letters - depth]
            branch[row], waiting = cell, 0
            for i in range(kept):
                blocked[waiting] = claim = claims[row, i]
                waiting += (claim >> 1 & 63) * stride + heads[claim >> 7] == cell
            for other in range(n * stride, min(n + 1, REACH) * stride):
                table[row, other] = -1
            for successor in range(min(n + 1, REACH)):
                table[row, cell], stamp = successor, stamp + 1
                child = weight * (new if successor == n else (1 - new) / n)
                for i in range(waiting):
                    claim = _advance(blocked[i], table, row, heads, tails, stride)
                    mark = seen[claim >> 1]
                    if mark >> 1 != own and mark >> 1 != stamp:
                        seen[claim >> 1] = stamp << 1 | claim & 1
                    elif (mark ^ claim) & 1:
                        child = 0.0
                        break
                    else:
                        child *= 2
                if child > 0:
                    options[count], weights[count] = row << 6 | successor, child
                    count += 1
        if count == 0:
            break
    return done_tables[:done], done_labels[:done], done_weights[:done]
