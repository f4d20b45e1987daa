"""A run keeps every reply, and resumes without paying for one twice."""

import asyncio
import io
import json
import signal
import sqlite3
import subprocess
import threading
from functools import partial
from itertools import combinations
from statistics import fmean

import pytest
from rich.console import Console

import hourglass
from hourglass import Graph, Run, UserError
from hourglass.graph.topologies import solve
from hourglass.runs.journal import Journal
from tests.helpers import COMMAND, REPLY, RIGHT, WRONG, command, mirror_task, reply_with, run_arc, write_tasks
from tests.loopback import Answer, Failure

GRAPH_FILE = "from hourglass.graph.topologies import hourglass\ngraph = hourglass.edit('deduce', prompt={!r})\n"


@pytest.mark.parametrize(
    ("wire", "how"), [("chat", signal.SIGKILL), ("gemini", signal.SIGKILL), ("chat", signal.SIGINT)]
)
def test_all_120_tasks_survive_a_kill_half_way(server, tmp_path, wire, how):
    half_way = threading.Event()

    async def reply(prompt):
        if len(server.prompts) > 180 and not resumed:
            half_way.set()
            await asyncio.sleep(2)
        return REPLY

    resumed, server.reply, model = False, reply, server.model(wire)
    options = ["--model", model["name"], "--base-url", model["base_url"], "--rounds", "0", "--concurrency", "8"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores Ctrl-C
    arguments = [COMMAND, "run", "arc", *options, "--out", tmp_path, "--json"]
    with subprocess.Popen(
        arguments, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=heed
    ) as process:
        assert half_way.wait(300)
        process.send_signal(how)
        printed, said = process.communicate()
    assert how == signal.SIGKILL or json.loads(printed)["status"] == "stopped"
    assert "Traceback" not in said
    assert (f"hourglass resume {tmp_path}" if how == signal.SIGINT else str(tmp_path)) in said
    assert process.returncode == (130 if how == signal.SIGINT else -how)
    assert not Run(tmp_path).complete

    resumed = True
    done = command("resume", tmp_path)
    assert done.returncode == 0
    assert done.stdout.split()[-1] == str(tmp_path)
    assert ["hourglass", "120", "0.0%", "360"] in [line.split()[:4] for line in done.stdout.splitlines()]
    assert 360 < len(server.prompts) <= 360 + 8


def test_a_finished_run_resumes_for_nothing_and_grows_for_what_is_new(server, tmp_path):
    first = run_arc(server, tmp_path, tasks=2)
    assert hourglass.resume(first.folder, rounds=5).results == first.results
    assert len(server.prompts) == 6
    grown = hourglass.resume(first.folder, samples=2, graphs="self-refine")
    assert [(row.method, row.finished) for row in grown.results] == [("hourglass", 4), ("self-refine", 4)]
    assert len(server.prompts) == 6 + 6 + 4


def test_k_samples_are_k_draws_and_pass_at_k_is_the_mean_over_subsets(server, tmp_path):
    rights = [False, True, False, False, True, False, False]
    server.reply = lambda prompt: reply_with(RIGHT if rights[len(server.prompts) - 1] else WRONG)
    [row] = run_arc(server, tmp_path, graphs="self-refine", samples=7, rounds=0, concurrency=1).results
    assert row.pass_at == pytest.approx({str(k): fmean(map(any, combinations(rights, k))) for k in (1, 2, 5, 7)})
    assert (row.first_run, row.best_of_k) == (0, 1)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("No idea.", "no fenced python block"),
        (reply_with("def transform(:\n"), "does not parse"),
        (reply_with("x = 1\n"), "does not define transform_puzzle"),
        (Answer(REPLY, finish="truncated"), "truncated"),
        (REPLY + " " * 10**6 + ".", "longer than the limit"),
    ],
    ids=range(5),
)
def test_invalid_output_is_tried_three_more_times_and_billed(server, tmp_path, bad, cause):
    server.reply = lambda prompt: REPLY if len(server.prompts) == 4 else bad
    [row] = run_arc(server, tmp_path, graphs="self-refine", samples=2, concurrency=1).results
    assert (row.pass_at["1"], row.calls, row.errors) == (0.5, 8, 0)
    assert row.cost_usd == pytest.approx(8 * (100 * 5 + 50 * 30) / 1e6)
    assert len(set(server.prompts)) == 1
    assert [cause in failure for failure in row.failures] == [True]


def test_when_rounds_run_out_the_last_artifact_answers(server, tmp_path):
    answer = mirror_task(0)["test"][0]["output"]
    server.reply = lambda prompt: reply_with(f"transform = lambda g: {answer}\n" if len(server.prompts) == 8 else WRONG)
    [row] = run_arc(server, tmp_path).results
    assert (row.calls, row.fits, row.pass_at) == (8, 0, {"1": 1})


