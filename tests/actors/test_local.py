"""`--workers`: a private Ray on this machine."""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import hourglass
from hourglass import Graph, UserError, stage
from tests.actors.tools import Valve, family, living, running, start_run, until
from tests.helpers import REPLY, run_arc, write_tasks
from tests.isolation import isolation


def test_without_workers_ray_is_never_imported(server, tmp_path):
    options = {"data": str(write_tasks(tmp_path / "tasks")), "base_url": server.openai_url}
    script = f"import sys, hourglass.cli; assert hourglass.run('arc', model='openai:gpt-5.5', **{options}).complete"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'ray' not in sys.modules"], cwd=tmp_path, check=True)


@pytest.mark.isolated
def test_a_faulty_set_up_is_refused_before_ray_starts(server, tmp_path):
    lock = threading.Lock()

    @stage(writes="answer")
    def locked(task):
        return [lock.locked()]

    for options, message in [
        ({"workers": 0}, "workers: Input should be greater than or equal to 1"),
        ({"workers": 2, "base_url": None}, "needs a key"),
        ({"workers": 2, "graphs": Graph(draft=locked)}, "cannot be sent to workers: cannot pickle '_thread.lock'"),
        ({"ray": "ray://127.0.0.1:10001"}, "not of the form HOST:PORT"),
        ({"ray": "127.0.0.1:many"}, "--ray 127.0.0.1:many: Port"),
        ({"ray": "auto"}, "--ray auto: Could not find any running Ray"),
    ]:
        if options.get("ray") != "auto" or isolation() == "namespace":  # or it might find the developer's own
            with pytest.raises(UserError, match=message):
                run_arc(server, tmp_path, **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.isolated
def test_by_its_own_defaults_the_local_ray_keeps_to_loopback_and_leaves_nothing(server, tmp_path, monkeypatch):
    if isolation() != "namespace" or not shutil.which("strace"):
        pytest.skip("needs strace, and a network namespace to be safe without the tests' own settings")
    (home := tmp_path / "home").mkdir()
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "XDG_"))}
    strace = ["strace", "-f", "--seccomp-bpf", "-o", tmp_path / "trace", "-e", "connect,bind,sendto,sendmsg,sendmmsg"]
    valve = Valve(server)
    driver = start_run(server, tmp_path, "--workers", 2, before=strace, env=plain | {"HOME": str(home)})
    until(lambda: server.in_flight == 2, driver)
    processes = family(driver.pid)
    assert len(running("WorkerActor")) == 2
    [gcs] = running("gcs_server")
    port = next(socket.laddr.port for socket in gcs.net_connections() if socket.status == "LISTEN")
    monkeypatch.setenv("RAY_AUTH_TOKEN", "another")
    with pytest.raises(UserError, match=r"(?i)--ray .*authenticat"):
        run_arc(server, tmp_path, ray=f"127.0.0.1:{port}", out=tmp_path / "other")
    folder = re.search(r"--log_dir=(\S+)/session", " ".join(gcs.cmdline()))[1]

    valve.allowed = 6
    assert json.loads(driver.communicate()[0])["status"] == "complete"
    assert not living(processes)
    assert not any(home.iterdir())
    assert not Path(folder).exists()
    trace = (tmp_path / "trace").read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace))
    assert "127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert "htons(53)" not in trace


@pytest.mark.isolated
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill -9", "ctrl-c"])
def test_the_local_ray_dies_with_the_driver(server, tmp_path, how):
    Valve(server, allowed=5)
    (tmp_path / "hourglass.py").write_text("raise ImportError('a user file that workers must not import')")
    driver = start_run(server, tmp_path, "--workers", 1, cwd=tmp_path)
    until(lambda: len(server.prompts) == 6 and hourglass.Run(tmp_path / "run").journal.usage().calls == 5, driver)
    processes = family(driver.pid)
    if how == signal.SIGKILL:
        for agent in running("Agent"):
            agent.suspend()  # so that it cannot end by itself, as it would after some minutes
    driver.send_signal(how)
    assert driver.wait() == (130 if how == signal.SIGINT else -9)
    until(lambda: not living(processes))
    assert not list(Path.home().glob("hourglass-*"))
    server.reply = lambda prompt: REPLY
    assert hourglass.resume(tmp_path / "run", progress=False).results[0].calls == 6
    assert len(server.prompts) == 7


@pytest.mark.isolated
def test_a_start_that_fails_halfway_is_a_message_and_leaves_nothing(server, tmp_path, monkeypatch):
    started = []

    def give_up(node):
        started.extend(running("gcs_server"))
        raise Exception("It took too long.")

    monkeypatch.setattr("ray._private.node.Node.start_ray_processes", give_up)
    with pytest.raises(UserError, match="The local Ray did not start: It took too long"):
        run_arc(server, tmp_path, workers=1)
    assert len(started) == 1
    until(lambda: not living(started))


@pytest.mark.isolated
def test_runs_may_follow_each_other_or_go_side_by_side_in_one_process_even_a_ray_job(server, tmp_path, monkeypatch):
    import ray

    job = {"runtime_env": {"working_dir": "gcs://_ray_pkg_0123456789abcdef.zip"}}
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", json.dumps(job))
    environment = dict(os.environ)
    first = run_arc(server, tmp_path, workers=1)
    again = {"data": tmp_path / "tasks", "model": f"replay:{first.folder}", "workers": 1, "progress": False}

    async def side_by_side():
        return await asyncio.gather(*(hourglass.arun("arc", out=tmp_path / name, **again) for name in "ab"))

    assert [run.results[0].pass_at for run in asyncio.run(side_by_side())] == [{"1": 1}] * 2
    assert len(server.prompts) == 3
    assert not ray.is_initialized()
    assert dict(os.environ) == environment
