import json
import os
import random
import subprocess
import sys
from itertools import cycle
from pathlib import Path

import pytest

import hourglass
from hourglass import UserError
from hourglass.analysis.exports import file_names
from tests.analysis.journals import write_run
from tests.helpers import RIGHT, WRONG, command, mirror_task, reply_with, run_arc, write_tasks

SCORER = os.environ.get("HOURGLASS_TEST_ARCPRIZE")
"""A checkout of arcprize/arc-agi-benchmarking."""
UPSIDE_DOWN = "def transform_puzzle(grid):\n    return grid[::-1]\n"
SOMETIMES = "def transform_puzzle(grid):\n    return [row[::-1] for row in grid] if grid[0][0] % 2 else None\n"


def drawing(server, tmp_path, programs, **options):
    """A run whose samples write these programs in turn."""
    turns = cycle(programs)
    server.reply = lambda prompt: reply_with(next(turns))
    return run_arc(server, tmp_path, graphs="self-refine", rounds=0, concurrency=1, **options)


def test_kaggle_gets_two_attempts_chosen_by_vote_and_not_by_the_answers(server, tmp_path):
    lucky = f"def transform_puzzle(grid):\n    return {mirror_task(0)['test'][0]['output']}\n"
    run = drawing(server, tmp_path, [WRONG] * 3 + [UPSIDE_DOWN] * 2 + [lucky], samples=6)
    exported = hourglass.export(run, "kaggle", tmp_path / "submission.json")
    query = mirror_task(0)["test"][0]["input"]
    assert json.loads(exported.out.read_text()) == {"t0": [{"attempt_1": query, "attempt_2": query[::-1]}]}
    assert (exported.score, run.results[0].best_of_k) == (0, 1)


def test_a_query_without_a_prediction_gets_placeholders_and_the_score_is_printed(server, tmp_path):
    run = drawing(server, tmp_path, [SOMETIMES], data=write_tasks(tmp_path / "tasks", 4, queries=2))
    done = command("export", run.folder, "--format", "kaggle", "--out", tmp_path / "s.json")
    queries = [query for task in json.loads((tmp_path / "s.json").read_text()).values() for query in task]
    assert [query["attempt_2"] for query in queries] == [[[0, 0], [0, 0]]] * 8
    assert 0 < run.results[0].pass_at["1"] < 1
    assert f"score {run.results[0].pass_at['1']:.1%}" in done.stdout


def test_tasks_without_answers_are_exported_unscored(server, tmp_path):
    task = mirror_task(0)
    answer = task["test"][0].pop("output")
    (data := tmp_path / "test_challenges.json").write_text(json.dumps({"a": task}))
    exported = hourglass.export(run_arc(server, tmp_path, data=data), "kaggle", tmp_path / "s.json")
    assert (exported.score, json.loads(exported.out.read_text())["a"][0]["attempt_1"]) == (None, answer)


def test_arcprize_gets_every_task_each_pair_with_its_index_and_the_cost_once(server, tmp_path):
    run = run_arc(server, tmp_path, data=write_tasks(tmp_path / "tasks", 2, queries=2))
    out = hourglass.export(run, "arcprize", tmp_path / "out").out
    pairs = [pair for task in ("t0", "t1") for pair in json.loads((out / f"{task}.json").read_text())]
    attempts = [pair[slot]["metadata"] for pair in pairs for slot in ("attempt_1", "attempt_2")]
    assert [attempt["pair_index"] for attempt in attempts] == [0, 0, 1, 1] * 2
    assert sum(attempt["cost"]["total_cost"] for attempt in attempts) == pytest.approx(run.results[0].cost_usd)


@pytest.mark.skipif(not SCORER, reason="set HOURGLASS_TEST_ARCPRIZE")
def test_the_official_scorer_agrees(server, tmp_path):
    data = write_tasks(tmp_path / "tasks", 9, queries=3)
    write_tasks(data, 4, queries=1)
    programs = random.Random(0).choices([RIGHT, WRONG, UPSIDE_DOWN, SOMETIMES, SOMETIMES], k=27)
    run = drawing(server, tmp_path, programs, data=data, samples=3)
    exported = hourglass.export(run, "arcprize", tmp_path / "out")
    options = [f"--task_dir={data}", f"--submission_dir={exported.out}", f"--results_dir={tmp_path}"]
    scorer = [sys.executable, "-B", "-m", "arc_agi_benchmarking.scoring.scoring", *options]
    subprocess.run(scorer, cwd=Path(SCORER, "src"), check=True)
    theirs = json.loads((tmp_path / "results.json").read_text())
    assert 0 < exported.score < 1
    assert theirs["score"] / theirs["total_tasks"] == pytest.approx(exported.score)
    assert theirs["total_cost"] == pytest.approx(run.results[0].cost_usd)


