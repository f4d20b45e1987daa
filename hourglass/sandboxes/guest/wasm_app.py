"""The inside of the WebAssembly instance. It is imported once, at build time, and its memory is what gets compiled."""

import functools
import importlib
import json
import os
import pkgutil
import sys
from contextlib import suppress
from time import monotonic

from wit_world import report

from . import runner

BATCH_SECONDS = 0.01
LEFT_OUT = {"__main__", "antigravity", "ensurepip", "idlelib", "pydoc_data", "this", "tkinter", "turtledemo"}


class WitWorld:
    def run(self, text: str) -> None:
        job = json.loads(text)
        lines: list[bytes] = []
        sent, due = 0, 0.0

        def flush(at_once: bool = False) -> None:
            nonlocal sent, due
            if at_once or sent + len(lines) >= job["batched"] or monotonic() > due:
                report(b"".join(lines).decode())
                sent, due = sent + len(lines), monotonic() + BATCH_SECONDS
                lines.clear()

        runner.run(job, lines.append, flush)
        flush(at_once=True)


def _import_all(name: str) -> None:
    """There are no files at run time, so a module that is not imported now never can be."""
    if name.rpartition(".")[2] not in LEFT_OUT:
        with suppress(Exception):  # WASI lacks what many modules stand on
            for child in pkgutil.iter_modules(getattr(importlib.import_module(name), "__path__", []), f"{name}."):
                _import_all(child.name)


def _cache_in_python() -> None:
    """The C stack is 1 MiB here. Without its C accelerator, `functools.cache` recurses as deep as any function."""
    sys.modules["_functools"] = None  # type: ignore[assignment]
    importlib.reload(functools)
    del sys.modules["_functools"]


_cache_in_python()
for _name in sorted(sys.stdlib_module_names):
    _import_all(_name)
runner.prepare([os.path.dirname(os.__file__)])
