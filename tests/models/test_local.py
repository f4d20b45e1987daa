"""With the `local` extra installed, HOURGLASS_TEST_LOCAL=1 runs a real, tiny model."""

import json
import os
import subprocess
import time
from importlib.util import find_spec

import psutil
import pytest

from hourglass import ModelSpec, UserError
from hourglass.models import preflight
from tests.helpers import COMMAND, command, write_tasks

TINY = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
real = pytest.mark.skipif(not os.environ.get("HOURGLASS_TEST_LOCAL"), reason="set HOURGLASS_TEST_LOCAL=1")


def test_local_alone_names_the_default_model():
    assert ModelSpec(name="local").name == ModelSpec(name="local:").name == "local:Qwen/Qwen3-4B-Instruct-2507"


@pytest.mark.skipif(find_spec("transformers"), reason="the extra is installed")
def test_without_the_extra_it_says_what_to_install():
    with pytest.raises(UserError, match=r"hourglass-reasoning\[local\]"):
        preflight(ModelSpec(name=TINY))


@real
def test_a_tiny_model_solves_nothing_and_the_run_says_why(tmp_path):
    tasks, big = write_tasks(tmp_path / "tasks"), {"input": [[1] * 30] * 30, "output": [[2] * 30] * 30}
    (tasks / "big.json").write_text(json.dumps({"train": [big] * 4, "test": [big]}))
    done = command("run", "arc", "--data", tasks, "--model", TINY, "--max-tokens", 24, "--json", cwd=tmp_path)
    (row,) = json.loads(done.stdout)["results"]
    assert (done.returncode, row["pass_at"], row["cost_usd"], row["errors"]) == (0, {"1": 0}, 0, 0)
    causes = " ".join(row["failures"])
    assert "invalid output 4 times" in causes and "at most 8192" in causes


@real
def test_the_runtime_does_not_outlive_a_killed_run(tmp_path):
    arguments = [COMMAND, "run", "arc", "--data", write_tasks(tmp_path / "tasks"), "--model", TINY]
    with subprocess.Popen(arguments, cwd=tmp_path) as run:
        started = []
        while len(started) < 2 and run.poll() is None:  # The server, and then its engine.
            time.sleep(0.5)
            runtimes = [p for p in psutil.Process(run.pid).children() if "local_runtime" in " ".join(p.cmdline())]
            started = [process for runtime in runtimes for process in (runtime, *runtime.children())]
        run.kill()
    _, alive = psutil.wait_procs(started, timeout=10)
    assert started and all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
