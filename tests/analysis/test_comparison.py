import csv
import io
import json
import random
from itertools import combinations
from statistics import fmean

import pytest

import hourglass
from hourglass import UserError
from tests.analysis.journals import write_run
from tests.helpers import command, run_arc


def test_scores_are_those_of_the_run(server, tmp_path):
    run = run_arc(server, tmp_path, tasks=2, graphs=["hourglass", "self-refine"], samples=2)
    rows = hourglass.compare(run).rows()
    assert [(r["method"], r["k"], r["value"]) for r in rows] == [
        (row.method, int(k), value) for row in run.results for k, value in row.pass_at.items()
    ]
    assert all(row["low"] < 0.5 and row["complete"] for row in rows)


def test_a_clear_gap_names_the_better_method_and_a_slight_one_the_tasks_needed(tmp_path):
    methods = {"a": ["1"] * 15 + ["0"] * 5, "b": ["1"] * 13 + ["0"] * 7, "c": ["0"] * 20}
    found = hourglass.compare(write_run(tmp_path, methods))
    slight, clear, _ = found.rows("differences")
    assert (clear["better"], clear["value"], clear["p_holm"]) == ("a", 0.75, pytest.approx(3 * 2 / 2**15))
    assert 0 < clear["joint_low"] < clear["low"] < 0.75
    assert (slight["better"], slight["p"]) == (None, 0.5)
    assert f"cannot tell: needs about {slight['tasks_needed']} tasks" in str(found)


def test_a_baseline_leaves_out_the_other_pairs(tmp_path):
    run = write_run(tmp_path, {"a": ["1"], "b": ["0"], "c": ["1"]})
    rows = hourglass.compare(run, baseline="b").rows("differences")
    assert [(row["method"], row["against"], row["value"]) for row in rows] == [("a", "b", 1), ("c", "b", 1)]
    with pytest.raises(UserError, match="Unknown method 'd'"):
        hourglass.compare(run, baseline="d")


def test_a_grid_is_compared_along_one_graph_or_one_model(server, tmp_path):
    run = run_arc(server, tmp_path, graphs=["self-refine", "raw"], model=["openai:gpt-5.5", "openai:gpt-4o"])
    pairs = [f"{row['method']} {row['against']}".split() for row in hourglass.compare(run).rows("differences")]
    assert [len(set(words)) for words in pairs] == [4] * 4  # "on", and three of two graphs and two models
    rows = hourglass.compare(run, baseline="self-refine").rows("differences")
    assert [(row["method"], row["against"]) for row in rows] == [
        ("raw on gpt-5.5", "self-refine on gpt-5.5"),
        ("raw on gpt-4o", "self-refine on gpt-4o"),
    ]


def test_a_model_at_another_temperature_is_another_model(server, tmp_path):
    models = [hourglass.ModelSpec(name="openai:gpt-4o", temperature=temperature) for temperature in (0, 1)]
    run = run_arc(server, tmp_path, graphs=["self-refine", "raw"], model=models)
    assert len(hourglass.compare(run).rows("differences")) == 4
    assert len(hourglass.compare(run, baseline="raw").rows("differences")) == 2


def test_items_of_one_puzzle_count_as_one(tmp_path):
    methods = {"a": ["1"] * 12, "b": ["0"] * 12}
    [apart] = hourglass.compare(write_run(tmp_path / "apart", methods)).rows("differences")
    [grouped] = hourglass.compare(write_run(tmp_path / "grouped", methods, clusters="xxxxyyyyzzzz")).rows("differences")
    assert (apart["better"], grouped["better"], grouped["p"]) == ("a", None, 0.25)


def test_tasks_that_one_method_alone_solves_are_listed(tmp_path):
    run = write_run(tmp_path, {"a": ["01", "11", "00", "11"], "b": ["00", "10", "10", ".."]})
    assert {row["method"]: row["alone"] for row in hourglass.compare(run).rows("alone")} == {"a": ["t0"], "b": ["t2"]}


def test_at_equal_dollars_a_cheap_method_draws_more_samples(tmp_path):
    rng = random.Random(0)
    cheap = ["".join(rng.choices("10f", k=4)) for _ in range(6)]
    run = write_run(tmp_path, {"dear": ["1000"] * 6, "cheap": cheap}, prices={"dear": 2.0, "cheap": 1.0})
    row = hourglass.compare(run).rows("equal_dollars")[1]
    pairs = [pair for task in cheap for pair in combinations(task, 2)]
    assert (row["method"], row["budget"], row["samples"]) == ("cheap", 2, 2)
    assert row["pass_at_k"] == pytest.approx(fmean("1" in pair for pair in pairs))
    assert row["value"] == pytest.approx(fmean(p.count("1") / max(1, 2 - p.count("0")) for p in pairs))


