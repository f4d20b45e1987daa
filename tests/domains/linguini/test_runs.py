"""Every graph on Linguini, and the Inferer's protocol, against a scripted provider."""

import json
import re

import pytest

import hourglass
from hourglass.graph.topologies import GRAPHS
from tests.helpers import command

VELMIC = {
    "mi toru": "I sing.",
    "sa toru": "You sing.",
    "mi kéla": "I run.",
    "sa penu": "You sleep.",
    "mi torut": "I sang.",
    "sa kélat": "You ran.",
    "mi penut": "I slept.",
}
STAGES = "".join(f"<{tag}>the {tag}</{tag}>" for tag in ("scaffold", "phi", "rule", "plan", "codebook"))


def queries_in(prompt):
    return [json.loads(query) for query in re.findall(r"(?m)^Query \d+: (.*)", prompt)]


def scripted(infer=lambda query: VELMIC.get(str(query), "?")):
    def reply(prompt):
        if "You are the interpreter" in prompt:
            return f"<answer>{json.dumps([infer(query) for query in queries_in(prompt)])}</answer>"
        return STAGES + "<answer>I slept.</answer>"

    return reply


@pytest.fixture
def run(server, task_json, tmp_path_factory):
    server.reply = scripted()

    def run(**options):
        defaults = {"tasks": "0", "model": "openai:gpt-5.5", "base_url": server.openai_url, "progress": False}
        return hourglass.run("linguini", data=task_json, out=tmp_path_factory.mktemp("run"), **defaults | options)

    return run


def inferer_prompts(server):
    return [prompt for prompt in server.prompts if "You are the interpreter" in prompt]


def test_every_graph_runs_and_bbehs_score_stands_beside_the_sound_one(run):
    results = run(graphs=list(GRAPHS), roles={"weak": "openai:gpt-5.5"}).results
    assert {row.method: (row.pass_at["1"], row.metrics["bbeh"]) for row in results} == dict.fromkeys(GRAPHS, (1, 0))


def test_the_inferer_has_two_passes_each_with_two_other_outputs_withheld(run, server):
    run()
    first, second = passes = inferer_prompts(server)
    assert len({*queries_in(first), *queries_in(second)}) == 5
    for prompt in passes:
        *withheld, query = queries_in(prompt)
        assert (len(withheld), query) == (2, "mi penut")
        assert {given for given, output in VELMIC.items() if output not in prompt} == {*withheld, query}
        assert "the plan" in prompt and "<phi>" not in prompt and "<scaffold>" not in prompt


def test_the_inferer_does_not_see_the_whole_table_that_other_stages_see(run, server):
    server.reply = scripted(lambda query: "wrong")
    run(tasks="2", rounds=0)
    assert "pata | fada | *pat" in server.prompts[0]
    [prompt] = inferer_prompts(server)
    assert sum(output in prompt for output in ["fada", "hibo", "suga", "fodi"]) == 2


def test_the_draws_follow_the_seed_and_not_the_graph(run, server):
    def draws(**options):
        server.prompts.clear()
        run(**options)
        return list(map(queries_in, inferer_prompts(server)))

    assert draws() == draws(graphs="self-refine") != draws(seed=1)


def test_the_second_pass_gives_the_answer(run, server):
    answers = iter(["first", "I slept."])
    server.reply = scripted(lambda query: next(answers) if query == "mi penut" else VELMIC[query])
    assert run().results[0].pass_at["1"] == 1


def test_a_mismatch_feeds_refinement_and_a_plan_that_never_passes_scores_zero(run, server):
    server.reply = scripted(lambda query: "I slept.")
    [row] = run(rounds=1).results
    assert (row.pass_at["1"], row.calls) == (0, 6)
    [refine] = [prompt for prompt in server.prompts if "<feedback>" in prompt]
    assert 'Got: "I slept."' in refine and "mi penut" not in refine


def test_an_input_with_two_outputs_is_withheld_whole_and_either_is_right(run, server, task_json):
    text = "Words:\nul | ox\nul | bull\nel | elk\nal | eel\nol | owl\n\nTranslate into English:\nil"
    task_json.write_text(json.dumps({"examples": [{"input": text, "target": "imp"}]}))
    server.reply = scripted({"ul": "bull", "el": "elk", "al": "eel", "ol": "owl", "il": "imp"}.get)
    assert run(rounds=0).results[0].pass_at["1"] == 1
    [prompt] = [prompt for prompt in inferer_prompts(server) if "ul" in queries_in(prompt)]
    assert '"ox"' not in prompt and '"bull"' not in prompt


@pytest.mark.parametrize(
    "reply", ["<answer>[gəda]</answer>", '<answer>["[gəda]"]</answer>', "So.\nThe answer is: [gəda]"]
)
def test_raw_sends_the_original_wording(run, server, items, reply):
    server.reply = lambda prompt: reply
    assert run(graphs="raw", tasks="6").results[0].pass_at["1"] == 1
    [prompt] = server.prompts
    assert items["to sounds"][0] in prompt and "Example" not in prompt


def test_items_without_pairs_are_left_out_for_every_method_and_listed(run):
    done = run(graphs=["raw", "hourglass"], tasks=None, rounds=0)
    assert [row.tasks for row in done.results] == [9, 9]
    assert "(two unordered lists, not pairs): 9." in " ".join(done.notes())
    with pytest.raises(hourglass.UserError, match="Task 10 cannot be run: the blank"):
        run(tasks="10")


def test_check_scores_any_item_with_no_model(task_json, tmp_path):
    lines = [{"task": 1, "artifact": "sa ke\u0301la"}, {"task": "9", "artifact": "oxen"}, {"task": 0, "artifact": "no"}]
    (tmp_path / "c.jsonl").write_text("\n".join(map(json.dumps, lines)))
    done = command("check", "linguini", "--data", task_json, "--candidates", tmp_path / "c.jsonl", "--json")
    assert [json.loads(line)["passed"] for line in done.stdout.splitlines()] == [True, True, False]


def test_exported_samples_score_the_same_again(run, task_json, tmp_path):
    hourglass.export(run(graphs=["raw", "hourglass"]), "jsonl", tmp_path / "samples.jsonl")
    done = command("check", "linguini", "--data", task_json, "--candidates", tmp_path / "samples.jsonl", "--json")
    assert [json.loads(line)["passed"] for line in done.stdout.splitlines()] == [True, True]
