"""Users' own graphs and domains, among them those in examples/."""

import asyncio
import json

import pytest

import hourglass
from hourglass import Graph, Parallel, Stage, UserError, stage
from hourglass.graph.topologies import GRAPHS, deduce, implement, induce
from tests.helpers import REPLY, RIGHT, ROOT, WRONG, command, reply_with, run_arc, together, write_tasks

OWN_TAGS = "<parts>PARTS</parts><changes>CHANGES</changes><objection>OBJECTION</objection>"


def test_two_views_merges_its_branches_and_gives_the_critic_its_own_model(server, tmp_path):
    server.reply = lambda prompt: together(server, 2, OWN_TAGS + reply_with(RIGHT if "OBJECTION" in prompt else WRONG))
    done = command(
        *("run", "arc", "--data", write_tasks(tmp_path / "tasks"), "--graph", f"{ROOT}/examples/two_views.py:graph"),
        *("--model", "openai:gpt-5.5", "--role", "critic=openai:gpt-4o", "--base-url", server.openai_url),
        *("--out", tmp_path / "run", "--json"),
    )
    assert json.loads(done.stdout)["results"][0]["pass_at"] == {"1": 1}
    assert server.most_in_flight == 2
    assert "<phi>\nPARTS\n</phi>\n\n<scaffold>\nCHANGES\n</scaffold>" in server.prompts[2]
    assert [body["model"] for body in server.requests] == ["gpt-5.5"] * 4 + ["gpt-4o", "gpt-5.5"]


def test_stages_work_as_nodes_of_a_handwritten_langgraph(server, tmp_path):
    server.reply = lambda prompt: reply_with(WRONG if len(server.prompts) <= 3 else RIGHT)
    run = run_arc(server, tmp_path, graphs=f"{ROOT}/examples/handwritten.py:graph")
    assert run.results[0].pass_at == {"1": 1}
    calls = run.journal.calls("handwritten.py:graph", "t0", 0)
    assert [(call.key.stage, call.key.round) for call in calls] == [
        (name, round) for round in (0, 1) for name in ("induce", "deduce", "implement")
    ]


def test_a_handwritten_langgraph_may_take_more_steps_than_the_graph_around_it(server, tmp_path):
    server.reply = lambda prompt: reply_with(WRONG)
    [row] = run_arc(server, tmp_path, graphs=f"{ROOT}/examples/handwritten.py:graph").results
    assert (row.complete, row.calls) == (True, 3 * 6)


@pytest.mark.parametrize("again", ["resume", "reuse"])
def test_calls_that_a_function_makes_in_another_order_get_their_own_replies(server, tmp_path, again):
    """Side by side, as with LangGraph's Send, timing decides the order."""
    server.reply = lambda prompt: "<view>of the owl</view>" if "owl" in prompt else "<view>of the fox</view>"
    speak = Stage("speak", reads="who", writes="view", prompt="Speak.")
    sittings = iter([("owl", "fox"), ("fox", "owl")])

    @stage(writes=("views", "artifact"))
    async def panel(context):
        order = next(sittings)
        views = {who: (await context.ask(speak, {"who": who}))["view"] for who in order}
        if order[0] == "owl":
            raise hourglass.Stopped("Enough for today.")
        return {"views": views, "artifact": RIGHT}

    graph = Graph((panel,))
    first = run_arc(server, tmp_path, graphs=graph).folder
    if again == "resume":
        run = hourglass.resume(first, graphs=graph)
    else:
        run = run_arc(server, tmp_path, graphs=graph, reuse=first, out=tmp_path / "second")
    assert run.journal.outcome("custom", "t0", 0).last("views") == {"owl": "of the owl", "fox": "of the fox"}
    assert len(server.prompts) == 2


def test_a_users_domain_runs_with_every_graph(server, tmp_path):
    server.reply = lambda prompt: "<answer>[[0]]</answer>" + reply_with("def transform(xs):\n    return xs[::-1]\n")
    run = hourglass.run(
        f"{ROOT}/examples/sequences.py:domain",
        options={"examples": "6"},
        graphs=list(GRAPHS),
        model="openai:gpt-5.5",
        roles={"weak": "openai:gpt-4o"},
        base_url=server.openai_url,
        rounds=1,
        out=tmp_path,
    )
    assert {row.method: row.pass_at["1"] for row in run.results} == dict.fromkeys(GRAPHS, 1 / 3) | {"raw": 0}
    assert all("## Example 6" in prompt and "lists of integers" in prompt for prompt in server.prompts)


