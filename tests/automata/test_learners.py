from random import Random
from statistics import mean

import pytest

from hourglass.automata import DFA, LEARNERS, Query, Teacher, answer, baseline, learner, sample_dfa
from tests.automata.helpers import any_dfa, counter, teacher_of


def queries(name, target):
    teacher = teacher_of(target)
    found = learner(name)(teacher)
    assert found.minimal() == target.minimal()
    assert teacher.queries[-1].word is None
    return teacher.queries


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("alphabet", ["a", "ab", "abc", [f"x{i}" for i in range(9)]])
def test_every_learner_ends_on_its_targets_language(name, alphabet):
    random = Random(0)
    for states in (1, 1, 2, 3, 4, 5) if len(alphabet) < 9 else (1, 2, 3):
        assert queries(name, any_dfa(states, random, alphabet))


@pytest.mark.parametrize("name", LEARNERS)
def test_targets_far_larger_or_deeper_than_expected_are_still_learned(name):
    assert queries(name, sample_dfa(100, Random(0)))
    assert queries(name, counter(70))


def test_ttt_asks_growing_minimal_hypotheses_and_never_repeats_a_word():
    random = Random(0)
    for _ in range(300):
        target = any_dfa(random.randint(1, 30), random, random.choice(["a", "ab", "abc"]))
        asked = queries("ttt", target)
        hypotheses = [query.hypothesis for query in asked if query.hypothesis]
        sizes = [hypothesis.minimal().size for hypothesis in hypotheses]
        assert sizes == [hypothesis.size for hypothesis in hypotheses] == sorted(set(sizes))
        words = [query.word for query in asked if not query.hypothesis]
        assert len(words) == len(set(words))


def test_finalisation_keeps_ttts_words_short_when_counterexamples_are_long():
    random, target = Random(0), sample_dfa(100, Random(0))

    def long_winded(question):
        if isinstance(question, DFA):
            for _ in range(200):
                word = tuple(random.choices([0, 1], k=300))
                if question.accepts(word) != target.accepts(word):
                    return Query(hypothesis=question, word=word, label=target.accepts(word))
        return answer(target, question)

    lengths = {}
    for name in "ttt", "kv":
        teacher = Teacher("ab", long_winded)
        assert learner(name)(teacher).minimal() == target.minimal()
        lengths[name] = mean(len(query.word) for query in teacher.queries if not query.hypothesis)
    assert lengths["ttt"] < lengths["kv"]


def test_the_bayesian_learners_need_fewer_queries_and_the_rule_helps():
    targets = [sample_dfa(7, Random(seed)) for seed in range(8)]
    cost = {name: mean(len(queries(name, target)) for target in targets) for name in ("bayes", "bayes-labels", "ttt")}
    assert cost["bayes"] < 0.6 * cost["ttt"]
    assert cost["bayes"] < cost["bayes-labels"] < 0.85 * cost["ttt"]


@pytest.mark.parametrize("name", ["bayes", "bayes-labels"])
def test_a_bayesian_learner_repeats_itself_exactly_and_respects_every_known_label(name):
    target = sample_dfa(6, Random(0))
    asked = queries(name, target)
    assert asked == queries(name, target)
    for step, query in enumerate(asked):
        assert all(query.hypothesis.accepts(earlier.word) == earlier.label for earlier in asked[:step])


def test_the_budget_is_twice_the_better_of_lstar_and_ttt():
    for seed in range(40):
        target = sample_dfa(1 + seed % 6, Random(seed))
        assert baseline(target).budget == 2 * min(len(queries("lstar", target)), len(queries("ttt", target)))
