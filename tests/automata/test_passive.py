from random import Random

import pytest

from hourglass.automata import sample_dfa
from hourglass.automata.passive import PASSIVE_LEARNERS, infer, recovers
from tests.automata.helpers import words

each_learner = pytest.mark.parametrize("learner", PASSIVE_LEARNERS.values())


def cases(count, states, labels):
    random = Random(0)
    for _ in range(count):
        target = sample_dfa(states, random)
        yield target, {word: target.accepts(word) for word in random.sample(words(2, 6), labels)}


@each_learner
def test_the_result_fits_the_labels_and_stopping_early_never_changes_the_verdict(learner):
    verdicts = set()
    for target, labels in [*cases(30, 3, 15), *cases(20, 5, 40), *cases(1, 2, 0)]:
        found = infer(learner, labels, "ab")
        assert all(found.accepts(word) == label for word, label in labels.items())
        assert recovers(learner, labels, target) == (found == target.minimal())
        verdicts.add(found == target.minimal())
    assert verdicts == {True, False}


@each_learner
def test_every_short_word_is_enough_to_recover_a_small_target(learner):
    assert all(recovers(learner, labels, target) for target, labels in cases(10, 3, 127))


def test_evidence_recovers_more_targets_than_the_first_merge_that_fits():
    wins = {
        name: sum(recovers(learner, labels, target) for target, labels in cases(40, 6, 50))
        for name, learner in PASSIVE_LEARNERS.items()
    }
    assert min(wins["edsm"], wins["blue-fringe"]) > wins["rpni"]
