import json
import re
from collections import Counter

import pytest

import hourglass
from hourglass import UserError
from hourglass.domains.dfa import Dfa
from tests.automata.helpers import counter
from tests.domains.dfa.helpers import NOTHING, ODD_BS, run_dfa, write_targets


def test_the_suite_has_ten_minimal_targets_of_each_size_and_follows_the_seed():
    problems = Dfa().load(None)
    assert Counter(problem.answers.minimal().size for problem in problems) == dict.fromkeys(range(2, 10), 10)
    assert Counter(problem.band for problem in problems) == dict.fromkeys(["2-3", "4-5", "6-7", "8-9"], 20)
    assert problems == Dfa().load(None) != Dfa(seed=1).load(None)


def test_a_task_holds_nothing_of_its_target_but_the_alphabet():
    assert Dfa().load(None)[3].task == hourglass.Task(id="dfa-4", facts={"alphabet": ["a", "b"]})


def test_a_users_target_is_banded_by_its_minimal_size(tmp_path):
    padded = ODD_BS | {"transitions": [[0, 1], [1, 2], [2, 1], [3, 3], [0, 0]], "id": "mine", "note": "ignored"}
    problems = Dfa().load(write_targets(tmp_path, padded, NOTHING | {"alphabet": [0, 1], "id": None}))
    assert [(problem.task.id, problem.band) for problem in problems] == [("mine", "2-3"), ("dfa-2", "1")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (json.dumps(ODD_BS | {"start": 5}), "start: there is no state 5"),
        (json.dumps(ODD_BS | {"transitions": [[0, 1], [0]]}), "transitions[1]: expected 2 successors"),
        (json.dumps(ODD_BS | {"transitions": [[0, 1], [0, "x"]]}), "transitions[1][1]"),
        (json.dumps(ODD_BS | {"accepting": [True, False]}), "accepting[0]"),
        (json.dumps(ODD_BS | {"transitions": [[0, 0]] * 2001}), "there are 2,001 states"),
        (json.dumps(ODD_BS | {"alphabet": ["insert coin", "push"]}), "alphabet: rename 'insert coin'"),
        (json.dumps(NOTHING), "alphabet: Field required"),
        ("[1]", "expected one automaton"),
        ('{"alphabet": ', "malformed JSON"),
    ],
)
def test_a_malformed_target_is_refused_by_its_line(tmp_path, line, cause):
    path = tmp_path / "targets.jsonl"
    path.write_text(f"{json.dumps(ODD_BS)}\n\n{line}\n")
    with pytest.raises(UserError, match=re.escape(f"targets.jsonl, line 3: {cause}")):
        Dfa().load(path)


@pytest.mark.parametrize("option", [{"bands": "9-8"}, {"bands": "0"}, {"bands": "5000"}, {"alphabet": "a,b"}])
def test_a_suite_that_cannot_be_drawn_is_refused(option):
    with pytest.raises(UserError, match=f"Option {next(iter(option))}"):
        Dfa(**option).load(None)


def test_check_scores_automata_however_a_model_writes_them(tmp_path):
    ends_at_b = ODD_BS | {"transitions": [[0, 1], [2, 2], [2, 2]]}
    forms = [
        ends_at_b,
        {"start": 0.0, "accepting": [1.0], "transitions": [[0.0, 1.0], [None, None]]},
        {"start": "p", "accepting": ["q"], "transitions": {"p": {"a": "p", "b": "q"}, "q": {}}},
        {"alphabet": ["b", "a"], "start": 0, "accepting": [1], "transitions": [[1, 0], []]},
    ]
    right = [*map(json.dumps, forms), f"Here:\n```json\n{json.dumps(ends_at_b)}\n```"]
    wrong = {
        json.dumps(NOTHING): "the target accepts",
        json.dumps(NOTHING | {"start": 3}): "state 3 has no row",
        json.dumps(NOTHING | {"transitions": [[0, 0, 0]]}): "and no more",
        json.dumps(NOTHING | {"transitions": [0]}): "must be a list",
        json.dumps(NOTHING | {"alphabet": ["x", "y"]}): "alphabet must be a, b",
        "{": "malformed",
        "": "no fenced json",
    }
    candidates = [{"task": "dfa-1", "artifact": text} for text in [*right, *wrong]]
    verdicts = hourglass.check("dfa", candidates, data=write_targets(tmp_path, ends_at_b))
    assert [verdict.passed for verdict in verdicts] == [True] * len(right) + [False] * len(wrong)
    for verdict, cause in zip(verdicts[len(right) :], wrong.values(), strict=True):
        assert cause in verdict.reason


def test_a_target_too_deep_to_learn_is_refused_before_the_run_begins(tmp_path, monkeypatch):
    monkeypatch.setattr("hourglass.automata.teacher.MAX_LETTERS_ASKED", 10_000)
    with pytest.raises(UserError, match="Task dfa-1 is too deep"):
        run_dfa(tmp_path, "ttt", target=counter(60).model_dump())
    assert not (tmp_path / "run").exists()


def test_states_written_as_floats_or_text_give_the_same_target(tmp_path):
    exported = ODD_BS | {"start": "0", "accepting": [1.0], "transitions": [[0.0, "1"], [1, 0]]}
    one, other = Dfa().load(write_targets(tmp_path, ODD_BS, exported))
    assert one.answers == other.answers