def test_a_submission_is_of_one_method_on_arc(server, tmp_path):
    run = run_arc(server, tmp_path, graphs=["hourglass", "plain"])
    with pytest.raises(UserError, match="--method one of: hourglass, plain"):
        hourglass.export(run, "kaggle", tmp_path / "s.json")
    with pytest.raises(UserError, match="is for ARC"):
        hourglass.export(write_run(tmp_path / "other", {"a": ["1"]}), "arcprize", tmp_path / "s")
    assert {path.name for path in tmp_path.iterdir()} == {"run", "tasks", "other"}
    assert hourglass.export(run, "kaggle", tmp_path / "s.json", method="plain").score == 1


def test_check_can_score_a_learners_automata_again(tmp_path):
    run = hourglass.run("dfa", graphs="ttt", limit=2, out=tmp_path / "run", progress=False)
    out = hourglass.export(run, "jsonl", tmp_path / "samples.jsonl").out
    assert [verdict.passed for verdict in hourglass.check("dfa", out)] == [True, True]


async def test_jsonl_has_a_line_for_each_sample_which_check_can_score_again(server, tmp_path):
    run = drawing(server, tmp_path, [RIGHT, WRONG], samples=2)
    out = (await hourglass.aexport(run, "jsonl", tmp_path / "samples.jsonl")).out
    scores = [json.loads(line)["score"] for line in out.read_text().splitlines()]
    assert sorted(scores) == [0, 1]
    assert [verdict.score for verdict in await hourglass.acheck("arc", out, data=tmp_path / "tasks")] == scores


def test_programs_stay_in_their_folder_whatever_the_tasks_are_called(server, tmp_path):
    ids = ["plain", "../../up", "/root", "PLAIN", "con", ".."]
    (data := tmp_path / "set.json").write_text(json.dumps({id: mirror_task(0) for id in ids}))
    run = run_arc(server, tmp_path, data=data, graphs={"../m": "self-refine"})
    out = hourglass.export(run, "programs", tmp_path / "deep/er/out").out
    written = list(tmp_path.rglob("*.py"))
    assert [path.parents[2] for path in written] == [out] * len(ids)
    assert {path.read_text().strip() for path in written} == {RIGHT.strip()}
    with pytest.raises(UserError, match="cannot read a task with the id"):
        hourglass.export(run, "arcprize", tmp_path / "prize")


def test_file_names_differ_even_where_letter_case_does_not_count():
    rng = random.Random(0)
    names = list({"".join(rng.choices("aA./ -é\0", k=rng.choice([0, 1, 2, 3, 300]))) for _ in range(500)})
    safe = file_names(names).values()
    assert len({name.lower() for name in safe}) == len(names)
    assert all(name[0].isalnum() and name.isascii() and len(name) < 100 and not {"/", "."} & {*name} for name in safe)


def test_neither_the_journal_nor_the_input_is_overwritten(server, tmp_path):
    run = run_arc(server, tmp_path)
    (tmp_path / "link").symlink_to(tmp_path / "tasks/t0.json")
    before = (tmp_path / "tasks/t0.json").read_bytes()
    for out in (
        "run/journal.sqlite",
        "run/journal.sqlite-wal",
        "tasks/t0.json",
        "link",
        "tasks",
        "run",
        "tasks/s.json",
    ):
        for format in ("kaggle", "arcprize"):
            with pytest.raises(UserError, match="--out"):
                hourglass.export(run, format, tmp_path / out)
        with pytest.raises(UserError, match="--out"):
            hourglass.report(run, out=tmp_path / out)
    assert (tmp_path / "tasks/t0.json").read_bytes() == before
    assert hourglass.Run(run.folder).complete


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    (out := tmp_path / "samples.jsonl").touch(mode=0o600)
    hourglass.export(write_run(tmp_path / "run", {"a": ["1"]}), "jsonl", out)
    assert (out.stat().st_mode & 0o777, out.stat().st_size > 0) == (0o600, True)
