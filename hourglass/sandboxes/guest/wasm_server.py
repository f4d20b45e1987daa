"""The server whose forks each run a Python program in a WebAssembly instance. The fork only keeps the limits."""

import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from .server import OUTPUT, limit_program, read_job

STACK_BYTES = 64 * 2**20  # enough for Python to notice a runaway recursion before wasmtime does
OWN_MB = 64  # the interpreter's share of the instance's memory


def prepare(path: str, *package_folders: str) -> Callable[[], None]:
    sys.path += package_folders
    import wasmtime
    from wasmtime.component import Linker

    engine = _engine()
    component = _load(engine, path)
    restart_clock: Callable[[], object]

    def report(_store: object, lines: str) -> None:
        os.write(OUTPUT, lines.encode())
        restart_clock()

    linker = Linker(engine)
    linker.add_wasip2()
    with linker.root() as root:
        root.add_func("report", report)
    store = wasmtime.Store(engine)
    store.set_wasi(wasmtime.WasiConfig())  # no folders, no variables, no streams, and no address to connect to
    run = linker.instantiate(store, component).get_func(store, "run")
    assert run
    threading.stack_size(2 * STACK_BYTES)

    def work() -> None:
        nonlocal restart_clock
        text = read_job().decode()
        job = json.loads(text)
        restart_clock = limit_program(job)
        store.set_limits(memory_size=min(job["memory_mb"] + OWN_MB, 4096) << 20)
        try:
            ThreadPoolExecutor(1).submit(run, store, text).result()
        except wasmtime.ExitTrap:
            return
        except wasmtime.WasmtimeError:
            signal.raise_signal(signal.SIGUSR1)  # to the host, death by any signal is a crash

    return work


def _engine() -> Any:
    import wasmtime

    config = wasmtime.Config()
    config.macos_use_mach_ports = False  # they do not survive a fork
    config.max_wasm_stack = STACK_BYTES
    # wasmtime insists that this is the larger of the two, and its Python package has no property for it.
    wasmtime._ffi.wasmtime_config_async_stack_size_set(config.ptr(), 2 * STACK_BYTES)
    return wasmtime.Engine(config)


def _load(engine: Any, path: str) -> Any:
    """The interpreter; built first if it is missing, damaged or made for another processor."""
    from wasmtime import WasmtimeError
    from wasmtime.component import Component

    with suppress(WasmtimeError):
        return Component.deserialize_file(engine, path)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with suppress(WasmtimeError):  # another process has built it meanwhile
            return Component.deserialize_file(engine, path)
        _build(path)
        return Component.deserialize_file(engine, path)


def _build(path: str) -> None:
    """Both steps start threads, which a process that forks must not have, so each gets a process of its own."""
    guest = os.path.dirname(__file__)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(path)) as folder:
        shutil.copytree(guest, f"{folder}/guest", copy_function=shutil.copyfile)
        os.makedirs(f"{folder}/venv/lib/site-packages")  # or componentize-py would search the user's packages
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "VIRTUAL_ENV": f"{folder}/venv"}

        def python(*arguments: str) -> None:
            if subprocess.call([sys.executable, "-S", "-c", *arguments], cwd=folder, env=environment):
                sys.exit(1)  # the host shows the last line of its complaint

        bundle = ["-d", "guest/wasm_app.wit", "-w", "program", "componentize", "guest.wasm_app", "-o", "python.wasm"]
        python("import componentize_py; componentize_py.script()", *bundle)
        python("from guest.wasm_server import compile_here; compile_here()")
        os.replace(f"{folder}/python.cwasm", path)


def compile_here() -> None:
    from wasmtime.component import Component

    with open("python.cwasm", "wb") as file:
        file.write(Component.from_file(_engine(), "python.wasm").serialize())
        file.flush()
        os.fsync(file.fileno())
