"""What a program cannot do. Every target is a file, socket or process that the test has made itself."""

import os
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from hourglass.sandboxes import run_python

pytestmark = pytest.mark.usefixtures("each_sandbox")
REFUSALS = ("PermissionError", "FileNotFoundError", "OSError", "ModuleNotFoundError", "module 'os' has no attribute")


def refused(statement, target=None):
    source = f"import os, sys\ndef solve(target):\n    {statement}"
    error = run_python(source, ["solve"], [target])[0].error or ""
    return any(word in error.rpartition("\n")[2] for word in REFUSALS)


@pytest.mark.parametrize(
    "statement",
    [
        "open(target).read()",
        "os.listdir(os.path.dirname(target))",
        "open(target, 'w')",
        "open(target, 'a')",
        "open(target + '.new', 'x')",
        "os.open(target, os.O_RDONLY | os.O_TRUNC)",
        "os.open(target, os.O_ACCMODE | os.O_TRUNC)",
        "os.truncate(target, 0)",
        "os.chmod(target, 0o777); open(target)",  # on WASI, chmod does nothing and says nothing
        "os.chown(target, 1, 1)",
        "os.utime(target, (0, 0))",
        "os.setxattr(target, 'user.mark', b'x')",
        "os.remove(target)",
        "os.rename(target, target + '.new')",
        "os.link(target, target + '.new')",
        "os.symlink(target, target + '.new')",
        "os.mkdir(target + '.new')",
    ],
)
def test_a_users_file_is_neither_read_nor_changed(statement, tmp_path):
    file = tmp_path / "answers.txt"
    file.write_text("secret")
    before = file.stat()
    assert refused(statement, str(file))
    assert list(tmp_path.iterdir()) == [file]
    assert (file.stat().st_ctime_ns, file.read_text()) == (before.st_ctime_ns, "secret")


@pytest.mark.parametrize("comment", ["", "# numpy"])
def test_benchmark_answers_and_this_project_are_out_of_reach(comment):
    package = Path(find_spec("arckit").origin).parent
    assert refused(f"open(target).read() {comment}", str(next(package.rglob("*.json"))))
    assert refused(f"sys.path.append(target); import arckit {comment}", str(package.parent))
    assert refused(f"open(target).read() {comment}", __file__)


def test_there_is_no_environment():
    assert run_python("import os\ndef solve(x): return dict(os.environ)", ["solve"], [0])[0].value == {}
    assert refused("open('/proc/self/environ').read()")
    assert refused("open(target).read()", f"/proc/{os.getpid()}/environ")


def test_the_hosts_open_pipes_are_out_of_reach():
    reader, writer = os.pipe()
    with os.fdopen(reader), os.fdopen(writer, "w"):
        assert refused("open(target, 'w')", f"/proc/{os.getpid()}/fd/{writer}")


@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
def test_there_is_no_network(kind):
    with socket.socket(type=getattr(socket, kind)) as server:
        server.bind(("127.0.0.1", 0))
        server.setblocking(False)
        if kind == "SOCK_STREAM":
            server.listen()
        send = f"import socket; s = socket.socket(type=socket.{kind}); s.connect(tuple(target)); s.send(b'x')"
        assert refused(send, server.getsockname())
        with pytest.raises(BlockingIOError):
            server.accept() if kind == "SOCK_STREAM" else server.recv(1)


@pytest.mark.parametrize(
    "statement",
    [
        "os.fork() or os._exit(0)",
        "os.execv('/bin/sh', ['sh', '-c', ':'])",
        "os.posix_spawn('/bin/sh', ['sh', '-c', ':'], {})",
        "import subprocess; subprocess.run(['/bin/sh', '-c', ':'])",
    ],
)
def test_no_process_can_be_started(statement):
    assert refused(statement)


@pytest.mark.parametrize(
    "statement",
    [
        "os.kill(target, 9)",
        "os.setpriority(os.PRIO_PROCESS, target, 19)",
        "import fcntl; fcntl.fcntl(0, fcntl.F_SETOWN, target)",
        "import resource; resource.prlimit(target, resource.RLIMIT_CPU, (0, 0))",
    ],
)
def test_no_other_process_can_be_touched(statement):
    with subprocess.Popen([sys.executable, "-S", "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as other:
        assert refused(statement, other.pid)
    assert other.returncode == 0
