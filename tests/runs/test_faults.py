"""A bad night at the provider, through the real clients in each wire format."""

import asyncio
import json
import random
import socket
from itertools import count

import pytest

import hourglass
from hourglass import ModelSpec, UserError
from tests.helpers import REPLY, RIGHT, WRONG, command, mirror_task, reply_with, run_arc, write_tasks
from tests.loopback import Answer, Failure

every_wire = pytest.mark.parametrize("wire", ["chat", "responses", "gemini"])


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("hourglass.runs.desk.retries.FIRST_WAIT", 0.001)
    monkeypatch.setattr("hourglass.runs.desk.retries.LONGEST_WAIT", 0.02)
    monkeypatch.setattr("hourglass.runs.desk.throttle.FIRST_PAUSE", 0.001)


def after(good, failure):
    """Answers `good` calls, then fails."""
    calls = count()
    return lambda prompt: REPLY if next(calls) < good else failure


def is_task(prompt, seed):
    return " ".join(map(str, mirror_task(seed)["train"][0]["input"][0])) in prompt


def test_600_samples_with_a_fifth_of_requests_failing_match_a_clean_run(server, tmp_path):
    rng = random.Random(7)
    failures = [Failure("throttled"), Failure("server"), Failure("disconnect"), Failure(502, body="Bad gateway")]

    def clean(prompt):
        return reply_with(WRONG if any(is_task(prompt, seed) for seed in (3, 11, 40)) else RIGHT)

    def run(name, reply, samples):
        server.reply, server.prompts = reply, []
        return run_arc(server, tmp_path, tasks=120, samples=samples, rounds=1, budget=1000, out=tmp_path / name)

    once = run("clean", clean, 1)  # The script answers all of a task's samples alike.
    faulty = run("faulty", lambda prompt: rng.choice(failures) if rng.random() < 0.2 else clean(prompt), 5)
    expected = [one.model_copy(update={"sample": n}) for one in once.journal.results("hourglass") for n in range(5)]
    assert faulty.complete and len(expected) == 600 and list(faulty.journal.results("hourglass")) == expected
    assert 0.9 < once.results[0].pass_at["1"] < 1 and len(server.prompts) > 1.2 * faulty.results[0].calls


@every_wire
@pytest.mark.parametrize("failure", ["quota", "server", "throttled", "disconnect"])
def test_a_spent_quota_or_a_long_outage_stops_the_run_and_resume_finishes_it(server, tmp_path, wire, failure):
    server.reply = after(4, Failure(failure))
    run = run_arc(server, tmp_path, tasks=3, model=ModelSpec(**server.model(wire)), patience=0.1, concurrency=1)
    assert run.status == "stopped" and run.stopped and run.results[0].pass_at == {"1": 1}
    assert len(server.prompts) == 5 or failure != "quota"
    server.reply, server.prompts = lambda prompt: REPLY, []
    assert hourglass.resume(run.folder, progress=False).complete and len(server.prompts) == 9 - 4


@every_wire
@pytest.mark.parametrize("failure", ["key", "model", "parameter"])
def test_a_wrong_key_model_or_parameter_is_never_retried(server, tmp_path, wire, failure):
    server.reply = lambda prompt: Failure(failure)
    with pytest.raises(UserError, match="Check the model's name"):
        run_arc(server, tmp_path, tasks=9, model=ModelSpec(**server.model(wire)), concurrency=1)
    assert len(server.prompts) == 1


@pytest.mark.parametrize(("failure", "status"), [("key", 2), ("quota", 3)])
def test_the_command_exits_with_the_status_of_the_fault(server, tmp_path, failure, status):
    server.reply = lambda prompt: Failure(failure)
    options = "--model", "openai:gpt-5.5", "--base-url", server.openai_url, "--out", tmp_path / "run", "--json"
    done = command("run", "arc", "--data", write_tasks(tmp_path / "tasks"), *options)
    assert (
        done.returncode == status and "Traceback" not in done.stderr and "HTTP 4" in json.loads(done.stdout)["reason"]
    )


@every_wire
@pytest.mark.parametrize("finish", ["truncated", "blocked"])
def test_an_empty_reply_is_billed_and_drawn_again_a_bounded_number_of_times(server, tmp_path, wire, finish):
    server.reply = lambda prompt: Answer(None, finish=finish, output_tokens=900, thinking_tokens=900)
    (row,) = run_arc(server, tmp_path, model=ModelSpec(**server.model(wire))).results
    assert (row.calls, row.output_tokens, row.errors) == (4, 3600, 0) and finish in next(iter(row.failures))


