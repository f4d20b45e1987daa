"""The server whose forks confine themselves and then become a command."""

import marshal
import math
import os
import resource
import signal
import sys
from collections.abc import Callable

from . import kernel, seccomp
from .server import OUTPUT, SPARE, limit, read_job

FILE_BYTES = 256 * 2**20
# What any dynamically linked command needs, and the shell, which `system()` starts.
SYSTEM = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache", "/bin/sh"]


def prepare(mode: str) -> Callable[[], None]:
    confined = mode == "confined"
    if confined:
        kernel.give_up_privileges()
    calls = seccomp.allow_list(command=True) if confined else b""
    return lambda: _execute(calls)


def _execute(calls: bytes) -> None:
    argv, cwd, read, write, environment, seconds, memory_mb = marshal.loads(read_job())
    os.setpgid(0, 0)
    os.chdir(cwd)
    os.dup2(OUTPUT, 1)
    os.dup2(OUTPUT, 2)
    os.close(OUTPUT)
    os.close(SPARE)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    limit(resource.RLIMIT_CPU, math.ceil(seconds), math.ceil(seconds) + 1)  # for each process that the command starts
    limit(resource.RLIMIT_FSIZE, FILE_BYTES)
    if calls:
        grants = [(path, kernel.READ | kernel.EXECUTE) for path in (*SYSTEM, *read)]
        grants += [(path, kernel.WRITE) for path in (os.devnull, *write)]
        kernel.restrict_files(kernel.ruleset(grants))
    if sys.platform == "linux":  # macOS refuses a limit on address space
        limit(resource.RLIMIT_AS, memory_mb << 20)
    if calls:
        kernel.restrict_calls(calls)
    signal.setitimer(signal.ITIMER_PROF, seconds)  # finer than the limit above, and it outlives exec
    os.execve(argv[0], argv, environment)
