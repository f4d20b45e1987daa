"""Tests that start Ray run apart, since Ray by default asks cloud metadata addresses and writes into the home folder.

    @pytest.mark.isolated
    def test_something(server, tmp_path): ...

Such a test is run again by a pytest of its own, with its fixtures and so its servers, in a private home with Ray's
reporting off. Where `unshare` works, it also has a network of loopback alone, and no process outlives it.
For anything else: `python -m tests.isolation COMMAND...`.
"""

import fcntl
import os
import re
import socket
import struct
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest
from platformdirs import user_cache_path

MARK = "HOURGLASS_TEST_ISOLATION"
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_worker_niceness": "0",  # or other tests starve the actors
}
RAY_GAVE_UP = "The current node timed out during startup"
"""Ray gives a node's agents a fixed 15 s to start, which a busy machine can miss. Only then is a test run again."""


def isolation():
    """How this process is kept apart: "namespace", "home" or None."""
    return os.environ.get(MARK)


@cache
def _unshare():
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    command = ["unshare", *user, "--net", "--pid", "--kill-child", "--mount-proc"]
    try:
        subprocess.run([*command, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        return []
    return [*command, sys.executable, __file__, "--inside"]


def run_isolated(command, **options):
    with tempfile.TemporaryDirectory(prefix="home-", dir="/tmp") as home:  # short, for the paths of Ray's sockets
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # with this file Ray asks no metadata address
        environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        environment.setdefault("HOURGLASS_CACHE", str(user_cache_path("hourglass")))
        environment |= QUIET | {"HOME": home, "RAY_TMPDIR": home, MARK: "namespace" if _unshare() else "home"}
        return subprocess.run([*_unshare(), *command], env=environment, check=False, **options)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if isolation() or not pyfuncitem.get_closest_marker("isolated"):
        return None
    for _ in range(3):
        status, output = _run_alone(pyfuncitem)
        if not (status and RAY_GAVE_UP in output):
            break
    if status:
        pytest.fail(output, pytrace=False)
    if skipped := re.search(r"(?m)^SKIPPED .*?: (.*)", output):
        pytest.skip(skipped[1])
    return True


def _run_alone(test):
    with tempfile.TemporaryDirectory() as base, tempfile.TemporaryFile("w+") as log:
        options = ["-q", "-rs", "-p", "no:cacheprovider", f"--basetemp={base}/tmp"]
        command = [sys.executable, "-m", "pytest", *options, test.nodeid]
        done = run_isolated(command, cwd=test.config.rootpath, stdout=log, stderr=log)
        log.seek(0)
        return done.returncode, log.read()


def _inside(command):
    """Be the namespace's first process: bring loopback up, and reap orphans until the command ends."""
    set_flags, up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))
    child = os.spawnvp(os.P_NOWAIT, command[0], command)
    while (ended := os.wait())[0] != child:
        pass
    return os.waitstatus_to_exitcode(ended[1])


if __name__ == "__main__":
    sys.exit(_inside(sys.argv[2:]) if sys.argv[1] == "--inside" else run_isolated(sys.argv[1:]).returncode)
