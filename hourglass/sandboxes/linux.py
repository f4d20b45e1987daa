"""Programs and commands in forks of a warm server, confined by Landlock and seccomp. It imports on any system."""

import marshal
import platform
import select
import signal
import socket
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from hourglass.sandboxes.forks import ForkServer, folder_of, fork_server, give_up, persist, read_exit
from hourglass.sandboxes.guest import kernel, seccomp
from hourglass.sandboxes.programs import read_attempts, run_job, write_job
from hourglass.sandboxes.values import DEFAULT_LIMITS, Attempt, Limits
from hourglass.sandboxes.vigil import TICK, Vigil


@cache
def obstacle() -> str | None:
    """Why this system cannot confine a process, and what would mend it. None if it can."""
    if sys.platform != "linux":
        return "Landlock and seccomp exist only on Linux."
    if platform.machine() not in seccomp.MACHINES or sys.maxsize < 2**32:
        return "The system call filter is written for 64-bit Python on x86-64 and arm64."
    try:
        kernel.landlock_version()
    except OSError as error:
        return (
            f"Landlock is not available ({error.strerror}). It needs Linux 5.13 or later with `landlock` in the `lsm=` "
            "boot option and, in a container, a seccomp profile that allows it (Docker 23 or later)."
        )
    return (
        None if kernel.has_seccomp() else "This kernel, or the emulator that stands in for it, has no seccomp filters."
    )


def can_confine() -> bool:
    return obstacle() is None


class LinuxSandbox:
    name = "linux"
    has_numpy = True
    detail = "Landlock and seccomp, in forks of a warm Python."

    def __init__(self) -> None:
        self._numpy = folder_of("numpy")

    def run(self, source: str, entry: Sequence[str], inputs: Sequence[Any], limits: Limits) -> list[Attempt]:
        # A server without numpy is smaller, and so cheaper to fork.
        server = fork_server("programs", self._numpy) if "numpy" in source else fork_server("programs")
        job = write_job(source, entry, inputs, limits)
        output, ending = persist(lambda: run_job(server, job, limits))
        return read_attempts(output, len(inputs), ending, limits)


class Completed(NamedTuple):
    returncode: int
    output: str
    timed_out: bool


def run_confined(
    argv: Sequence[str | Path],
    *,
    cwd: str | Path,
    read: Sequence[str | Path] = (),
    write: Sequence[str | Path] = (),
    limits: Limits = DEFAULT_LIMITS,
    env: Mapping[str, str] | None = None,
) -> Completed:
    """Run a command, given by its path, with no network and no environment but `env`.

    It may read and execute below `read` (and the system's libraries and shell), and read and write below `write`.
    Unless `can_confine()`, only the limits hold. The output is both streams together; of more than
    `limits.output_bytes`, the start and the end are kept.
    """
    readable, writable = ([str(Path(path).absolute()) for path in paths] for paths in (read, write))
    place = str(Path(cwd).absolute())
    job = ([*map(str, argv)], place, readable, writable, dict(env or {}), limits.seconds, limits.memory_mb)
    server = fork_server("commands", "confined" if can_confine() else "limited")
    return persist(lambda: _run_command(server, marshal.dumps(job), limits))


def _run_command(server: ForkServer, job: bytes, limits: Limits) -> Completed:
    reader, writer = socket.socketpair()  # a pipe could be opened again, as /dev/stdout, and waited on for ever
    writer.setblocking(True)  # whatever default the application has set
    poll = select.poll()
    poll.register(reader, select.POLLIN)
    with reader, writer, server.fork(job, writer.fileno()) as (line, pid):
        writer.close()
        vigil = Vigil(pid, limits, waits_for_us=lambda: poll.poll(0) and reader.recv(1, socket.MSG_PEEK))
        output = _drain(reader, poll, vigil, limits.output_bytes).decode(errors="replace")
        while not (end := read_exit(line, TICK)):
            if not vigil.goes_on():
                give_up(line)
                return Completed(-signal.SIGKILL, output, True)
    # When it is a child of the command that runs out of time, the command only fails. The kernel keeps a child's
    # limit by a coarser clock than it reports, and on a busy machine the two drift apart.
    late = end.ran_past(limits.seconds) or (end.returncode != 0 and end.cpu_seconds >= 0.8 * limits.seconds)
    return Completed(end.returncode, output, late)


def _drain(reader: socket.socket, poll: "select.poll", vigil: Vigil, most: int) -> bytes:
    output = bytearray()
    while vigil.goes_on():
        if not poll.poll(1000 * TICK):
            continue
        if not (chunk := reader.recv(2**16)):
            break
        output += chunk
        if len(output) > 2 * most:
            del output[most // 2 : -(most // 2)]
    if len(output) > most:
        output[most // 2 : -(most // 2)] = b"\n...\n"
    return bytes(output)
