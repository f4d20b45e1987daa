"""The batch and files tiers."""

import asyncio
import json
import re
import subprocess
import threading
from itertools import count

import pytest

import hourglass
from hourglass import ModelSpec, UserError
from tests.helpers import COMMAND, REPLY, WRONG, command, reply_with, run_arc, write_tasks
from tests.loopback import Failure
from tests.loopback.batches import BatchLoopback, reply_line

both_providers = pytest.mark.parametrize("wire", ["responses", "gemini"])


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    for name in ("batch.QUIET", "batch.FIRST_POLL", "retries.FIRST_WAIT"):
        monkeypatch.setattr(f"hourglass.runs.desk.{name}", 0.02)


@pytest.fixture
def server():
    with BatchLoopback(lambda prompt: REPLY) as server:
        yield server


def run_batch(server, tmp_path, wire="chat", **options):
    defaults = {"tasks": 4, "tier": "batch", "budget": 1000, "model": ModelSpec(**server.model(wire))}
    return run_arc(server, tmp_path, **defaults | options)


def sizes(server):
    return [len(job.bodies) for job in server.jobs]


@pytest.mark.parametrize("wire", ["chat", "responses", "gemini"])
def test_each_wave_is_one_job_at_half_price_however_low_the_concurrency(server, tmp_path, wire):
    server.reply = lambda prompt: REPLY if "<feedback>" in prompt else reply_with(WRONG)
    (row,) = run_batch(server, tmp_path, wire, samples=2, concurrency=1).results
    assert sizes(server) == [8, 8, 8, 8] and row.pass_at["1"] == 1
    assert row.cost_usd == pytest.approx(32 * (0.0004 if wire == "gemini" else 0.001))


@both_providers
def test_only_the_failed_and_expired_requests_are_sent_again(server, tmp_path, wire):
    calls = count()
    server.reply = lambda prompt: Failure("server") if next(calls) == 0 else REPLY
    server.ending = lambda job: "expired" if job.id == "job0" else "completed"
    run = run_batch(server, tmp_path, wire)
    assert run.complete and (sum(sizes(server)), run.results[0].calls) == (12 + 3, 12)


@both_providers
@pytest.mark.parametrize("moment", ["creating", "ending"])
@pytest.mark.parametrize("way", ["resume", "reuse"])
async def test_a_restart_collects_a_job_and_never_submits_it_twice(server, tmp_path, wire, moment, way):
    """While "creating", the run ends before it has heard the job's id."""
    loop, reached = asyncio.get_running_loop(), asyncio.Event()
    unfinished = {"creating": Failure("server"), "ending": "running"}[moment]
    usual = getattr(server, moment)
    setattr(server, moment, lambda job: loop.call_soon_threadsafe(reached.set) and unfinished)
    options = {"tier": "batch", "budget": 1000, "model": ModelSpec(**server.model(wire)), "progress": False}
    options["data"], first = write_tasks(tmp_path / "t", 4), tmp_path / "first"
    run = asyncio.create_task(hourglass.arun("arc", out=first, **options))
    await reached.wait()
    run.cancel()
    await asyncio.wait([run])
    setattr(server, moment, usual)
    if way == "resume":
        restarted = await hourglass.aresume(first, progress=False)
    else:
        restarted = await hourglass.arun("arc", reuse=first, out=tmp_path / "second", **options)
    assert restarted.complete and sizes(server) == [4, 4, 4]


@both_providers
def test_a_job_that_was_made_despite_an_error_is_found_again(server, tmp_path, wire):
    server.creating = lambda job: Failure("server")
    assert run_batch(server, tmp_path, wire).complete and sizes(server) == [4, 4, 4]


def test_a_batch_api_that_has_never_answered_is_not_waited_for_as_long_as_an_outage(server, tmp_path, monkeypatch):
    monkeypatch.setattr("hourglass.runs.desk.retries.UNREACHED_PATIENCE", 0)
    server.creating = lambda job: Failure("server")
    assert "batch API" in run_batch(server, tmp_path).stopped
    assert hourglass.resume(tmp_path / "run", progress=False).complete and sizes(server) == [4, 4, 4]


