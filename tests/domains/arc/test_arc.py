import json
import random

import pytest

import hourglass
from hourglass import UserError
from hourglass.domains.arc import Arc
from hourglass.domains.arc.grids import contrast
from tests.helpers import RIGHT, mirror_task, reply_with, run_arc, write_tasks


def save(path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def test_the_bundled_sets_are_arc_agi_2(tmp_path):
    evaluation = Arc().load(None)
    assert (len(evaluation), sum(len(problem.answers) for problem in evaluation)) == (120, 167)
    assert len(Arc().load(type(tmp_path)("training"))) == 1000


def test_a_file_a_folder_and_kaggles_files_hold_the_same_task(tmp_path):
    task = mirror_task(0, queries=2)
    folder = write_tasks(tmp_path / "tasks", queries=2)
    (kaggle := tmp_path / "kaggle").mkdir()
    hidden = {"t0": task | {"test": [{"input": pair["input"]} for pair in task["test"]]}}
    challenges = save(kaggle / "arc-agi_evaluation_challenges.json", hidden)
    assert Arc().load(challenges)[0].answers is None
    save(kaggle / "arc-agi_evaluation_solutions.json", {"t0": [pair["output"] for pair in task["test"]]})
    assert Arc().load(folder / "t0.json") == Arc().load(folder) == Arc().load(challenges) == Arc().load(kaggle)
    assert Arc().load(challenges.rename(kaggle / "arc-agi_evaluation_challenges (1).json")) == Arc().load(folder)


def with_input(grid):
    return mirror_task(0) | {"train": [{"input": grid, "output": [[1]]}]}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"train": [', "malformed JSON.*line 1"),
        ("[" * 5000, "malformed JSON"),
        ([1, 2], "expected a task"),
        (with_input([[1, 2], [3]]), r"train\[0\].input: the grid is ragged"),
        (with_input([[1, 10]]), r"cell \(0, 1\) is 10, not a colour"),
        (with_input([[True]]), "not a colour"),
        (with_input([[[1]]]), "not a colour"),
        (with_input([]), "empty"),
        (with_input([[0] * 31]), "past the limit of 30x30"),
        ({"train": mirror_task(0)["train"]}, "test: Field required"),
        ({"a": mirror_task(0) | {"train": []}}, "task a: train: List should have at least 1"),
        (mirror_task(0) | {"test": [{"input": [[1]], "output": [[1]]}, {"input": [[1]]}]}, "1 answers for 2 queries"),
    ],
)
def test_a_bad_task_is_refused_with_its_file_and_cause(tmp_path, content, words):
    with pytest.raises(UserError, match=f"bad.json.*{words}"):
        Arc().load(save(tmp_path / "bad.json", content))


@pytest.mark.parametrize(
    ("program", "passed", "reason"),
    [
        (RIGHT, True, "1 of 1"),
        ("import numpy as np\ndef transform(g): return np.fliplr(g)", True, "1 of 1"),
        ("import numpy as np\ndef transform(g): return np.fliplr(g) * 1.0", True, "1 of 1"),
        ("def transform(g):\n print('x')\n for r in g: r.reverse()\n return tuple(map(tuple, g))", True, "1 of 1"),
        (RIGHT + "if __name__ == '__main__':\n    raise SystemExit", True, "1 of 1"),
        ("def transform(g): return g", False, "0 of 1"),
        ("def transform(g): return [[1], [1, 2]]", False, "ragged"),
        ("def transform(g): return [[11]]", False, "not a colour"),
        ("def transform(g): return None", False, "list of rows"),
        ("def transform(g): return 1 / 0", False, "ZeroDivisionError"),
        ("def transform(g", False, "SyntaxError"),
    ],
)
def test_check_scores_programs_as_models_write_them(tmp_path, program, passed, reason):
    [verdict] = hourglass.check("arc", [{"task": "t0", "artifact": program}], data=write_tasks(tmp_path))
    assert verdict.passed == passed
    assert reason in verdict.reason


def test_a_task_scores_its_share_of_queries_and_tasks_weigh_the_same(server, tmp_path):
    folder = write_tasks(tmp_path / "tasks")
    half = mirror_task(1, queries=2)
    half["test"][1]["output"] = [[0]]
    save(folder / "half.json", half)
    assert run_arc(server, tmp_path, data=folder).results[0].pass_at == {"1": 0.75}


def test_without_answers_a_run_predicts_and_says_that_it_is_unscored(server, tmp_path):
    task = mirror_task(0)
    answer = task["test"][0].pop("output")
    run = run_arc(server, tmp_path, data=save(tmp_path / "t.json", task))
    assert run.results[0].pass_at == {}
    assert "unscored" in repr(run)
    assert run.journal.predictions("hourglass", "t", 0) == [answer]


@pytest.mark.parametrize("form", ["{}", "\n```json\n{}\n```\n"])
@pytest.mark.parametrize("wrapped", [True, False])
def test_raw_answers_directly(server, tmp_path, form, wrapped):
    grid = mirror_task(0)["test"][0]["output"]
    server.reply = lambda prompt: f"<answer>{form.format([grid] if wrapped else grid)}</answer>"
    [row] = run_arc(server, tmp_path, graphs="raw").results
    assert (row.pass_at, row.calls) == ({"1": 1}, 1)


def test_feedback_shows_every_wrong_cell_and_no_other():
    rng = random.Random(0)
    for _ in range(100):
        expected = [rng.choices(range(10), k=12) for _ in range(12)]
        wrong = set(rng.sample([(r, c) for r in range(12) for c in range(12)], rng.randint(1, 144)))
        got = [[(cell + ((r, c) in wrong)) % 10 for c, cell in enumerate(row)] for r, row in enumerate(expected)]
        lines = contrast(expected, got).split(f"Wrong cells: {len(wrong)}.\n")[1].splitlines()
        if lines[0].startswith("This map"):
            assert {(r, c) for r, row in enumerate(lines[1:]) for c, x in enumerate(row.split()) if x != "."} == wrong
        else:
            assert lines == [f"({r}, {c}) is {got[r][c]}, should be {expected[r][c]}" for r, c in sorted(wrong)]


def test_a_program_that_exits_becomes_feedback(server, tmp_path):
    exits = reply_with("import os\ndef transform(grid):\n    os._exit(1)\n")
    server.reply = lambda prompt: reply_with(RIGHT) if "<feedback>" in prompt else exits
    [row] = run_arc(server, tmp_path).results
    assert (row.pass_at, row.calls) == ({"1": 1}, 4)
    assert "Example 1 fails" in server.prompts[-1]


@pytest.mark.parametrize(("crashes_on", "fits", "score"), [("train", 0, 1), ("test", 1, 0)])
def test_a_crash_on_an_example_or_on_a_query_does_not_spoil_the_other(server, tmp_path, crashes_on, fits, score):
    fatal = mirror_task(0)[crashes_on][0]["input"]
    program = f"import os\ndef transform(g):\n    return os._exit(1) if g == {fatal} else [r[::-1] for r in g]\n"
    server.reply = lambda prompt: reply_with(program)
    [row] = run_arc(server, tmp_path, rounds=0).results
    assert (row.fits, row.pass_at["1"]) == (fits, score)
