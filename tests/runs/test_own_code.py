"""A user's own domain, prompts and functions: their mistakes are named, and mending one wastes no call."""

import pytest

import hourglass
from hourglass import Graph, ModelSpec, UserError, stage
from hourglass.graph.topologies import solve
from tests.helpers import RIGHT, ROOT, command, reply_with, run_arc

DOMAIN = """from pathlib import Path
from hourglass import *

def helper(value):
    return value

class Mine(Domain):
    prompts = Path(__file__).parent
    def load(self, data):
        support = [Example(input=[1, 2], output={output})]
        return [Problem(task=Task(id="a", support=support, queries=[[3, 4]]), answers={answers})]
    {method}

domain = Mine()
"""
REVERSE = reply_with("def transform(xs):\n    return xs[::-1]\n")


@pytest.fixture
def run(server, tmp_path):
    server.reply = lambda prompt: REVERSE

    def run(method="", output="[2, 1]", answers="[[4, 3]]", **options):
        (tmp_path / "mine.py").write_text(DOMAIN.format(method=method, output=output, answers=answers))
        given = {"model": "openai:gpt-5.5", "base_url": server.openai_url, "out": tmp_path / "run", "progress": False}
        return hourglass.run(f"{tmp_path}/mine.py", **given | options)

    return run


@pytest.mark.parametrize(
    ("method", "words"),
    [
        ("def show(self, value): return 1 / 0", "mine.py, line 12: in show: ZeroDivisionError"),
        ("def adapt(self, graph): return 1 / 0", "line 12: in adapt: ZeroDivisionError"),
        ("def clean(self, output): return output.strip()", "line 12: in clean: AttributeError"),
        ("def score(self, problem, outcome): return Score(marks=1)", "line 12: in score: .*marks"),
        ("def score(self, problem, outcome): return 1.0", "Mine.score must return a Score"),
        ("async def check(self, state, sample): return True", "Mine.check must return a Feedback"),
        ("async def predict(self, state, sample): return 'word'", "one prediction for each query"),
        ("def check(self, state, sample): return Feedback(passed=True)", "Mine.check must be .async def."),
        ("def show(self): return ''", r"Mine.show must take \(self, value\)"),
    ],
)
def test_a_mistake_in_a_domain_is_named(run, method, words):
    with pytest.raises(UserError, match=words):
        run(method)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"answers": "[4, 3]"}, "task a: .*one answer for each of its 1 queries"),
        ({"answers": "'x'"}, "task a: .*one answer for each"),
        ({"answers": "[object()]"}, "task a: .*JSON"),
    ],
)
def test_answers_that_could_not_be_scored_are_refused_before_any_call(run, server, given, words):
    with pytest.raises(UserError, match=words):
        run(**given)
    assert not server.prompts


@pytest.mark.parametrize(
    ("language", "reply", "asked"),
    [("Slice", "```slice\n-1\n```", "One fenced Slice block"), (None, "<artifact>-1</artifact>", "and </artifact>")],
)
def test_an_artifact_that_is_not_python_needs_only_a_way_to_run_it(run, server, tmp_path, language, reply, asked):
    with pytest.raises(UserError, match="Mine's artifact is not Python, so it must define execute"):
        run(f"language = {language!r}")
    assert not server.prompts

    server.reply = lambda prompt: reply
    execute = "def execute(self, step, inputs): return [Attempt(value=xs[:: int(step)]) for xs in inputs]"
    done = run(f"language = {language!r}\n    {execute}", graphs="self-refine")
    assert done.results[0].pass_at == {"1": 1}
    assert asked in server.prompts[0] and "python" not in server.prompts[0].lower()
    hourglass.export(done, format="programs", out=tmp_path / "programs")
    assert (tmp_path / "programs/self-refine/a/0.txt").read_text().strip() == "-1"


def test_outputs_are_compared_as_json(run):
    [row] = run(output="(2, 1.0)", answers="[(4, 3)]").results
    assert (row.pass_at, row.fits) == ({"1": 1}, 1)


def test_a_failed_sample_scores_zero_though_its_scorer_finds_nothing_to_mark(run, server):
    server.reply = lambda prompt: REVERSE if len(server.prompts) == 1 else "No idea."
    score = "def score(self, p, o): return Score(marks=[a == b for a, b in zip(p.answers, o.predictions)])"
    assert run(score, graphs="self-refine", samples=2, concurrency=1).results[0].pass_at["1"] == 0.5


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("guidance.md", "Look.\n{% if %}", "guidance.md, line 2: Expected an expression"),
        ("guidance.md", "Look.\n{{ nope }}", "guidance.md, line 2: 'nope' is undefined"),
        ("task.md", "{{ task.id + 1 }}", "task.md, line 1: can only concatenate"),
        ("feedback.md", "{% for %}", "feedback.md, line 1"),
    ],
)
def test_a_mistake_in_a_prompt_file_is_named_before_any_call(run, server, tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=words):
        run()
    assert not server.prompts


