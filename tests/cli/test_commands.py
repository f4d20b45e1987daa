"""The installed command, as a user meets it."""

import hashlib
import json
import subprocess
import sys

import pytest

from hourglass import Run
from hourglass.cli.demo import RECORDING
from hourglass.sandboxes import sandbox
from tests.helpers import RIGHT, WRONG, command, write_tasks

FILES = {
    "ragged.json": '{"train": [{"input": [[1], []], "output": [[1]]}], "test": [{"input": [[1]]}]}',
    "syntax.py": "graph = (\n",
    "raises.py": "import hourglass\n\ngraph = hourglass.Grap\n",
    "unsound.py": "from hourglass.graph.topologies import *\ngraph = Graph((deduce,))\n",
    "briefless.py": "import hourglass as h\ngraph = h.Graph((h.Stage('x', writes='artifact'),))\n",
    "number.py": "graph = 3\n",
}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("arcc", "Did you mean 'arc'"),
        ("arc --data ragged.json", "ragged.json: train[0].input: the grid is ragged"),
        ("arc --data missing", "missing: no such file"),
        ("arc --tasks nope", "Unknown task 'nope'"),
        ("arc --graph hourglas", "Did you mean 'hourglass'"),
        ("arc --graph syntax.py:graph", "syntax.py, line 1: in your file: SyntaxError"),
        ("arc --graph raises.py:graph", "raises.py, line 3: in your file: AttributeError"),
        ("arc --graph unsound.py:graph", "unsound.py, line 2: in your file: Stage 'deduce' reads 'phi'"),
        ("arc --graph briefless.py", "Stage 'x' has no brief"),
        ("arc --graph number.py:graph", "not a Graph"),
        ("arc --graph weak-init", "--role weak="),
        ("arc --out " + "x" * 300, "File name too long"),
        ("arc --reuse missing", "missing is not a run"),
        ("arc --samples 0", "samples"),
        ("arc --set colour=red", "Unknown option of the domain arc 'colour'"),
    ],
)
def test_bad_input_is_named_before_any_call(server, tmp_path, arguments, words):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    done = command(
        "run", *arguments.split(), "--model", "openai:gpt-5.5", "--base-url", server.openai_url, cwd=tmp_path
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert "Traceback" not in done.stderr
    assert not server.prompts
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "--model"),
        ("--model openai:gpt-5.5", "OPENAI_API_KEY"),
        ("--model google:gemini-3.1-pro-preview", "GOOGLE_API_KEY"),
    ],
)
def test_with_no_model_or_no_key_it_says_what_to_set(tmp_path, arguments, words):
    done = command("run", "arc", *arguments.split(), "--json", cwd=tmp_path)
    assert done.returncode == 2
    assert words in json.loads(done.stdout)["reason"]
    assert not (tmp_path / "runs").exists()


def test_json_is_one_object_and_progress_goes_elsewhere(server, tmp_path):
    model = "--model", "openai:gpt-5.5", "--base-url", server.openai_url
    done = command(
        "run", "arc", "--data", write_tasks(tmp_path / "tasks", 2), "--samples", 2, *model, "--json", cwd=tmp_path
    )
    printed = json.loads(done.stdout)
    wanted = {"method": "hourglass", "tasks": 2, "samples": 2, "pass_at": {"1": 1, "2": 1}, "calls": 12, "errors": 0}
    assert printed["status"] == "complete"
    assert printed["results"][0].items() >= (wanted | {"input_tokens": 1200, "output_tokens": 600}).items()
    assert "2/2 tasks, 12 calls, score 100.0%, $0.0240 spent, 0:00:00 left" in done.stderr


def test_check_prints_a_verdict_for_each_line_in_order(tmp_path):
    lines = [json.dumps({"task": "t0", "artifact": program}) for program in (RIGHT, WRONG, RIGHT)]
    (file := tmp_path / "candidates.jsonl").write_text("\n\n".join(lines))
    arguments = "check", "arc", "--data", write_tasks(tmp_path / "tasks"), "--candidates", file, "--json"
    assert [json.loads(line)["passed"] for line in command(*arguments).stdout.splitlines()] == [True, False, True]
    file.write_text(lines[0] + '\n{"task": "t0"}')
    assert "candidates.jsonl, line 2: artifact: Field required" in command(*arguments).stderr


def test_graphs_lists_and_draws():
    assert "hourglass-strict" in command("graphs").stdout
    drawn = [" ".join(line.split()) for line in command("graphs", "code-only").stdout.splitlines()]
    assert "● deduce (main model) sees task, phi, scaffold (then erased)" in drawn
    assert "│ ● refine (main model) sees task, artifact, feedback" in drawn


def test_help_imports_no_heavy_library():
    code = "import sys, hourglass.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pydantic", "numpy", "langgraph", "ray", "rich", "networkx"} & set(loaded)


def test_the_demo_replays_replies_to_todays_prompts(tmp_path):
    done = command("demo", "--out", tmp_path)
    assert done.returncode == 0
    assert all(
        words in done.stdout for words in ("This is a replay", "φ, the schema", "T, the rule", "--model openai:")
    )
    assert (tmp_path / "report.html").stat().st_size > 10_000
    run = Run(tmp_path)
    assert (run.results[0].tasks, run.results[0].failures) == (3, {})
    if sandbox().has_numpy:  # the recording's prompts offered numpy
        calls = [call for task, *_ in run.journal.listings() for call in run.journal.calls("hourglass", task, 0)]
        recorded = [json.loads(line)["prompt_sha256"] for line in RECORDING.read_text().splitlines()]
        assert [hashlib.sha256(call.request.prompt.encode()).hexdigest() for call in calls] == recorded


def test_doctor_says_what_is_in_use_and_how_to_mend_the_rest(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    done = command("doctor", "--json")
    parts = {part["name"]: part for part in json.loads(done.stdout)["parts"]}
    assert parts["sandbox"]["state"].startswith(sandbox().name)
    assert (parts["openai"]["ready"], parts["google"]["ready"]) == (True, False)
    assert "GOOGLE_API_KEY" in parts["google"]["state"]
    assert "not-a-real-key" not in done.stdout
    monkeypatch.setenv("HOURGLASS_SANDBOX", "none")
    assert command("doctor").returncode == 2
