from random import Random

import pytest

from hourglass.automata import DFA, read_word, spell
from tests.automata.helpers import HAS_B, any_dfa, words


def test_automata_have_equal_minimal_forms_exactly_when_their_languages_are_equal():
    random = Random(0)
    forms = {}
    for _ in range(1500):
        dfa = any_dfa(random.randint(1, 4), random)
        language = tuple(map(dfa.accepts, words(2, 7)))
        assert tuple(map(dfa.minimal().accepts, words(2, 7))) == language
        assert forms.setdefault(language, dfa.minimal()) == dfa.minimal()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"start": 2}, "start: there is no state 2"),
        ({"start": True}, "valid integer"),
        ({"accepting": [-1]}, "accepting: there is no state -1"),
        ({"transitions": [[0, 1], [0]]}, r"transitions\[1\]: expected 2 successors"),
        ({"transitions": [[0, 1], [0, 7]]}, "transitions: there is no state 7"),
        ({"transitions": []}, "there are 0 states"),
        ({"transitions": [[0, 0]] * 2001}, "needs 1 to 2,000"),
        ({"alphabet": ["a", "a"]}, "distinct"),
        ({"alphabet": ["a", ""]}, "not empty"),
        ({"alphabet": []}, "0 letters"),
        ({"alphabet": list("abcdef"), "transitions": [[0] * 6] * 2000}, "the limit is 10,000"),
    ],
)
def test_a_malformed_automaton_is_refused_with_the_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        DFA(**HAS_B.model_dump() | change)


@pytest.mark.parametrize("alphabet", ["ab", ("push", "pop"), ("a", "aa")])
def test_a_word_survives_spelling(alphabet):
    assert [read_word(spell(word, alphabet), alphabet) for word in words(2, 4)] == words(2, 4)
