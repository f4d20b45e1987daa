"""Bayesian learners: keep a sample of the automata that could be the target, and submit the one that teaches most.

They ask no membership query, since a counterexample is worth more than one bit.
"""

from itertools import islice, product

import numpy as np

from hourglass.automata.bayes.evidence import information, layout, rule_likelihood, surprise
from hourglass.automata.bayes.pool import Pool
from hourglass.automata.bayes.prior import REACH
from hourglass.automata.dfa import DFA, Word
from hourglass.automata.oracle import SLACK
from hourglass.automata.teacher import Teacher
from hourglass.automata.ttt import ttt

PATIENCE = 120
"""After this many counterexamples the target is too large for the search, and TTT takes over."""
WIDTH, DRAWS = 1500, 1000
"""The partial automata in the beam, and the completions drawn from those that it finds."""
CANDIDATES, JUDGES = 100, 400
"""The heaviest automata compete to be asked, and are judged against these many draws from the posterior."""
FINISH = 1.5
"""Being right saves the last query, which is worth about this much information."""
MAX_IMPLIED = 255


def bayes(teacher: Teacher) -> DFA:
    """It knows that a counterexample is a uniform draw from those at most `SLACK` longer than the shortest."""
    return _learn(teacher, knows_rule=True)


def bayes_labels(teacher: Teacher) -> DFA:
    """It takes from a counterexample only its label."""
    return _learn(teacher, knows_rule=False)


def _learn(teacher: Teacher, knows_rule: bool) -> DFA:
    letters = len(teacher.alphabet)
    starts, _ = layout(letters)
    labels = dict(teacher.labels)
    refuted, lengths = np.zeros((0, starts[-1]), np.int64), np.zeros(0, np.int64)
    pool = None
    for step in range(PATIENCE):
        fresh = Pool.draw(labels, letters, _width(step, letters), DRAWS, seed=step)
        fresh = fresh.weighed(rule_likelihood(fresh.languages, refuted, lengths, starts, letters))
        pool = fresh.joined(pool or fresh, most=2 * WIDTH)
        if not len(pool.logs):
            break
        best = _choose(pool, letters, knows_rule)
        rows, accepting = pool.tables[best].clip(0).tolist(), (pool.accepting[best] == 1).tolist()
        hypothesis = DFA.of(teacher.alphabet, rows, accepting).minimal()
        if (word := teacher.refute(hypothesis)) is None:
            return hypothesis
        if len(word) > 2 * REACH + SLACK:  # any two candidates differ sooner
            break
        labels[word] = teacher.labels[word]
        if knows_rule:
            labels |= _implied(hypothesis, word)
            refuted, lengths = np.vstack([refuted, pool.languages[best]]), np.append(lengths, len(word))
            pool = pool.weighed(rule_likelihood(pool.languages, refuted[-1:], lengths[-1:], starts, letters))
        pool = pool.fitting(word, labels[word])
    return ttt(teacher)


def _width(step: int, letters: int) -> int:
    """A wider beam is of no use while there are few labels, and too slow once there are many."""
    return int(min(150 * 1.3**step, WIDTH, WIDTH * 60**2 / (step + 1) ** 2 / letters))


def _choose(pool: Pool, letters: int, knows_rule: bool) -> int:
    """The candidate whose answer, be it yes or a counterexample, is expected to tell most."""
    masses = np.exp(pool.logs - np.logaddexp.reduce(pool.logs[:, 0]))
    drawn = np.searchsorted(np.cumsum(masses[:, 0]), (np.arange(JUDGES) + 0.5) / JUDGES)
    rows, counts = np.unique(drawn, return_counts=True)
    jury = pool.languages[:CANDIDATES], pool.languages[rows], counts / JUDGES, layout(letters)[0]
    if_wrong = information(*jury) if knows_rule else surprise(*jury, letters)
    right = masses[:CANDIDATES].min(axis=1).clip(1e-300, 1 - 1e-9)
    return int(np.argmax(right * (FINISH - np.log(right)) + (1 - right) * (if_wrong - np.log1p(-right))))


def _implied(hypothesis: DFA, counterexample: Word) -> dict[Word, bool]:
    """Had the hypothesis been wrong on one of these words, the counterexample would have been shorter."""
    letters = range(len(hypothesis.alphabet))
    words = (word for length in range(len(counterexample) - SLACK) for word in product(letters, repeat=length))
    return {word: hypothesis.accepts(word) for word in islice(words, MAX_IMPLIED)}
