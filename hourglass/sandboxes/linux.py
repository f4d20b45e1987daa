"""Programs and commands in forks of a warm server, confined by Landlock and seccomp. It imports on any system."""

import marshal
import os
import platform
import select
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from hourglass.sandboxes.forks import Exit, ForkServer, Lost, persist, read_exit, scratch_file
from hourglass.sandboxes.guest import kernel, seccomp
from hourglass.sandboxes.values import Attempt, Limits
from hourglass.sandboxes.wire import Ending, read_attempts, write_job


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
    return None


def can_confine() -> bool:
    return obstacle() is None


class LinuxSandbox:
    name = "linux"
    has_numpy = True

    def __init__(self) -> None:
        numpy = find_spec("numpy")
        assert numpy and numpy.origin
        self._with_numpy = ForkServer("programs", str(Path(numpy.origin).parents[1]))
        self._plain = ForkServer("programs")  # smaller, and so cheaper to fork

    def run(self, source: str, entry: Sequence[str], inputs: Sequence[Any], limits: Limits) -> list[Attempt]:
        server = self._with_numpy if "numpy" in source else self._plain
        job = write_job(source, entry, inputs, limits)
        output, ending = persist(lambda: _run_program(server, job, limits))
        return read_attempts(output, len(inputs), ending, limits)


def _run_program(server: ForkServer, job: bytes, limits: Limits) -> tuple[bytes, Ending]:
    with scratch_file() as results:
        with server.fork(job, results.fileno()) as line:
            written = 0
            while not (end := read_exit(line, limits.patience)):
                before, written = written, os.fstat(results.fileno()).st_size
                if written == before:
                    break
        output = os.pread(results.fileno(), os.fstat(results.fileno()).st_size, 0)
    if len(output) >= limits.output_bytes:
        return output, Ending.OUTPUT
    if not end:
        return output, Ending.WAIT
    if _ran_out_of_time(end, limits):
        return output, Ending.TIME
    return output, Ending.CRASH if end.returncode < 0 else Ending.EXIT


def _ran_out_of_time(end: Exit, limits: Limits) -> bool:
    if end.returncode in (-signal.SIGKILL, -signal.SIGTERM) and end.cpu_seconds < limits.seconds:
        raise Lost("a process was killed from outside, perhaps because the machine ran out of memory")
    return end.returncode in (-signal.SIGPROF, -signal.SIGXCPU, -signal.SIGKILL)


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
    limits: Limits = Limits(),  # noqa: B008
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
    return persist(lambda: _run_command(_command_server(can_confine()), marshal.dumps(job), limits))


@cache
def _command_server(confined: bool) -> ForkServer:
    return ForkServer("commands", "confined" if confined else "")


def _run_command(server: ForkServer, job: bytes, limits: Limits) -> Completed:
    deadline = time.monotonic() + limits.patience
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb", 0), os.fdopen(writer, "wb", 0) as far_end, server.fork(job, writer) as line:
        far_end.close()
        output = _drain(reader, deadline, limits.output_bytes).decode(errors="replace")
        end = read_exit(line, max(deadline - time.monotonic(), 0.001))
    if not end:
        return Completed(-signal.SIGKILL, output, True)
    # When it is a child of the command that runs out of time, the command only fails.
    late = _ran_out_of_time(end, limits) or (end.returncode != 0 and end.cpu_seconds >= 0.95 * limits.seconds)
    return Completed(end.returncode, output, late)


def _drain(pipe: int, deadline: float, most: int) -> bytes:
    output = bytearray()
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    while (left := deadline - time.monotonic()) > 0 and poll.poll(1000 * left) and (chunk := os.read(pipe, 2**16)):
        output += chunk
        if len(output) > 2 * most:
            del output[most // 2 : -(most // 2)]
    if len(output) > most:
        output[most // 2 : -(most // 2)] = b"\n...\n"
    return bytes(output)
