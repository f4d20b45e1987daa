"""The host's side of `guest/server.py`: starts a fork server, keeps it alive, and hands it jobs."""

import atexit
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

from hourglass.errors import Stopped, UserError

T = TypeVar("T")

GUEST = Path(__file__).with_name("guest")
TRIES = 3
ANSWER_SECONDS = 30
ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",  # each further arena would take 64 MiB of a program's address space
    "TZ": "UTC",
}


class Mishap(Exception):
    """A job failed through no fault of its own. It never leaves `persist`."""


class Exit(NamedTuple):
    returncode: int
    cpu_seconds: float

    def ran_past(self, seconds: float) -> bool:
        if self.returncode in (-signal.SIGKILL, -signal.SIGTERM) and self.cpu_seconds < seconds:
            raise Mishap("a process was killed from outside, perhaps because the machine ran out of memory")
        return self.returncode in (-signal.SIGPROF, -signal.SIGXCPU, -signal.SIGKILL)


class ForkServer:
    """Starts with its first job, and again if it has died. It ends when its socket closes, so never outlives us."""

    def __init__(self, *arguments: str) -> None:
        self._arguments = arguments
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    @contextmanager
    def fork(self, job: bytes, output: int) -> Iterator[tuple[socket.socket, int]]:
        """Start a job, and give its line, for `read_exit`, and its process id. Leaving the block kills the fork."""
        line, far_end = socket.socketpair()
        with line:
            with far_end, scratch_file() as file:
                file.write(job)
                file.flush()
                pid = self._send([file.fileno(), output, far_end.fileno()])
            yield line, pid

    def close(self) -> None:
        if self._running:
            (process, control), self._running = self._running, None
            control.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(ANSWER_SECONDS)
            process.kill()
            process.wait()

    def _send(self, descriptors: list[int]) -> int:
        with self._lock:
            self._running = self._running or self._start()
            control = self._running[1]
            try:
                socket.send_fds(control, [b"+"], descriptors)
                # macOS loses descriptors that the sender closes while they travel, so wait for the receipt.
                if not (receipt := control.recv(32)):
                    raise Mishap("its server died")
            except BaseException:
                self.close()  # or a late receipt would pass for the next job's
                raise
            return int(receipt)

    def _start(self) -> tuple[subprocess.Popen[bytes], socket.socket]:
        control, far_end = socket.socketpair()
        for end in (control, far_end):
            end.settimeout(None)  # whatever default the application has set
        # Some builds of Python find their own library only through this variable.
        loader = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
        with far_end, scratch_file() as complaints:
            process = subprocess.Popen(
                [sys.executable, "-S", "-P", GUEST, *self._arguments],
                stdin=far_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=complaints,
                cwd="/",
                env=ENVIRONMENT | loader,
                start_new_session=True,  # out of reach of the terminal's Ctrl-C
            )
            far_end.close()
            if control.recv(1):
                control.settimeout(ANSWER_SECONDS)
                return process, control
            control.close()
            process.wait()
            complaints.seek(0)
            raise Mishap(complaints.read().decode(errors="replace").strip().rpartition("\n")[2] or "it did not start")

    def disown(self) -> None:
        """A forked copy of the host must not keep the server alive. It starts its own."""
        self._lock = threading.Lock()
        if self._running:
            self._running[1].close()
            self._running = None


_servers: dict[tuple[str, ...], ForkServer] = {}


def fork_server(*arguments: str) -> ForkServer:
    """This process's one server of a kind. The arguments are those of `guest/__main__.py`."""
    new = ForkServer(*arguments)
    if (server := _servers.setdefault(arguments, new)) is new:
        atexit.register(server.close)
        os.register_at_fork(after_in_child=server.disown)
    return server


def folder_of(package: str) -> str:
    """What a server, which starts with the standard library alone, must add to its path to import `package`."""
    spec = find_spec(package)
    if not spec or not spec.origin:
        raise UserError(f"The sandbox needs the package {package}. Install it with pip.")
    return str(Path(spec.origin).absolute().parents[1])


def read_exit(line: socket.socket, timeout: float) -> Exit | None:
    """How the fork ended, or None if it is still running after `timeout` seconds."""
    line.settimeout(timeout)
    try:
        report = line.recv(4096).decode(errors="replace")
    except TimeoutError:
        return None
    if not report or "\n" in report:
        raise Mishap(report.partition("\n")[0] or "its server died")
    returncode, seconds = report.split()
    return Exit(int(returncode), float(seconds))


def give_up(line: socket.socket) -> None:
    """Have a fork killed for its silence. If the server is silent too, the fork was not to blame."""
    with suppress(OSError):  # it has ended at the last moment
        line.shutdown(socket.SHUT_WR)
    if not read_exit(line, ANSWER_SECONDS):
        raise Mishap("its server does not answer")


def persist(job: Callable[[], T]) -> T:
    """Repeat a job after a mishap. A broken sandbox stops the run, and is never taken for a wrong answer."""
    for _ in range(TRIES):
        try:
            return job()
        except (Mishap, OSError) as error:
            cause = error
    raise Stopped(f"The sandbox failed: {cause}. Run `hourglass doctor`.")


def scratch_file() -> IO[bytes]:
    """A file with no name; in memory where the system has such files."""
    return os.fdopen(os.memfd_create("hourglass"), "w+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()
