import sys

import pytest

from hourglass.sandboxes import Attempt, Limits, linux, run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows who is asleep")

IMPATIENT = Limits(seconds=60, sleep_seconds=0.5)
WORK = "import time\ndef work(_):\n    while time.process_time() < 0.8: pass\n"


def test_a_program_that_sleeps_is_ended_long_before_the_patience_is():
    source = "import time\ndef solve(x):\n    while True: time.sleep(0.01)"
    assert "slept or was blocked for 0.5 s" in run_python(source, ["solve"], [0], IMPATIENT)[0].error


@pytest.mark.skipif(not linux.can_confine(), reason="WASI has no threads")
def test_a_program_that_waits_for_its_own_thread_is_not_asleep():
    source = (
        f"{WORK}from concurrent.futures import *\ndef solve(x): return ThreadPoolExecutor().submit(work, x).result()"
    )
    assert run_python(source, ["solve"], [0], IMPATIENT) == [Attempt(None)]


def test_a_command_that_waits_for_its_child_is_not_asleep_unless_the_child_is(tmp_path):
    def shell(script):
        return linux.run_confined(["/bin/sh", "-c", script], cwd=tmp_path, read=["/usr/bin", "/bin"], limits=IMPATIENT)

    assert shell("(n=0; while [ $n -lt 400000 ]; do n=$((n + 1)); done); echo done") == (0, "done\n", False)
    assert shell("/bin/sleep 600; echo done").timed_out
