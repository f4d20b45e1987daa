"""A warm process that forks once for each job. It never reads a job, so no fork can find another's in its memory.

The host sends three descriptors: the job, the place for output, and a line. The receipt is the fork's process id. On
the line the server reports how the fork ended, as `RETURNCODE CPU_SECONDS`; anything before that is the fork's report
that it could not confine itself.
When the host hangs up a line, that fork is killed. When the host is gone, all are.
"""

import gc
import math
import os
import resource
import select
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from . import kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

JOB, OUTPUT, LINE = 3, 4, 5  # the descriptors that a fork starts with
SPARE = 6  # one more that it inherits: a Landlock ruleset


def limit(kind: int, soft: int, hard: int | None = None) -> None:
    """Set a resource limit, as far as the one that the user is under allows."""
    ceiling = resource.getrlimit(kind)[1]
    ceiling = sys.maxsize if ceiling == resource.RLIM_INFINITY else ceiling
    resource.setrlimit(kind, (min(soft, ceiling), min(hard or soft, ceiling)))


def limit_program(job: "dict[str, Any]") -> Callable[[], object]:
    """Limit a program's time and output. Returns the function that gives the next input its own time."""
    total = math.ceil(job["seconds"] * (len(job["inputs"]) + 1)) + 1  # for a program that stops its own clock
    limit(resource.RLIMIT_CPU, total, total + 1)
    limit(resource.RLIMIT_FSIZE, job["output_bytes"])
    # SIGPROF has no handler, so it ends even a program that catches everything or is deep in C.
    return partial(signal.setitimer, signal.ITIMER_PROF, job["seconds"])


def serve(prepare: Callable[[], Callable[[], None]]) -> None:
    """Serve the socket on standard input. `prepare` warms this process up, and returns what each fork does."""
    null = os.open(os.devnull, os.O_RDWR)
    for reserved in (JOB, OUTPUT, LINE, SPARE):
        os.dup2(null, reserved)
    control = socket.socket(fileno=os.dup(0))
    os.dup2(null, 0)
    # Ignored and blocked signals are inherited from the host, and the time limits are signals.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in (signal.SIGPROF, signal.SIGXCPU, signal.SIGXFSZ, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    limit(resource.RLIMIT_CORE, 0)
    work = prepare()
    gc.freeze()  # or a collection in a fork would touch, and so copy, every page
    os.dup2(null, 2)
    control.send(b"+")
    forks: dict[int, int] = {}
    try:
        _loop(control, work, forks)
    finally:
        for pid in forks.values():
            _kill(pid)


def _loop(control: socket.socket, work: Callable[[], None], forks: dict[int, int]) -> None:
    """`forks` maps each open line to its process."""
    ended, notify = os.pipe()
    os.set_blocking(notify, False)
    signal.set_wakeup_fd(notify)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        ready = select.select([control.fileno(), ended, *forks], [], [])[0]
        for line in forks.keys() & ready:
            _kill(forks.pop(line))
            _report(line, -signal.SIGKILL, 0)
        if ended in ready:
            os.read(ended, 4096)
            _reap(forks)
        if control.fileno() in ready:
            message, descriptors, _, _ = socket.recv_fds(control, 1, 3)
            if not message:
                return
            job, output, line = descriptors
            forks[line] = os.fork() or _become(work, job, output, line)
            control.send(b"%d" % forks[line])
            os.close(job)
            os.close(output)


def _reap(forks: dict[int, int]) -> None:
    while True:
        try:
            pid, status, usage = os.wait4(-1, os.WNOHANG)
        except ChildProcessError:
            return
        if not pid:
            return
        for line in [line for line in forks if forks[line] == pid]:
            _signal(-forks.pop(line))  # whatever a command left running
            _report(line, os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime)


def _report(line: int, returncode: int, seconds: float) -> None:
    with suppress(OSError):  # the host may have gone
        os.write(line, b"%d %f" % (returncode, seconds))
    os.close(line)


def _kill(pid: int) -> None:
    _signal(pid)  # it may not lead its group yet
    _signal(-pid)


def _signal(target: int) -> None:
    with suppress(OSError):
        os.kill(target, signal.SIGKILL)


def _become(work: Callable[[], None], job: int, output: int, line: int) -> int:
    """The life of a fork. It never returns to the server's loop."""
    try:
        os.dup2(job, JOB)
        os.dup2(output, OUTPUT)
        os.dup2(line, LINE, inheritable=False)
        signal.set_wakeup_fd(-1)
        os.closerange(SPARE + 1, 1024)  # select() keeps the server's descriptors below that
        if sys.platform == "linux":
            kernel.die_with_parent()
        work()
        os._exit(0)
    except BaseException as error:
        os.write(LINE, f"{type(error).__name__}: {error}\n".encode(errors="replace"))
    finally:
        os._exit(1)


def read_job() -> bytes:
    job = os.pread(JOB, os.fstat(JOB).st_size, 0)
    os.close(JOB)
    return job
