"""The server whose forks confine themselves and then run a Python program."""

import ctypes
import json
import os
import resource
import sys
import sysconfig
from collections.abc import Callable, Iterator
from functools import partial

from . import kernel, runner, seccomp
from .server import LINE, OUTPUT, SPARE, limit, limit_program, read_job

COMMON_MODULES = ["collections", "copy", "dataclasses", "functools", "heapq", "itertools", "math", "typing"]
NUMPY_MODULES = ["numpy", "numpy.linalg", "numpy.ma", "numpy.random"]  # `unique` and `median` import numpy.ma
STACK_BYTES = 120 * 2**20  # Linux leaves 128 MiB free below the stack, whatever the limit was at exec
MAX_TASKS = 8192  # threads and processes of this user; past it, a program can start no thread


def prepare(numpy_parent: str | None = None) -> Callable[[], None]:
    """`numpy_parent` is the folder that holds numpy, if programs are to have it."""
    for name in COMMON_MODULES:
        __import__(name)
    grants = list(_standard_library())
    hidden = [*sys.path]
    if numpy_parent:
        sys.path.append(numpy_parent)
        for name in NUMPY_MODULES:
            __import__(name)
        sys.path.remove(numpy_parent)
        # Some installers fill the folder with links to a store, and Landlock goes by where a link leads.
        first = os.path.join(numpy_parent, "numpy", "__init__.py")
        grants += [(os.path.dirname(path), kernel.READ) for path in (first, os.path.realpath(first))]
        hidden.append(numpy_parent)
    time_zones = sysconfig.get_config_var("TZPATH").split(os.pathsep)
    grants += [(path, kernel.READ) for path in (*_shared_libraries(), "/etc/ld.so.cache", *time_zones)]
    os.dup2(kernel.ruleset([*grants, (os.devnull, kernel.READ_FILE | kernel.WRITE_FILE)]), SPARE)
    os.environ.clear()
    runner.prepare(hidden)
    limit(resource.RLIMIT_STACK, STACK_BYTES)
    kernel.give_up_privileges()
    kernel.never_dump_core()
    with open("/proc/self/statm") as memory:
        own_bytes = int(memory.read().split()[0]) * resource.getpagesize()
    return partial(_run, seccomp.allow_list(command=False), own_bytes)


def _run(calls: bytes, own_bytes: int) -> None:
    job = json.loads(read_job())
    restart_clock = limit_program(job)
    limit(resource.RLIMIT_AS, own_bytes + (job["memory_mb"] << 20))
    limit(resource.RLIMIT_NPROC, MAX_TASKS)
    kernel.restrict_files(SPARE)
    kernel.restrict_calls(calls)
    os.close(SPARE)
    os.close(LINE)
    runner.run(job, partial(os.write, OUTPUT), restart_clock)


def _standard_library() -> Iterator[tuple[str, int]]:
    """Entry by entry, because installed packages, and benchmark answers with them, may lie in the same folder."""
    for folder in filter(os.path.isdir, sys.path):
        yield folder, kernel.READ_DIR
        for name in os.listdir(folder):
            module = name.partition(".")[0]
            if module in sys.stdlib_module_names or module.startswith("_sysconfigdata") or module == "__pycache__":
                yield os.path.join(folder, name), kernel.READ


def _shared_libraries() -> set[str]:
    """The files that the standard library's extensions link to. A fork loads them, to keep this process small."""
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        try:
            _load_extensions()
            with open("/proc/self/maps", "rb") as maps, open(writer, "wb") as pipe:
                pipe.write(maps.read())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as report:
        paths = {os.fsdecode(line.split(maxsplit=5)[-1].strip()) for line in report}
    os.waitpid(pid, 0)
    return {path for path in paths if ".so" in os.path.basename(path)}


def _load_extensions() -> None:
    for path, _ in _standard_library():
        if path.endswith(".so"):
            try:
                ctypes.CDLL(path)
            except OSError:
                continue  # then the module cannot be imported outside the sandbox either
