from collections import Counter
from random import Random

import pytest
from scipy.stats import chisquare

from hourglass.automata import sample_dfa


@pytest.mark.parametrize(
    ("alphabet", "states", "languages"),
    [("ab", 1, 2), ("ab", 2, 24), ("ab", 3, 1028), ("a", 4, 30), ("abc", 2, 112)],
)
def test_every_language_of_a_size_is_drawn_equally_often(alphabet, states, languages):
    random = Random(0)
    drawn = Counter(sample_dfa(states, random, alphabet).minimal() for _ in range(15 * languages + 500))
    assert len(drawn) == languages
    assert chisquare(list(drawn.values())).pvalue > 0.001


def test_draws_of_four_states_collide_as_often_as_56014_languages_predict():
    random, draws = Random(0), 8000
    drawn = Counter(sample_dfa(4, random) for _ in range(draws))
    collisions = sum(n * (n - 1) / 2 for n in drawn.values())
    assert collisions == pytest.approx(draws * (draws - 1) / 2 / 56014, rel=0.12)


@pytest.mark.parametrize(("alphabet", "states"), [("ab", 1000), ("a", 100), ("abcdefghij", 60)])
def test_a_seed_gives_one_minimal_automaton_of_the_size_asked(alphabet, states):
    dfa = sample_dfa(states, Random(1), alphabet)
    assert dfa.minimal().size == states
    assert dfa == sample_dfa(states, Random(1), alphabet)


def test_a_size_past_the_limit_is_refused_before_any_drawing():
    with pytest.raises(ValueError, match="1 to 2,000"):
        sample_dfa(10**9, Random(0))