def test_a_function_stage_cannot_reach_the_queries_or_spoil_the_task(server, tmp_path):
    seen = []

    @stage(writes="artifact")
    def vandal(task):
        seen.append(task.queries)
        task.support[0].output.clear()
        return RIGHT

    run = run_arc(server, tmp_path, graphs=Graph((vandal,)), samples=2, model=None)
    assert seen == [(), ()]
    assert run.results[0].fits == 1


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (lambda: {"artifact": RIGHT, "rule": "r", "phi": "undeclared"}, "exactly the keys"),
        (lambda: {"artifact": 3, "rule": "r"}, "wrote a bad artifact"),
        (lambda: 1 / 0, r"test_own_graphs.py, line \d+: in stage 'mine': ZeroDivisionError"),
    ],
)
def test_a_function_stage_that_misbehaves_is_named(server, tmp_path, result, words):
    graph = Graph((Stage("mine", writes=("artifact", "rule"), run=result),))
    with pytest.raises(UserError, match=words):
        run_arc(server, tmp_path, graphs=graph)


@pytest.mark.parametrize("value", [{"a", "b"}, map(str, [1, 2]), b"\xff"])
def test_a_value_that_would_not_reach_its_reader_as_it_is_is_refused(server, tmp_path, value):
    graph = Graph((Stage("mine", writes="notes", run=lambda: value), induce, deduce, implement))
    with pytest.raises(
        UserError, match=f"'mine' wrote a value that cannot be stored as JSON: a {type(value).__name__}"
    ):
        run_arc(server, tmp_path, graphs=graph)


@pytest.mark.parametrize(
    ("shape", "score", "failures"),
    [
        (lambda grid: [tuple(map(tuple, grid))], 1, {}),
        (lambda grid: grid, 1, {}),
        (lambda grid: [grid, grid], 0, {"the answer is not a list of 1 outputs": 1}),
    ],
)
def test_a_functions_answer_is_read_as_a_models_is(server, tmp_path, shape, score, failures):
    @stage(writes="answer")
    def vote(queries):
        return shape([row[::-1] for row in queries[0]])

    [row] = run_arc(server, tmp_path, graphs=Graph((vote,))).results
    assert (row.pass_at["1"], row.failures) == (score, failures)


def test_an_object_with_an_async_call_is_a_function(server, tmp_path):
    class Writer:
        async def __call__(self):
            return RIGHT

    graph = Graph((Stage("mine", writes="artifact", run=Writer()),))
    assert run_arc(server, tmp_path, graphs=graph).results[0].fits == 1


def test_loading_a_graph_from_a_script_never_starts_that_scripts_run(server, tmp_path):
    options = {"model": "openai:gpt-5.5", "base_url": server.openai_url, "limit": 1, "out": str(tmp_path / "own")}
    (tmp_path / "script.py").write_text(f"import hourglass\nhourglass.run('arc', **{options})\n")
    with pytest.raises(UserError, match=r"script.py, line 2: .*would start a run"):
        run_arc(server, tmp_path, graphs=str(tmp_path / "script.py"))
    assert not server.prompts and not (tmp_path / "own").exists()


def test_when_one_branch_fails_the_call_beside_it_is_still_stored(server, tmp_path):
    async def reply(prompt):
        await asyncio.sleep(0.5 if "SLOW" in prompt else 0)
        return REPLY

    server.reply = reply
    slow = Stage("slow", reads="task", writes="codebook", prompt="SLOW")
    doomed = Stage("doomed", reads="task", writes="missing", prompt="Fail.")
    [row] = run_arc(server, tmp_path, graphs=Graph((Parallel(slow, doomed), induce, deduce, implement))).results
    assert row.calls == len(server.prompts) == 5
    assert row.failures == {"doomed gave invalid output 4 times: the reply has no <missing>...</missing>": 1}


def test_branches_of_unequal_length_meet_in_every_round(server, tmp_path):
    server.reply = lambda prompt: "<a>A</a><b>B</b><c>C</c>" + reply_with(WRONG)
    a, b, c = (Stage(name, reads="feedback", writes=name, prompt=name) for name in "abc")
    last = Stage("last", reads=("a", "c"), writes="artifact", prompt="Go.")
    graph = Graph((induce, deduce, implement), (Parallel(a, (b, c)), last))
    run = run_arc(server, tmp_path, graphs=graph, rounds=30)
    stages = [call.key.stage for call in run.journal.calls("custom", "t0", 0)]
    assert [stages.count(name) for name in ("a", "b", "c", "last")] == [30] * 4


@pytest.mark.parametrize("spelling", ["mine.py", "mine.py:graph"])
def test_a_report_is_never_written_over_the_runs_graph_file(server, tmp_path, spelling):
    (tmp_path / "mine.py").write_text("from hourglass.graph.topologies import plain as graph")
    run = run_arc(server, tmp_path, graphs=str(tmp_path / spelling))
    with pytest.raises(UserError, match="is an input of"):
        hourglass.report(run, out=tmp_path / "mine.py")
