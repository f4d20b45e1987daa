import asyncio
import json

import pytest

import hourglass
from hourglass import Graph, ModelSpec, Parallel, Stage
from tests.helpers import REPLY, command, run_arc, write_tasks
from tests.loopback import Answer, Failure


def costing(dollars, after=0):
    """A reply of GPT-5.5 that costs this much."""
    return asyncio.sleep(after, Answer(REPLY, input_tokens=0, output_tokens=round(dollars / 30e-6)))


def test_the_cap_is_ten_dollars_unless_set_and_a_hundred_calls_cannot_jump_it(server, tmp_path):
    server.reply = lambda prompt: costing(3)
    run = run_arc(server, tmp_path, tasks=100, concurrency=100)
    assert run.results[0].cost_usd == pytest.approx(9) and "--budget" in run.stopped


def test_with_a_cap_on_replies_the_budget_is_never_passed(server, tmp_path):
    server.reply = lambda prompt: costing(0.3 if len(server.prompts) > 12 else 0.003)
    run = run_arc(server, tmp_path, tasks=50, budget=2, max_tokens=10_000)
    assert 1.5 < run.results[0].cost_usd <= 2


@pytest.mark.parametrize("failure", [Failure("disconnect"), Failure(504)])
def test_a_gateway_that_cuts_off_long_calls_cannot_run_up_the_bill(server, tmp_path, monkeypatch, failure):
    monkeypatch.setattr("hourglass.runs.desk.gate.WORKED_SECONDS", 0)
    server.reply = lambda prompt: costing(3) if len(server.prompts) == 1 else failure
    assert "cut off (2)" in run_arc(server, tmp_path).stopped and len(server.prompts) == 3


def test_a_small_budget_is_enough_for_a_cheap_run(server, tmp_path):
    assert run_arc(server, tmp_path, tasks=3, budget=0.03).complete


def test_a_budget_of_nothing_makes_no_call(server, tmp_path):
    assert run_arc(server, tmp_path, budget=0).stopped and not server.prompts


def test_stages_side_by_side_take_turns_under_a_tight_budget(server, tmp_path):
    branches = Parallel(*(Stage(tag, reads="task", writes=tag, prompt="Think.") for tag in ("phi", "rule")))
    graph = Graph(draft=(branches, Stage("implement", reads=("phi", "rule"), writes="artifact")))
    assert run_arc(server, tmp_path, tasks=3, graphs=graph, budget=0.03).complete


def test_the_budget_is_the_total_over_all_sittings(server, tmp_path):
    server.reply = lambda prompt: costing(0.3)
    options = "--model", "openai:gpt-5.5", "--base-url", server.openai_url, "--out", tmp_path / "run"
    done = command("run", "arc", "--data", write_tasks(tmp_path / "tasks", 3), *options, "--budget", 1)
    assert done.returncode == 3 and "$0.90 of its $1.00" in done.stderr
    assert hourglass.resume(tmp_path / "run", progress=False).stopped and len(server.prompts) == 3
    done = command("resume", tmp_path / "run", "--budget", 3, "--json")
    assert done.returncode == 0 and json.loads(done.stdout)["results"][0]["cost_usd"] == pytest.approx(2.7)


def test_an_unknown_price_is_shown_as_unknown_and_tokens_can_be_capped(server, tmp_path):
    run = run_arc(server, tmp_path, tasks=9, model="openai:homegrown", token_budget=2000)
    (row,) = run.results
    assert row.cost_usd is None and "unknown" in repr(run) and "--token-budget" in run.stopped
    assert 0 < row.input_tokens + row.output_tokens <= 2000


def test_a_given_price_is_billed_and_capped(server, tmp_path):
    run = run_arc(server, tmp_path, tasks=9, model="openai:homegrown", price="0,2000", budget=1.05)
    assert run.results[0].cost_usd == pytest.approx(1)


def test_a_hosted_model_of_unknown_price_is_not_unlimited(server, tmp_path, monkeypatch):
    monkeypatch.setattr("hourglass.models.keys.OWN_MACHINE", ())
    server.reply = lambda prompt: costing(3)
    run = run_arc(server, tmp_path, tasks=9, model="openai:brand-new")
    assert (run.results[0].calls, run.results[0].cost_usd) == (3, None) and "--price" in run.stopped


def test_adding_samples_or_a_graph_pays_only_for_what_is_new(server, tmp_path):
    folder = run_arc(server, tmp_path, tasks=2).folder
    hourglass.resume(folder, samples=3, progress=False)
    assert len(server.prompts) == 2 * 3 * 3
    run = hourglass.resume(folder, graphs="self-refine", progress=False)
    assert len(server.prompts) == 18 + 2 * 3 and [row.calls for row in run.results] == [18, 6]


def test_short_replies_at_low_effort_say_nothing_of_the_same_model_at_high_effort(server, tmp_path):
    server.reply = lambda prompt, body: costing(3, after=0.1) if body["reasoning_effort"] == "high" else REPLY
    low, high = (ModelSpec(name="openai:gpt-5.5", effort=effort) for effort in ("low", "high"))
    run = run_arc(server, tmp_path, tasks=40, graphs="self-refine", model=[low, high], budget=40)
    assert 30 < sum(row.cost_usd for row in run.results) <= 40
