"""What runs on actors, on a Ray of one core that the user has started."""

import asyncio
import os
import signal
import sys
from contextlib import contextmanager

import pytest

import hourglass
from hourglass import Graph, Stage, UserError, stage
from hourglass.domains.arc import Arc
from hourglass.domains.chip import Verilog
from hourglass.domains.dfa import Dfa
from tests.actors.tools import running, until
from tests.domains.chip.problems import COUNTER, write
from tests.domains.chip.test_runs import wrong_until_told
from tests.domains.dfa.helpers import ODD_BS, proposing, write_targets
from tests.helpers import REPLY, ROOT, reply_with, write_tasks

pytestmark = pytest.mark.isolated


@contextmanager
def own_ray():
    import ray

    ray.init(num_cpus=1, include_dashboard=False, object_store_memory=10**8, log_to_driver=False)
    try:
        yield ray
        assert ray.is_initialized()
    finally:
        ray.shutdown()


def noting(path, what):
    """Write down what kind of process this is."""
    ray = sys.modules.get("ray")
    context = ray and ray.is_initialized() and ray.get_runtime_context()
    cores = context.get_assigned_resources().get("CPU", 0) if context and context.get_actor_id() else "no"
    with path.open("a") as notes:
        notes.write(f"{what} on an actor with {cores} cores\n")


def everything(run):
    keys = [(method, r.task, r.sample) for method in run.manifest.methods for r in run.journal.results(method)]
    return {key: (run.journal.result(*key), run.journal.outcome(*key), run.journal.score(*key)) for key in keys}


def test_each_domain_gives_the_same_results_as_in_process_and_its_cpu_work_holds_a_core(server, tmp_path):
    notes = tmp_path / "notes"

    class Designs(Verilog):
        def try_out(self, *args):
            noting(notes, "simulation")
            return super().try_out(*args)

        def score(self, *args):
            noting(notes, "score")
            return super().score(*args)

    class Automata(Dfa):
        def oracle(self, *args):
            noting(notes, "oracle")
            return super().oracle(*args)

    capitals = reply_with("def transform(x):\n    return x.upper()\n")
    cases = [
        (Designs, wrong_until_told("verilog"), {"data": write(tmp_path / "designs", COUNTER)}),
        (
            Automata,
            lambda _: proposing(ODD_BS),
            {"data": write_targets(tmp_path, ODD_BS), "graphs": ["hourglass", "ttt"]},
        ),
        ("pairs", lambda _: capitals, {"data": ROOT / "examples/names.csv", "rounds": 1}),
    ]

    def run_all(**options):
        options |= {"model": "openai:gpt-5.5", "base_url": server.openai_url, "samples": 2, "progress": False}
        notes.unlink(missing_ok=True)
        server.prompts = []
        results = []
        for domain, server.reply, own in cases:
            run = hourglass.run(domain, out=tmp_path / f"run-{len(options)}-{len(results)}", **own, **options)
            assert run.complete
            results.append(everything(run))
        return results, sorted(server.prompts)

    in_process = run_all()
    with own_ray():
        assert run_all(workers=2) == in_process
        until(lambda: not running("WorkerActor") and not running("ComputeActor"))
    works = "simulation", "score", "oracle"
    assert set(notes.read_text().splitlines()) == {f"{work} on an actor with 1.0 cores" for work in works}


def test_only_a_sample_that_kills_every_process_it_meets_is_lost(server, tmp_path, caplog):
    @stage(writes="fate")
    def fate(task, phi):
        if task.id == "t0":
            os.kill(os.getpid(), signal.SIGKILL)
        return "lives"

    class Fragile(Arc):
        costly = True

        def score(self, problem, outcome):
            if problem.task.id == "t1":
                os.kill(os.getpid(), signal.SIGKILL)
            return super().score(problem, outcome)

    async def slowly(prompt):
        """The bystanders still wait for their calls when the first two workers die."""
        while "<fate>" in prompt and caplog.text.count("died") < 2:
            await asyncio.sleep(0.05)
        return REPLY

    server.reply = slowly
    graph = Graph(
        draft=(
            Stage("induce", reads=("task",), writes=("phi",)),
            fate,
            Stage("implement", reads=("task", "fate"), writes=("artifact",)),
        )
    )
    options = {"model": "openai:gpt-5.5", "base_url": server.openai_url, "out": tmp_path / "run", "progress": False}
    with own_ray():
        run = hourglass.run(Fragile, data=write_tasks(tmp_path / "tasks", 3), graphs=graph, workers=1, **options)
    assert {result.task for result in run.journal.results("custom")} == {"t2"}
    losses = {task: cause for task, _, cause in run.journal.losses("custom")}
    assert "crashed or hung every worker" in losses["t0"]
    assert "died 3 times" in losses["t1"]


def test_errors_on_actors_reach_the_user_as_they_would_in_process(server, tmp_path, monkeypatch):
    class Buggy(Arc):
        def compare(self, *args):
            return 1 / 0

    class Costly(Arc):
        async def check(self, state, sample):
            await sample.compute(len, "work")
            return await super().check(state, sample)

    def run(domain, name, **options):
        options |= {"model": "openai:gpt-5.5", "base_url": server.openai_url, "workers": 1, "progress": False}
        return hourglass.run(domain, data=write_tasks(tmp_path / "tasks"), out=tmp_path / name, **options)

    with own_ray() as ray:
        with pytest.raises(UserError, match=r"test_work\.py, line \d+: in compare: ZeroDivisionError"):
            run(Buggy, "bug")

        hog = ray.util.placement_group([{"CPU": 1}])
        until(lambda: hog.wait(1))
        monkeypatch.setattr("hourglass.actors.compute.PATIENCE", 0)
        assert "no free core" in run(Costly, "starved").stopped
