"""A real cluster on this machine: a head, and nodes that come and go."""

import json
import math
import subprocess
from pathlib import Path

import psutil
import pytest

import hourglass
from hourglass import UserError
from tests.actors.project import write_project
from tests.actors.tools import Background, Valve, cluster, kill, living, running, start_run, until
from tests.helpers import COMMAND, reply_with
from tests.isolation import isolation

pytestmark = pytest.mark.isolated


def test_killing_an_actor_a_node_and_the_driver_costs_only_the_calls_in_flight(server, tmp_path):
    valve, in_flight = Valve(server), 4

    def advance(calls):
        """Answer some calls, and wait until every slot is taken again."""
        valve.allowed += calls
        until(lambda: valve.answered == valve.allowed and server.in_flight == in_flight, driver)

    def survive(fault, victim):
        asked = len(server.prompts)
        fault(victim)
        until(lambda: len(server.prompts) > asked, driver)
        advance(8)

    with cluster() as nodes:
        first, second = nodes.add(), nodes.add()
        driver = start_run(server, tmp_path, "--ray", nodes.address, "--samples", 6, "--concurrency", in_flight)
        advance(4)
        assert server.most_in_flight == in_flight

        survive(psutil.Process.kill, *running("WorkerActor", first.pid))
        survive(kill, second)

        workers = running("WorkerActor")
        driver.kill()
        until(lambda: not living(workers))

        valve.allowed = math.inf
        resume = [COMMAND, "resume", tmp_path / "run", "--ray", nodes.address, "--json"]
        (row,) = json.loads(subprocess.check_output(resume))["results"]

    assert (row["finished"], row["errors"], row["pass_at"]["1"]) == (12, 0, 1)
    assert row["calls"] == 12 * 3
    assert len(server.prompts) <= 12 * 3 + 3 * in_flight


def test_nodes_are_checked_get_the_users_files_and_may_come_and_go(server, tmp_path, caplog, monkeypatch):
    project = write_project(tmp_path / "project")
    (old := tmp_path / "old").mkdir()
    (old / "sitecustomize.py").write_text("import hourglass; hourglass.__version__ = '0.0.1'")
    mine = {"graphs": f"{project}/mine.py", "model": "openai:gpt-5.5", "out": tmp_path / "run", "progress": False}

    with cluster() as nodes:
        mine["ray"] = nodes.address
        keyless = nodes.add(hide=project)
        with pytest.raises(UserError, match=r"Ray node .*needs a key\. Set OPENAI_API_KEY"):
            hourglass.run(f"{project}/mine.py", **mine)
        assert not (tmp_path / "run").exists()

        Valve(server)
        driver = Background(hourglass.run, f"{project}/mine.py", base_url=server.openai_url, **mine)
        until(lambda: server.prompts, driver)
        kill(keyless)
        outdated = nodes.add(PYTHONPATH=str(old))
        until(lambda: "It has Hourglass 0.0.1" in caplog.text, driver)
        kill(outdated)
        server.reply = lambda prompt: reply_with("def transform(x):\n    return x\n")
        late = nodes.add(hide=project, HOURGLASS_API_KEY="the-nodes-own-key")
        run = driver.outcome.result()
        assert run.results[0].pass_at == {"1": 1}
        assert all(text in server.prompts[-1] for text in ("My own brief.", "My own closing.", "late LOUD 55"))
        assert isolation() == "home" or "55 apart" in server.prompts[-1]

        assert server.headers[-1]["Authorization"] == "Bearer the-nodes-own-key"

        Valve(server)
        server.prompts.clear()
        driver = Background(hourglass.resume, run.folder, samples=2, ray=nodes.address, progress=False)
        until(lambda: server.prompts, driver)
        monkeypatch.setattr("hourglass.actors.ray_pool.PATIENCE", 0)
        kill(late)
        stopped = driver.outcome.result()
    assert (stopped.status, stopped.results[0].errors) == ("stopped", 0)
    assert "had no worker" in stopped.stopped
    written = [path for top in (Path.home(), tmp_path) for path in top.rglob("*") if path.is_file()]
    assert any(path.name == "raylet.out" for path in written)
    assert not [path for path in written if b"the-nodes-own-key" in path.read_bytes()]