def test_changes_are_refused_by_name(server, tmp_path):
    (graph := tmp_path / "mine.py").write_text(GRAPH_FILE.format("Deduce."))
    run = run_arc(server, tmp_path, tasks=2, graphs=f"{graph}:graph")
    graph.write_text(GRAPH_FILE.format("Deduce harder."))
    (tmp_path / "tasks/t1.json").write_text(json.dumps(mirror_task(9)))
    with pytest.raises(UserError, match=r"data .*\(tasks: t1\); graph mine.py:graph"):
        hourglass.resume(run.folder)
    with pytest.raises(UserError, match="model cannot change"):
        hourglass.resume(run.folder, model="openai:gpt-4o")


def test_a_changed_prompt_file_is_refused_by_name(server, tmp_path):
    from hourglass.domains.arc import Arc

    class Mine(Arc):
        prompts = tmp_path

    (tmp_path / "guidance.md").write_text("Look closely.")
    options = {"data": write_tasks(tmp_path / "tasks"), "model": "openai:gpt-5.5", "base_url": server.openai_url}
    run = hourglass.run(Mine(), out=tmp_path / "run", **options)
    assert all("Look closely." in prompt and "ARC puzzle" in prompt for prompt in server.prompts)
    (tmp_path / "guidance.md").write_text("Look closer.")
    with pytest.raises(UserError, match=r"began: prompt guidance.md\."):
        hourglass.resume(run.folder, domain=Mine())


def test_a_graph_object_must_be_passed_again(server, tmp_path):
    run = run_arc(server, tmp_path, graphs={"once": Graph((solve,))})
    with pytest.raises(UserError, match="Pass it again"):
        hourglass.resume(run.folder)
    assert hourglass.resume(run.folder, graphs={"once": Graph((solve,))}).complete


def test_a_run_is_never_overwritten_and_has_one_writer(server, tmp_path):
    run = run_arc(server, tmp_path)
    with pytest.raises(UserError, match="already holds a run"):
        run_arc(server, tmp_path)
    with Journal(run.folder, write=True):
        second = command("resume", run.folder)
        assert Run(run.folder).complete
    assert second.returncode == 2
    assert "being written by another process" in second.stderr


def test_the_journal_has_a_version_and_no_key(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    run = run_arc(server, tmp_path)
    assert server.headers[0]["Authorization"] == "Bearer sk-not-a-real-key"
    assert not any(b"not-a-real-key" in path.read_bytes() for path in run.folder.iterdir())
    with sqlite3.connect(run.folder / "journal.sqlite") as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match=r"format 99.*Upgrade"):
        Run(run.folder)


def test_the_journal_returns_what_was_sent_and_stores_a_text_once(server, tmp_path):
    run = run_arc(server, tmp_path)
    assert [call.request.prompt for call in run.journal.calls("hourglass", "t0", 0)] == server.prompts
    texts = run.journal.db.execute("SELECT count(*) FROM texts").fetchone()
    assert hourglass.resume(run.folder, samples=9).journal.db.execute("SELECT count(*) FROM texts").fetchone() == texts


def test_an_earlier_run_replays_for_nothing(server, tmp_path):
    first = run_arc(server, tmp_path)
    again = run_arc(server, tmp_path, model=f"replay:{first.folder}", out=tmp_path / "again")
    assert (again.results[0].pass_at, again.results[0].cost_usd, len(server.prompts)) == ({"1": 1}, 0, 3)
    assert "Replayed" in repr(again)
    with pytest.raises(UserError, match=r"holds no reply for .*sample 1"):
        hourglass.resume(again.folder, samples=2)


def test_a_prompt_that_the_provider_refused_is_refused_in_the_replay_too(server, tmp_path):
    server.reply = lambda prompt: Failure("too_long") if len(server.prompts) == 1 else REPLY
    (first,) = run_arc(server, tmp_path, tasks=2).results
    (again,) = run_arc(server, tmp_path, tasks=2, model=f"replay:{tmp_path / 'run'}", out=tmp_path / "again").results
    assert (again.pass_at, again.failures) == ({"1": 0.5}, first.failures)


async def test_both_forms_work_inside_a_running_loop(server, tmp_path):
    blocking = run_arc(server, tmp_path)
    assert (await hourglass.aresume(blocking.folder, samples=2)).results[0].finished == 2


@pytest.mark.parametrize("width", [40, 60, 80])
def test_a_narrow_terminal_breaks_no_figure(server, tmp_path, width):
    run = run_arc(server, tmp_path, graphs="hourglass-strict", model=["openai:gpt-5.5", "openai:gpt-4o"], samples=2)
    console = Console(width=width, file=io.StringIO())
    console.print(run)
    shown = console.file.getvalue()
    assert max(map(len, shown.splitlines())) <= width
    assert shown.count("100.0% / 100.0%") == shown.count("600 / 300") == 2
    assert "$0.0120" in shown
