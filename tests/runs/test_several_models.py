"""Which of a run's options reach which model."""

import json

import pytest

import hourglass
from hourglass import ModelSpec, UserError
from tests.helpers import REPLY, ROOT, command, run_arc, write_tasks
from tests.loopback import Loopback


@pytest.fixture
def own():
    with Loopback(lambda prompt: REPLY) as server:
        yield server


def test_a_role_on_ones_own_server_takes_nothing_that_is_meant_for_the_main_model(server, own, tmp_path):
    done = command(
        *("run", "arc", "--data", write_tasks(tmp_path / "tasks"), "--out", tmp_path / "run", "--json"),
        *("--graph", "hourglass", "--graph", "weak-init", "--model", "openai:gpt-5.5", "--base-url", server.openai_url),
        *("--effort", "high", "--tier", "flex", "--api", "responses", "--price", "10,20", "--max-tokens", 777),
        *("--role", f"weak=openai:qwen3:8b,price=0,0,base-url={own.openai_url}"),
    )
    assert [row["cost_usd"] for row in json.loads(done.stdout)["results"]] == [pytest.approx(0.003), 0]
    assert {(body["reasoning"]["effort"], body["service_tier"]) for body in server.requests} == {("high", "flex")}
    assert own.requests[0].keys() - {"stream"} == {"messages", "model", "max_tokens"}

    with Loopback(lambda prompt: REPLY) as moved:
        assert hourglass.resume(tmp_path / "run", samples=2, base_url=moved.openai_url, progress=False).complete
    assert (len(server.prompts), len(moved.prompts), len(own.prompts)) == (3, 3, 6)


def test_a_role_shares_the_runs_server_but_not_its_effort(server, tmp_path):
    run_arc(server, tmp_path, graphs="weak-init", roles={"weak": "openai:gpt-4o"}, effort="high")
    assert [body.get("reasoning_effort") for body in server.requests] == [None] * 3


@pytest.mark.parametrize("price", ["0,0", "5,30"])
def test_one_price_for_two_models_is_refused(server, own, tmp_path, price):
    weak = ModelSpec(name="openai:qwen3", base_url=own.openai_url)
    with pytest.raises(UserError, match="openai:qwen3,price="):
        run_arc(server, tmp_path, graphs="weak-init", roles={"weak": weak}, price=price)


def test_each_host_gets_its_own_key_and_none_is_shared(server, own, tmp_path, monkeypatch):
    weak = ModelSpec(name="openai:qwen3", base_url=own.openai_url.replace("127.0.0.1", "localhost"))
    options = {"graphs": ["hourglass", "weak-init"], "roles": {"weak": weak}}
    monkeypatch.setenv("HOURGLASS_API_KEY", "first-key")
    with pytest.raises(UserError, match="HOURGLASS_127_0_0_1_API_KEY, HOURGLASS_LOCALHOST_API_KEY"):
        run_arc(server, tmp_path, **options)
    assert not server.requests and not own.requests

    monkeypatch.setenv("HOURGLASS_LOCALHOST_API_KEY", "second-key")
    assert run_arc(server, tmp_path, **options).complete
    sent = [{headers["Authorization"] for headers in host.headers} for host in (server, own)]
    assert sent == [{"Bearer first-key"}, {"Bearer second-key"}]


def test_one_server_may_be_free_for_all_its_models(server, tmp_path):
    run = run_arc(server, tmp_path, model=["openai:a", "openai:b"], price="0,0")
    assert [row.cost_usd for row in run.results] == [0, 0]


def test_a_recipes_model_keeps_its_effort_when_given_an_option_of_its_own(server, tmp_path):
    options = "--data", write_tasks(tmp_path / "tasks"), "--samples", 1, "--out", tmp_path / "run"
    model = f"openai:gpt-5.5,base-url={server.openai_url}"
    assert command("experiment", ROOT / "experiments/table2-arc.toml", "--model", model, *options).returncode == 0
    assert {body["reasoning_effort"] for body in server.requests} == {"medium"}


@pytest.mark.parametrize(("own", "said"), [("efort=low", "Did you mean 'effort'"), ("price=5", "INPUT,OUTPUT")])
def test_a_mistake_in_a_models_own_options_is_named(server, tmp_path, own, said):
    done = command("run", "arc", "--model", f"openai:gpt-5.5,{own}", "--base-url", server.openai_url, cwd=tmp_path)
    assert done.returncode == 2 and said in done.stderr


def test_a_run_is_reused_when_a_model_joins_it_or_leaves(server, tmp_path):
    pilot = run_arc(server, tmp_path)
    both = run_arc(
        server, tmp_path, model=["openai:gpt-4o", "openai:gpt-5.5"], reuse=pilot.folder, out=tmp_path / "both"
    )
    alone = run_arc(server, tmp_path, model="openai:gpt-4o", reuse=both.folder, out=tmp_path / "alone")
    assert alone.complete and [body["model"] for body in server.requests] == ["gpt-5.5"] * 3 + ["gpt-4o"] * 3
