"""Every shipped recipe, against a loopback server."""

import json

import pytest

import hourglass
from hourglass import UserError
from tests.domains.chip.problems import COUNTER, COUNTER_MODEL, variant, write
from tests.domains.dfa.helpers import proposing, write_targets
from tests.domains.linguini.conftest import ITEMS
from tests.helpers import REPLY, ROOT, command, reply_with, run_arc, write_tasks
from tests.loopback import Answer

FOURTH_A = {"alphabet": ["a"], "start": 0, "accepting": [3], "transitions": [[1], [2], [3], [0]]}
VECTORS = (
    '<vectors>{"clocks": ["clk"], "cycles": [{"inputs": {"rst_n": 0, "up": 0}, "outputs": {"count": 0}}]}</vectors>'
)


def arc(folder):
    return write_tasks(folder), REPLY


def refmodel(folder):
    return write(folder, COUNTER), VECTORS + reply_with(COUNTER_MODEL)


def verilog(folder):
    return write(folder, COUNTER), VECTORS + reply_with(variant(COUNTER)).replace("```python", "```verilog")


def linguini(folder):
    text, target = ITEMS["into English"]
    (folder / "task.json").write_text(json.dumps({"examples": [{"input": text, "target": target}]}))
    return folder / "task.json", f'{REPLY}<answer>["{target}"]</answer>'


def dfa(folder):
    return write_targets(folder, FOURTH_A), Answer(proposing(FOURTH_A), tool_calls=(("equivalence_query", FOURTH_A),))


RECIPES = {
    "table2-arc": (arc, 4),
    "table3-refmodel": (refmodel, 6),
    "table4-verilog": (verilog, 6),
    "table5-linguini": (linguini, 6),
    "table6-ablations": (arc, 14),
    "table7-competition": (arc, 3),
    "automata": (dfa, 6),
}


def test_every_recipe_is_listed():
    assert {path.stem for path in (ROOT / "experiments").glob("*.toml")} == RECIPES.keys()


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_runs_as_one_run_with_the_published_figures_beside_ours(server, tmp_path, name):
    make, rows = RECIPES[name]
    data, reply = make(tmp_path)
    server.reply = lambda prompt: reply
    recipe = ROOT / "experiments" / f"{name}.toml"
    run = hourglass.experiment(recipe, data=data, base_url=server.openai_url, out=tmp_path / "run", progress=False)
    assert (run.complete, len(run.results)) == (True, rows)
    figures = run.to_json()["published"]
    assert all(figure["ours"] is not None for figure in figures)
    assert figures[0]["ours"] == 100
    assert f"100.0 ({figures[0]['published']:.1f})" in repr(run)
    calls = len(server.prompts)
    assert hourglass.resume(run.folder).to_json() == run.to_json()
    assert len(server.prompts) == calls


def test_competitions_share_their_runs(server, tmp_path):
    options = "--data", write_tasks(tmp_path / "tasks"), "--base-url", server.openai_url, "--out", tmp_path / "run"
    done = command("experiment", ROOT / "experiments/table7-competition.toml", *options, "--json")
    assert [(row["runs"], row["calls"]) for row in json.loads(done.stdout)["results"]] == [(2, 6), (3, 9), (4, 12)]
    assert len(server.prompts) == 12


def test_paths_are_relative_to_the_recipe(server, tmp_path):
    write_tasks(tmp_path / "tasks")
    (tmp_path / "mine.py").write_text("from hourglass.graph.topologies import plain as graph")
    (tmp_path / "recipe.toml").write_text('domain = "arc"\ndata = "tasks"\ngraphs = ["mine.py:graph"]')
    options = {"model": "openai:gpt-5.5", "base_url": server.openai_url, "out": tmp_path / "run"}
    assert hourglass.experiment(tmp_path / "recipe.toml", **options).results[0].pass_at == {"1": 1}


def test_a_recording_is_found_beside_the_recipe(server, tmp_path):
    run_arc(server, tmp_path)
    (tmp_path / "recipe.toml").write_text('domain = "arc"\ndata = "tasks"\nmodel = "replay:run"\nout = "again"')
    assert hourglass.experiment(tmp_path / "recipe.toml").results[0].pass_at == {"1": 1}


@pytest.mark.parametrize(("graph", "models"), [("plain", {"gpt-5.5"}), ("mine", {"gpt-5.5", "gpt-4o"})])
def test_choosing_among_a_recipes_graphs_keeps_the_roles_that_they_call(server, tmp_path, graph, models):
    edit = "from hourglass.graph.topologies import plain\ngraph = plain.edit('deduce', model='judge')"
    (tmp_path / "mine.py").write_text(edit)
    lines = 'domain = "arc"', 'graphs = { plain = "plain", mine = "mine.py" }', 'roles = { judge = "openai:gpt-4o" }'
    (recipe := tmp_path / "recipe.toml").write_text("\n".join(lines))
    options = {"data": write_tasks(tmp_path / "tasks"), "model": "openai:gpt-5.5", "base_url": server.openai_url}
    with pytest.raises(UserError, match="Unknown role 'jduge'"):
        hourglass.experiment(recipe, graphs=graph, roles={"jduge": "openai:gpt-4o"}, out=tmp_path / "run", **options)
    assert hourglass.experiment(recipe, graphs=graph, out=tmp_path / "run", **options).complete
    assert {body["model"] for body in server.requests} == models


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sampels = 3", "Unknown key 'sampels'. Did you mean 'samples'"),
        ('model = [{ name = "openai:gpt-5.5", efort = "low" }]', "Unknown key 'efort'"),
        ("competitions = [{ concensus = 2 }]", "Unknown key 'concensus'"),
        ('[published.m]\nraw = { "pas@1" = 3 }', "Unknown figure 'pas@1'"),
        ('samples = "many"', "samples: Input should be a valid integer"),
        ('model = [{ name = "openai:gpt-5.5", effort = "lo" }]', r"model\[0\].effort: Input should be 'none'"),
        ("samples = ", "line 2"),
    ],
)
def test_a_mistake_is_named(tmp_path, line, words):
    (tmp_path / "recipe.toml").write_text(f'domain = "arc"\n{line}\n')
    with pytest.raises(UserError, match=f"recipe.toml: .*{words}"):
        hourglass.experiment(tmp_path / "recipe.toml")


def test_one_of_a_recipes_models_keeps_its_effort_and_a_resumed_run_takes_a_new_address(server, tmp_path):
    write_tasks(tmp_path / "tasks")
    model = f'{{ name = "openai:gpt-5.5", effort = "low", base_url = "{server.gemini_url}/wrong" }}'
    (recipe := tmp_path / "recipe.toml").write_text(f'domain = "arc"\ndata = "tasks"\nout = "run"\nmodel = [{model}]')
    with pytest.raises(UserError, match="404"):
        hourglass.experiment(recipe, model=["openai:gpt-5.5"])
    assert hourglass.resume(tmp_path / "run", base_url=server.openai_url).complete
    assert {body["reasoning_effort"] for body in server.requests} == {"low"}