def test_a_job_is_collected_from_its_roles_server_when_two_roles_share_a_name(server, tmp_path):
    with BatchLoopback(lambda prompt: REPLY, ending=lambda job: Failure("quota")) as other:
        weak = ModelSpec(**other.model(), tier="batch", price="1,2")
        assert not run_arc(server, tmp_path, graphs="weak-init", roles={"weak": weak}).complete
        other.ending = lambda job: "completed"
        (row,) = hourglass.resume(tmp_path / "run", progress=False).results
    assert sizes(other) == [1, 1, 1] and row.cost_usd == pytest.approx(3 * 0.0001)


def test_jobs_shrink_to_fit_the_providers_queue(server, tmp_path):
    server.ending = lambda job: "full" if len(job.bodies) > 2 else "completed"
    assert run_batch(server, tmp_path).complete and len(server.prompts) == 12


@both_providers
def test_cancelling_a_job_at_the_provider_stops_the_run_and_keeps_its_replies(server, tmp_path, wire):
    server.ending = lambda job: "cancelled"
    run = run_batch(server, tmp_path, wire)
    assert "cancelled" in run.stopped and run.results[0].calls == 2 and sizes(server) == [4]


def test_jobs_keep_to_the_budget(server, tmp_path):
    run = run_batch(server, tmp_path, price="0,4000", max_tokens=50, budget=0.55)
    assert run.results[0].cost_usd == pytest.approx(0.5) and "--budget" in run.stopped


def test_a_wrong_key_ends_a_batch_run_at_once(server, tmp_path):
    server.creating = lambda job: Failure("key")
    with pytest.raises(UserError, match="401"):
        run_batch(server, tmp_path)


@both_providers
def test_leaving_the_tier_gives_up_a_job_that_is_gone_but_not_one_behind_a_wrong_key(server, tmp_path, wire):
    server.ending = lambda job: Failure("key")
    with pytest.raises(UserError):
        run_batch(server, tmp_path, wire)
    with pytest.raises(UserError, match="key"):
        hourglass.resume(tmp_path / "run", tier="standard", progress=False)
    assert not server.prompts
    server.ending = lambda job: Failure(404)
    assert hourglass.resume(tmp_path / "run", progress=False).complete and len(server.prompts) == 12


def test_after_kill_9_the_job_is_collected_even_at_another_tier(server, tmp_path):
    polled = threading.Event()
    server.ending = lambda job: polled.set() or "running"
    options = ["--model", "openai:gpt-5.5", "--base-url", server.openai_url, "--tier", "batch", "--out", tmp_path / "r"]
    with subprocess.Popen([COMMAND, "run", "arc", "--data", write_tasks(tmp_path / "t", 2), *options]) as run:
        polled.wait(120)
        run.kill()
    server.ending = lambda job: "completed"
    assert hourglass.resume(tmp_path / "r", tier="standard", progress=False).complete
    assert sizes(server) == [2] and len(server.prompts) == 6


@both_providers
@pytest.mark.parametrize(("ending", "again"), [("completed", 0), ("cancelled", 1), ("gone", 3)])
def test_reuse_collects_the_jobs_that_the_earlier_run_left_out(server, tmp_path, wire, ending, again):
    server.ending = lambda job: Failure("quota")
    first = run_batch(server, tmp_path, wire)
    server.ending = lambda job: "completed" if job.id != "job0" else Failure(404) if ending == "gone" else ending
    run = run_batch(server, tmp_path, wire, limit=3, reuse=first.folder, out=tmp_path / "second")
    assert (run.complete, run.results[0].calls, sum(sizes(server))) == (True, 9, 4 + again + 6)


def test_a_competition_runs_in_batches(server, tmp_path):
    options = {"tier": "batch", "budget": 1000, "model": ModelSpec(**server.model()), "progress": False}
    run = hourglass.compete(data=write_tasks(tmp_path / "t", 2), out=tmp_path / "r", **options)
    assert run.complete and sizes(server) == [4, 4, 4]


