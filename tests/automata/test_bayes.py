from random import Random

import numpy as np
import pytest

from hourglass.automata import DFA
from hourglass.automata.bayes.evidence import languages, layout, rule_likelihood
from hourglass.automata.bayes.pool import Pool
from hourglass.automata.bayes.prior import prior
from tests.automata.helpers import any_dfa, words


def test_the_prior_shares_each_sizes_chance_among_the_known_numbers_of_automata():
    for states, tables in enumerate([1, 12, 216, 5248, 160675], 1):
        chance = np.exp(prior(2).log_chance[states]) * tables * 2**states
        assert chance == pytest.approx(0.25 * 0.75 ** (states - 1))


def test_the_search_weighs_labels_as_plain_draws_from_the_prior_do():
    labels = {(): False, (0,): True, (1, 0): False, (0, 1, 1): True, (1, 1, 0, 0): False}
    every = fitting = Pool.draw({}, 2, width=1, draws=40_000, seed=0)
    for word, label in labels.items():
        fitting = fitting.fitting(word, label)
    found = Pool.draw(labels, 2, width=3000, draws=1000, seed=0)
    assert all(len(found.fitting(word, label).logs) == len(found.logs) for word, label in labels.items())
    assert np.exp(found.logs[:, 0]).sum() == pytest.approx(len(fitting.logs) / len(every.logs), rel=0.1)


@pytest.mark.parametrize("alphabet", ["ab", "abc"])
def test_a_counterexamples_likelihood_is_one_over_the_words_that_it_was_drawn_from(alphabet):
    def language(dfa: DFA):
        table, labels = np.array([dfa.transitions], np.int8), np.array([dfa.labels], np.int8)
        return languages(table, labels, np.array([dfa.size]), *layout(len(alphabet)))

    random, starts = Random(0), layout(len(alphabet))[0]
    for _ in range(20):
        one, other = (any_dfa(3, random, alphabet).minimal() for _ in range(2))
        if lengths := [len(word) for word in words(len(alphabet), 7) if one.accepts(word) != other.accepts(word)]:
            longest = lengths[0] + 3
            allowed, too_long = (
                np.exp(rule_likelihood(language(one), language(other), np.array([n]), starts, len(alphabet))[0])
                for n in (longest, longest + 1)
            )
            assert allowed == pytest.approx(1 / sum(length <= longest for length in lengths))
            assert too_long < 1e-12