def test_a_reply_past_the_limit_of_size_is_billed_and_not_read(server, tmp_path):
    server.reply = lambda prompt: REPLY + " " * 1_000_000
    (row,) = run_arc(server, tmp_path).results
    assert row.calls == 4 and "limit of 1,000,000 characters" in next(iter(row.failures))


@every_wire
def test_a_task_beyond_the_models_context_fails_with_the_reason(server, tmp_path, wire):
    server.reply = lambda prompt: Failure("too_long") if is_task(prompt, 1) else REPLY
    run = run_arc(server, tmp_path, tasks=2, model=ModelSpec(**server.model(wire)))
    assert run.complete and len(server.prompts) == 4 and "exceeds the" in next(iter(run.results[0].failures))


def test_failures_beyond_those_that_are_listed_are_counted(server, tmp_path):
    lengths = count(9000)
    server.reply = lambda prompt: Failure(400, body=f"{next(lengths)} tokens exceed the context size")
    assert "3 more failed" in repr(run_arc(server, tmp_path, tasks=8))


def always_failing_beside_others():
    """Task 1 fails, and the others are answered only once it has been tried again."""
    attempts, retried = count(), asyncio.Event()

    async def reply(prompt):
        if not is_task(prompt, 1):
            return await retried.wait() and REPLY
        if next(attempts):
            retried.set()
        return Failure("server")

    return reply


def refused_after_others():
    return lambda prompt: Failure(400) if is_task(prompt, 1) else REPLY


@pytest.mark.parametrize(("script", "concurrency"), [(always_failing_beside_others, 2), (refused_after_others, 1)])
def test_a_lost_sample_is_not_scored_and_resume_retries_it(server, tmp_path, script, concurrency):
    server.reply = script()
    run = run_arc(server, tmp_path, tasks=6, concurrency=concurrency)
    assert (run.status, run.results[0].errors, run.results[0].pass_at) == ("stopped", 1, {"1": 1})
    server.reply = lambda prompt: REPLY
    (row,) = hourglass.resume(run.folder, progress=False).results
    assert (row.finished, row.errors, row.calls) == (6, 0, 18)


def test_an_option_that_is_refused_on_resume_does_not_lose_every_sample(server, tmp_path):
    folder = run_arc(server, tmp_path).folder
    server.reply = lambda prompt: Failure("parameter")
    with pytest.raises(UserError, match="its options"):
        hourglass.resume(folder, samples=1000, tier="flex", progress=False)
    assert len(server.prompts) < 200


def test_an_outage_shorter_than_the_patience_loses_nothing(server, tmp_path):
    calls = count()
    server.reply = lambda prompt: Failure("server") if 1 <= next(calls) < 40 else REPLY
    assert run_arc(server, tmp_path, tasks=2, concurrency=1).complete


def test_a_server_that_is_not_there_stops_the_run(server, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run = run_arc(server, tmp_path, base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1", patience=0.1)
    assert "Every call has failed" in run.stopped and "ConnectionRefused" in run.stopped and not run.results[0].finished


@every_wire
def test_a_pause_longer_than_the_patience_stops_the_run(server, tmp_path, wire):
    server.reply = lambda prompt: Failure("throttled", retry_after=7200)
    assert "7,200 s" in run_arc(server, tmp_path, model=ModelSpec(**server.model(wire))).stopped


@every_wire
def test_a_shed_flex_call_waits_and_is_billed_at_half_price(server, tmp_path, wire):
    calls = count()
    server.reply = lambda prompt: Failure("shed") if next(calls) % 2 else REPLY
    (row,) = run_arc(server, tmp_path, model=ModelSpec(**server.model(wire)), tier="flex").results
    assert row.cost_usd == pytest.approx(3 * (0.0004 if wire == "gemini" else 0.001))


def test_a_request_that_always_fails_does_not_block_the_others_for_good(server, tmp_path):
    """With one call at a time, it cannot be told from an outage."""
    server.reply = lambda prompt: Failure("server") if is_task(prompt, 0) else REPLY
    run = run_arc(server, tmp_path, tasks=3, concurrency=1, patience=0.05)
    (row,) = hourglass.resume(run.folder, progress=False).results
    assert (row.finished, row.errors) == (2, 1)
