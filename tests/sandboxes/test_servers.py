"""How the sandbox is chosen, and how its servers live and die."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest

from hourglass.errors import Stopped, UserError
from hourglass.sandboxes import Limits, run_python, sandbox

NAP = "import time\ndef solve(x):\n    time.sleep(x)\n    return 'rested'"
HOST = f"""
import os, psutil, signal, sys
from hourglass.sandboxes import Limits, run_python, sandbox
children = psutil.Process().children
def nap(seconds):
    return run_python({NAP!r}, ["solve"], [seconds], Limits(wall_seconds=600))[0].value
"""


@contextmanager
def host(script, **environment):
    """Another process that uses the sandbox, in a process group of its own as under a terminal."""
    command = [sys.executable, "-c", HOST + script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=os.environ | environment, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def output_of(script, **environment):
    with host(script, **environment) as process:
        return process.communicate()[0].strip()


def eventually(condition):
    for _ in range(30_000):
        if result := condition():
            return result
        time.sleep(0.01)
    raise AssertionError("it never happened")


def server_and_fork(process):
    """Of a host that has said that it is warm, and is now running one program."""
    assert process.stdout.readline() == "rested\n"
    (server,) = psutil.Process(process.pid).children()
    return server, eventually(server.children)[0]


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("victim", ["server", "fork"])
def test_a_kill_from_outside_is_tried_again_and_is_never_the_programs_fault(each_sandbox, victim):
    with host("print(nap(0), flush=True); nap(600)") as process:
        server, _ = server_and_fork(process)
        parent, killed = server if victim == "fork" else psutil.Process(process.pid), set()

        def kill_until_the_host_gives_up():
            with suppress(psutil.NoSuchProcess):
                for child in set(parent.children()) - killed:
                    killed.add(child)
                    child.kill()
            return process.poll() is not None

        eventually(kill_until_the_host_gives_up)
        assert len(killed) > 1 and "Stopped: The sandbox failed" in process.stdout.read()


def test_a_server_that_has_died_is_replaced(each_sandbox):
    assert output_of("nap(0); children()[0].kill(); print(nap(0))") == "rested"


def test_a_job_that_is_interrupted_on_its_way_leaves_no_receipt_for_the_next(each_sandbox):
    script = """
import socket
nap(0)
(before,), send = children(), socket.send_fds
def interrupted(*arguments):
    socket.send_fds = send
    send(*arguments)
    raise KeyboardInterrupt
socket.send_fds = interrupted
try: nap(0)
except KeyboardInterrupt: print(nap(0), before.is_running())
"""
    assert output_of(script) == "rested False"


def test_nothing_outlives_a_host_that_is_killed(each_sandbox):
    with host("print(nap(0), flush=True); nap(600)") as process:
        helpers = server_and_fork(process)
        process.kill()
        assert eventually(lambda: all(map(gone, helpers)))


def test_ctrl_c_reaches_only_the_host(each_sandbox):
    script = """
signal.signal(signal.SIGINT, lambda *_: None)
nap(0)
before = children()
os.killpg(0, signal.SIGINT)
print(nap(0), children() == before)
"""
    assert output_of(script) == "rested True"


def test_a_forked_host_gets_a_server_of_its_own(each_sandbox):
    script = "nap(0)\nif os.fork(): os.wait()\nprint(nap(0), flush=True)"
    assert output_of(script).split() == ["rested", "rested"]


def test_limits_hold_under_a_host_that_ignores_signals(each_sandbox):
    script = """
signal.signal(signal.SIGPROF, signal.SIG_IGN)
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print(run_python("while True: pass", ["solve"], [0], Limits(seconds=0.1))[0].error)
"""
    assert output_of(script) == "The program ran past the time limit of 0.1 s."


def test_a_server_outlives_the_thread_that_started_it(each_sandbox):
    script = """
import threading
thread = threading.Thread(target=nap, args=[0]); thread.start(); thread.join()
before = children()
print(nap(0.1), children() == before)
"""
    assert output_of(script) == "rested True"


def test_a_sandbox_that_cannot_start_stops_the_run(each_sandbox):
    script = "sys.executable = 'false'\ntry: nap(0)\nexcept Exception as error: print(type(error).__name__, error)"
    assert output_of(script).startswith(f"{Stopped.__name__} The sandbox failed")


def test_without_landlock_wasi_is_chosen_and_says_why():
    script = "from hourglass.sandboxes import linux; linux.obstacle = lambda: 'No Landlock.'\n"
    assert output_of(script + "print(sandbox().name, nap(0), sandbox().detail[-12:])", HOURGLASS_SANDBOX="") == (
        "wasi rested No Landlock."
    )
    assert "UserError: HOURGLASS_SANDBOX is linux. No Landlock." in output_of(
        script + "nap(0)", HOURGLASS_SANDBOX="linux"
    )


def test_there_is_no_unconfined_mode(monkeypatch):
    monkeypatch.setenv("HOURGLASS_SANDBOX", "none")
    with pytest.raises(UserError, match="linux, wasi"):
        sandbox()


def test_a_cache_that_cannot_be_made_is_named(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOURGLASS_SANDBOX", "wasi")
    monkeypatch.setenv("HOURGLASS_CACHE", str(tmp_path / "file"))
    with pytest.raises(UserError, match="HOURGLASS_CACHE"):
        run_python(NAP, ["solve"], [0])


def test_the_wait_for_the_first_wasi_build_is_announced_on_standard_error(tmp_path):
    def complaints(script):
        settings = os.environ | {"HOURGLASS_SANDBOX": "wasi", "HOURGLASS_CACHE": str(tmp_path)}
        return subprocess.run([sys.executable, "-c", HOST + script], env=settings, capture_output=True).stderr

    assert complaints("sandbox(); open(sandbox()._interpreter(), 'w')").count(b"compiles its Python") == 1
    assert complaints("sandbox()") == b""


def test_hosts_that_start_together_mend_a_damaged_wasi_build_once(tmp_path):
    settings = {"HOURGLASS_SANDBOX": "wasi", "HOURGLASS_CACHE": str(tmp_path)}
    output_of("open(sandbox()._interpreter(), 'w').write('damaged')", **settings)
    script = "print(nap(0), os.stat(sandbox()._interpreter()).st_ino)"
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: output_of(script, **settings), range(2))
    assert first == second and first.startswith("rested")
    assert sorted(path.suffix for path in (tmp_path / "wasi").iterdir()) == [".cwasm", ".lock"]


def test_limits_are_positive():
    with pytest.raises(ValueError, match="positive"):
        Limits(seconds=0)
