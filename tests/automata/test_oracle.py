from collections import Counter
from random import Random

import pytest
from scipy.stats import chisquare

from hourglass.automata import DFA, answer, counterexample, similarity
from tests.automata.helpers import HAS_B, any_dfa, counter, teacher_of, words


def allowed(target, hypothesis):
    """The paper's rule, by listing."""
    differing = [word for word in words(2, 10) if target.accepts(word) != hypothesis.accepts(word)]
    return [word for word in differing if len(word) <= len(differing[0]) + 3]


def pairs(count):
    random = Random(0)
    return [(any_dfa(random.randint(1, 4), random), any_dfa(random.randint(1, 4), random)) for _ in range(count)]


def test_a_counterexample_is_true_and_short_and_exists_unless_the_languages_are_equal():
    for target, hypothesis in pairs(300):
        assert counterexample(target, hypothesis) in (allowed(target, hypothesis) or [None])


def test_counterexamples_are_uniform_over_the_allowed_words():
    for target, hypothesis in [*pairs(12), (counter(3), counter(4))]:
        if len(choices := allowed(target, hypothesis)) > 1:
            drawn = Counter(counterexample(target, hypothesis, seed) for seed in range(20 * len(choices)))
            assert set(drawn) == set(choices)
            assert chisquare(list(drawn.values())).pvalue > 0.001


def test_the_same_language_gets_the_same_answer_however_it_is_written():
    for target, hypothesis in pairs(200):
        assert counterexample(target, hypothesis) == counterexample(target, hypothesis.minimal())


def test_a_difference_far_too_deep_to_list_is_found():
    word = counterexample(counter(500), counter(501))
    assert 499 <= len(word) <= 502
    assert counter(500).accepts(word) != counter(501).accepts(word)


def test_an_answer_carries_the_targets_label():
    assert answer(HAS_B, (0, 1)).label is True
    assert answer(HAS_B, DFA.of("ab", [[0, 0]], [True])).label is False
    assert answer(HAS_B, HAS_B).word is None


@pytest.mark.parametrize("question", [DFA.of("ba", HAS_B.transitions, HAS_B.labels), (2,), (-1,), "ab"])
def test_a_question_over_another_alphabet_gets_no_answer(question):
    with pytest.raises(ValueError, match=r"\('a', 'b'\)"):
        answer(HAS_B, question)


def test_a_learner_pays_once_for_a_word_and_never_for_a_counterexamples_label():
    teacher = teacher_of(HAS_B)
    word = teacher.refute(DFA.of("ab", [[0, 0]], [False]))
    assert [teacher.accepts(word), teacher.accepts((0,)), teacher.accepts((0,))] == [True, False, False]
    assert len(teacher.queries) == 2


@pytest.mark.parametrize(("alphabet", "length"), [("a", 30), ("ab", 8), ("abc", 5)])
def test_similarity_agrees_with_brute_force(alphabet, length):
    random, every = Random(0), words(len(alphabet), length)
    for _ in range(30):
        one, other = any_dfa(5, random, alphabet), any_dfa(4, random, alphabet)
        agreed = sum(one.accepts(word) == other.accepts(word) for word in every)
        assert similarity(one, other, length) == pytest.approx(agreed / len(every))


def test_similarity_at_length_200_weighs_the_long_words():
    assert similarity(HAS_B, HAS_B) == 1
    assert similarity(HAS_B, DFA.of("ab", [[0, 0]], [False])) == pytest.approx(201 / (2**201 - 1), rel=1e-9, abs=0)
