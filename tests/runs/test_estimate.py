import json

import pytest

import hourglass
from tests.helpers import command, run_arc, write_tasks


def test_a_dry_run_makes_no_call_and_no_folder(server, tmp_path):
    options = "--model", "openai:gpt-5.5", "--base-url", server.openai_url, "--samples", 2, "--dry-run", "--json"
    done = command("run", "arc", "--limit", 10, *options, cwd=tmp_path)
    (row,) = json.loads(done.stdout)["results"]
    assert done.returncode == 0 and not server.prompts and not list(tmp_path.iterdir())
    assert row["calls"] == [60, 80, 160] and 0 < row["cost_usd"][0] < row["cost_usd"][1] < row["cost_usd"][2]


@pytest.mark.parametrize(
    ("model", "calls", "tokens"), [("openai:gpt-5.5", 3.7, 61_911), ("google:gemini", 4.4, 122_007)]
)
def test_the_papers_runs_lie_within_the_range(model, calls, tokens):
    (row,) = hourglass.estimate("arc", model=model).results
    assert row.calls[0] < 120 * calls < row.calls[2]
    assert row.input_tokens[1] + row.output_tokens[1] == pytest.approx(120 * tokens, rel=0.25)


def test_a_cheap_tier_halves_the_estimate_and_an_unknown_price_stays_unknown():
    def dollars(**options):
        return hourglass.estimate("arc", limit=3, **{"model": "openai:gpt-5.5"} | options).results[0].cost_usd

    assert dollars(tier="batch")[1] == pytest.approx(dollars()[1] / 2)
    assert dollars(model="openai:homegrown") is None and dollars(
        model="openai:homegrown", price="5,30"
    ) == pytest.approx(dollars())


def test_an_earlier_run_predicts_a_larger_one(server, tmp_path):
    earlier = run_arc(server, tmp_path, tasks=2)
    options = {"data": write_tasks(tmp_path / "more", 20), "model": "openai:gpt-5.5", "like": earlier.folder}
    (row,) = hourglass.estimate("arc", samples=5, **options).results
    assert row.calls == (300, 300, 300) and row.cost_usd[1] == pytest.approx(50 * earlier.results[0].cost_usd)
    with pytest.raises(hourglass.UserError, match="no finished sample of raw"):
        hourglass.estimate("arc", graphs="raw", **options)


def test_samples_that_will_be_copied_are_left_out(server, tmp_path):
    earlier = run_arc(server, tmp_path, tasks=2)

    def calls(**changes):
        options = {"data": write_tasks(tmp_path / "more", 3), "model": "openai:gpt-5.5", "reuse": earlier.folder}
        return hourglass.estimate("arc", like=earlier.folder, **options | changes).results[0].calls

    assert calls(samples=2) == (12, 12, 12) and calls(limit=2) == (0, 0, 0)
    assert calls(rounds=8) == (3, 9, 9) and calls(effort="high") == (9, 9, 9)


def test_a_dry_run_refuses_a_model_with_no_provider():
    with pytest.raises(hourglass.UserError, match="PROVIDER:NAME"):
        hourglass.estimate("arc", model="gpt-5.5", limit=1)