@pytest.mark.parametrize(
    "name",
    [
        "induce.md",
        "stage/induce.md",
        "stages/Induce.md",
        "stages/induction.md",
        "stages/indcue.md",
        "stages/induce.txt",
    ],
)
def test_a_misnamed_prompt_file_is_refused_before_any_call(run, server, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("Look closely.")
    with pytest.raises(UserError, match=rf"{name}: no prompt uses this file. To replace stages/induce.md"):
        run()
    assert not server.prompts


def test_other_files_may_lie_among_the_prompts(run, server, tmp_path):
    (tmp_path / "stages").mkdir()
    for name in ("README.md", "tasks.txt", "task.json", "stages/critic.md", "stages/induce-old.md", "guidance2.md"):
        (tmp_path / name).write_text(f"From {name}.")
    (tmp_path / "stages/induce.md").write_text('{% include "guidance2.md" %}')
    assert run().complete and "From guidance2.md." in server.prompts[0]


def test_so_may_the_prompts_of_a_graph_that_is_not_run(run, tmp_path):
    (tmp_path / "stages").mkdir()
    (tmp_path / "stages/solve_slowly.md").write_text("Take your time.")
    slow = "Graph(draft=[Stage('solve_slowly', reads=['task'], writes=['artifact'])])"
    assert run(f"def graphs(self): return {{'slow': {slow}}}").complete


def test_a_competition_has_a_report_though_its_marks_are_not_by_query(run, tmp_path):
    marks = "def score(self, problem, outcome): return Score(marks=[True, False])"
    hourglass.report(run(marks, competitions=[{"consensus": 1}]), out=tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size


def test_a_changed_helper_is_a_changed_domain(run, tmp_path):
    folder, file = run("def clean(self, output): return helper(output)").folder, tmp_path / "mine.py"
    file.write_text(file.read_text() + "\nunrelated = 1\n")
    assert hourglass.resume(folder).complete
    file.write_text(file.read_text().replace("return value", "return sorted(value)"))
    with pytest.raises(UserError, match=r"began: domain\."):
        hourglass.resume(folder)


def test_a_domain_that_has_moved_is_named_again_and_no_other_will_do(run, server, tmp_path):
    folder = run().folder
    moved = (tmp_path / "mine.py").rename(tmp_path / "moved.py")
    assert "mine.py: No such file" in command("resume", folder).stderr
    assert "Changed since" in command("resume", folder, "--domain", "arc").stderr
    assert command("resume", folder, "--domain", moved).returncode == 0
    assert hourglass.resume(folder).complete and len(server.prompts) == 3


def test_a_changed_constant_is_a_changed_graph(server, tmp_path):
    def graph(program):
        return Graph((stage(writes="artifact")(fixed(program)),))

    def fixed(program):
        def constant():
            return program

        return constant

    folder = run_arc(server, tmp_path, graphs=graph(RIGHT)).folder
    assert hourglass.resume(folder, graphs=graph(RIGHT)).complete
    with pytest.raises(UserError, match="graph custom"):
        hourglass.resume(folder, graphs=graph("pass"))


def test_a_mended_domain_reuses_every_call_whose_prompt_is_the_same(run, server, tmp_path):
    with pytest.raises(UserError, match="ZeroDivisionError"):
        run("def score(self, problem, outcome): return 1 / 0")
    [row] = run(out=tmp_path / "mended", reuse=tmp_path / "run").results
    assert (row.pass_at, row.calls, len(server.prompts)) == ({"1": 1}, 3, 3)

    (tmp_path / "stages").mkdir()
    (tmp_path / "stages/implement.md").write_text("Write it.")
    run(out=tmp_path / "reworded", reuse=tmp_path / "run")
    assert len(server.prompts) == 4
    run(out=tmp_path / "harder", reuse=tmp_path / "run", effort="high")
    assert len(server.prompts) == 7


@pytest.mark.parametrize(("field", "value"), [("artifact", None), ("answer", "word")])
def test_a_function_stage_that_gives_no_result_is_named(server, tmp_path, field, value):
    with pytest.raises(UserError, match=r"wrote no 'artifact'|one prediction for each query"):
        run_arc(server, tmp_path, graphs=Graph((hourglass.Stage("mine", writes=field, run=lambda: value),)))


def test_a_handwritten_graph_runs_on_every_model(server, tmp_path):
    graph, models = f"{ROOT}/examples/handwritten.py", ["openai:gpt-5.5", "openai:gpt-4o"]
    assert [row.calls for row in run_arc(server, tmp_path, graphs=graph, model=models).results] == [3, 3]


def test_a_function_stage_reaches_any_role(server, tmp_path):
    @stage(writes="artifact")
    async def delegate(task, queries, context):
        cheap = Graph((solve,)).edit(model="cheap").stages[0]
        return (await context.ask(cheap, {"task": task, "queries": queries}))["artifact"]

    assert run_arc(server, tmp_path, graphs=Graph((delegate,)), roles={"cheap": "openai:gpt-4o"}).complete
    assert [body["model"] for body in server.requests] == ["gpt-4o"]


def test_models_that_differ_in_any_setting_get_a_row_each(server, tmp_path):
    models = [ModelSpec(name="openai:gpt-5.5", effort="none", temperature=heat) for heat in (0, 1)]
    assert len(run_arc(server, tmp_path, graphs="self-refine", model=models).results) == 2