def answer(folder, reply=lambda number: REPLY):
    """What a batch runner does with the run's requests."""
    requests = [json.loads(line) for line in (folder / "requests.jsonl").read_text().splitlines()]
    assert {(line["method"], line["url"]) for line in requests} == {("POST", "/v1/chat/completions")}
    lines = [reply_line(line["custom_id"], "chat", reply(n), line["body"]) for n, line in enumerate(requests)]
    path = folder.parent / "replies.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in reversed(lines)))
    return path


@pytest.fixture
def posted(server, tmp_path):
    """A run of three tasks that has written its first requests, with no key and no server."""
    return run_arc(server, tmp_path, tasks=3, tier="files", base_url=None)


def test_files_carry_a_run_wave_by_wave(posted):
    assert (posted.status, posted.results[0].errors) == ("stopped", 0) and "--replies FILE" in posted.stopped
    for _ in range(2):
        assert not hourglass.resume(posted.folder, replies=answer(posted.folder), progress=False).complete
    done = command("resume", posted.folder, "--replies", answer(posted.folder), "--json")
    (row,) = json.loads(done.stdout)["results"]
    assert (done.returncode, row["pass_at"], row["calls"], row["cost_usd"]) == (0, {"1": 1}, 9, pytest.approx(0.009))
    assert not (posted.folder / "requests.jsonl").exists()


def test_a_failed_line_is_asked_again_and_a_file_given_twice_is_billed_once(posted):
    script = [Failure("server"), Failure("too_long"), REPLY]
    replies = answer(posted.folder, script.__getitem__)
    run = hourglass.resume(posted.folder, replies=[replies, replies], progress=False)
    assert "were errors" in run.stopped and "Requests to answer: 2," in run.stopped
    assert (run.results[0].calls, len(run.results[0].failures)) == (1, 1)


def test_an_interrupted_sitting_leaves_no_answered_request_to_be_run_again(server, posted):
    asked = threading.Event()
    server.ending = lambda job: asked.set() or "running"
    options = ["--replies", answer(posted.folder), "--tier", "batch", "--base-url", server.openai_url]
    with subprocess.Popen([COMMAND, "resume", posted.folder, *options]) as run:
        assert asked.wait(300)
        run.kill()
    assert not (posted.folder / "requests.jsonl").exists()


def test_a_file_of_replies_may_come_from_windows(posted):
    replies = answer(posted.folder)
    replies.write_bytes(b"\xef\xbb\xbf" + replies.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert hourglass.resume(posted.folder, replies=replies, progress=False).results[0].calls == 3


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:-30], "line 3: malformed JSON"),
        (lambda text: re.sub('"custom_id": "', '"custom_id": "x', text), "line 1: this run made no request"),
        (lambda text: text + '{"custom_id": "a", "body": {}}', "not its requests"),
        (lambda text: text + "[]", "line 4: expected a reply"),
        (lambda text: "", "holds no reply"),
    ],
)
def test_a_wrong_file_of_replies_is_refused_and_changes_nothing(posted, spoil, cause):
    replies = answer(posted.folder)
    replies.write_text(spoil(replies.read_text()))
    with pytest.raises(UserError, match=cause):
        hourglass.resume(posted.folder, replies=replies, progress=False)
    assert hourglass.Run(posted.folder).results[0].calls == 0 and (posted.folder / "requests.jsonl").exists()


def test_a_users_own_file_in_the_runs_folder_is_left_alone(server, tmp_path):
    (tmp_path / "run").mkdir()
    (mine := tmp_path / "run" / "requests.jsonl").write_text("mine")
    with pytest.raises(UserError, match="Move it"):
        run_arc(server, tmp_path, tier="files")
    assert mine.read_text() == "mine"


def test_competitions_that_share_a_sample_write_its_request_once(server, tmp_path):
    run = run_arc(server, tmp_path, tier="files", competitions=[{"consensus": 2}, {"consensus": 3}])
    assert len((run.folder / "requests.jsonl").read_text().splitlines()) == 3


def test_each_model_gets_a_file_of_its_own(server, tmp_path):
    run = run_arc(server, tmp_path, tier="files", model=["openai:a", "local:b"], base_url=None)
    files = sorted(run.folder.glob("requests*"))
    assert [json.loads(path.read_text())["body"]["model"] for path in files] == ["a", "b"]