def test_a_method_that_drew_too_few_samples_to_match_is_marked(tmp_path):
    found = hourglass.compare(write_run(tmp_path, {"dear": ["1"], "cheap": ["1"]}, prices={"dear": 5.0}))
    assert [row["underspent"] for row in found.rows("equal_tokens")] == [False, True]


def test_equal_spend_is_on_the_tasks_that_every_method_has(tmp_path):
    found = hourglass.compare(write_run(tmp_path, {"done": ["1", "0", "0"], "going": ["1", ".", "."]}))
    assert [(row["value"], row["tasks"]) for row in found.rows("equal_dollars")] == [(1, 1), (1, 1)]
    assert "1 of 3" in found.tables["equal_dollars"].caption


def test_runs_at_different_prices_say_so(server, tmp_path):
    runs = [run_arc(server, tmp_path, tier=tier, out=tmp_path / tier) for tier in ("standard", "flex")]
    assert "The runs differ in tier: standard in standard, flex in flex." in hourglass.compare(*runs).notes


def test_an_unknown_price_is_not_free(tmp_path):
    found = hourglass.compare(write_run(tmp_path, {"a": ["1"], "b": ["1"]}, prices={"b": None}))
    assert (found.rows("equal_dollars"), len(found.rows("equal_tokens"))) == ([], 2)


def test_an_incomplete_run_is_marked_and_its_missing_samples_are_not_wrong(tmp_path):
    found = hourglass.compare(write_run(tmp_path, {"a": ["11", "1.", ".."], "b": ["..", "..", ".."]}))
    assert [(r["k"], r["value"], r["tasks"], r["complete"]) for r in found.rows()] == [
        (1, 1, 2, False),
        (2, 1, 1, False),
    ]
    assert "a (incomplete)" in str(found)
    assert found.to_json()["status"] == "stopped"


@pytest.mark.parametrize(
    ("other", "cause"),
    [({"methods": {"a": ["1", "1"]}}, "only in .*two: t1"), ({"methods": {"a": ["1"]}, "answer": "x"}, "answers: t0")],
)
def test_runs_on_different_data_are_refused(tmp_path, other, cause):
    with pytest.raises(UserError, match=f"different data.*{cause}"):
        hourglass.compare(write_run(tmp_path / "one", {"a": ["1"]}), write_run(tmp_path / "two", **other))


async def test_methods_of_one_name_are_told_apart_by_their_runs(tmp_path):
    one, two = (write_run(tmp_path / name, {"a": ["1"]}) for name in ("one", "two"))
    assert [row["method"] for row in (await hourglass.acompare(one, two, one)).rows()] == ["a (one)", "a (two)"]


@pytest.mark.parametrize("format", ["terminal", "markdown", "latex", "csv", "json"])
def test_every_format_carries_the_caveats(tmp_path, format):
    run = write_run(tmp_path, {"a": ["1", "."], "b\x1b[2J": ["0", "1"]}, caveats=("Replayed, so no model",))
    done = command("compare", run, "--format", format)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Replayed, so no model" in done.stdout
    assert "incomplete" in done.stdout
    assert "\x1b" not in done.stdout


def test_csv_carries_the_caveats_even_with_no_score(tmp_path):
    assert "incomplete" in hourglass.compare(write_run(tmp_path, {"a": ["."]})).to_csv()


def test_names_stay_text_in_every_format(tmp_path):
    name = "=1|<b>&\\x{y}_%\n[red]"
    found = hourglass.compare(write_run(tmp_path, {name: ["1"], "b": ["0"]}))
    assert r"| =1\|\<b\>\&\\x{y}\_% \[red\] |" in found.to_markdown()
    assert r"=1\textbar{}\textless{}b\textgreater{}\&\textbackslash{}x\{y\}\_\% {[}red{]} &" in found.to_latex()
    assert next(csv.DictReader(io.StringIO(found.to_csv())))["method"].startswith("'=1|")
    assert json.loads(json.dumps(found.to_json()))["scores"][0]["method"] == name
    assert "[red]" in str(found)


def test_a_long_table_goes_on_in_a_second_latex_float(tmp_path):
    latex = hourglass.compare(write_run(tmp_path, {f"m{n}": ["1"] for n in range(10)})).to_latex()
    assert (latex.count("cannot tell"), latex.count("Paired differences, continued")) == (45, 1)


def test_a_folder_that_is_no_run_is_a_mistake(tmp_path):
    done = command("compare", tmp_path)
    assert (done.returncode, "is not a run" in done.stderr) == (2, True)
