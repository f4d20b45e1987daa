"""Programs on CPython built for WebAssembly, for systems without Landlock. The instance is given no file or socket."""

import hashlib
import logging
import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hourglass.errors import UserError
from hourglass.files import cache_folder
from hourglass.sandboxes.forks import GUEST, folder_of, fork_server, persist
from hourglass.sandboxes.programs import Ending, read_attempts, run_job, write_job
from hourglass.sandboxes.values import Attempt, Limits

FEW_INPUTS = 100
NOT_COMPILED = "The first program waits while the sandbox compiles its Python: about 20 s, once."


class WasiSandbox:
    name = "wasi"
    has_numpy = False

    def __init__(self, reason: str) -> None:
        self.detail = f"WebAssembly, with the standard library but no numpy. {reason}"
        self._packages = folder_of("wasmtime"), folder_of("componentize_py")
        self._build = _build_name()
        if not self._interpreter().exists():  # said here, since no one sees what a worker on Ray says
            logging.getLogger("hourglass").warning(NOT_COMPILED)

    def run(self, source: str, entry: Sequence[str], inputs: Sequence[Any], limits: Limits) -> list[Attempt]:
        server = fork_server("wasm_server", str(self._interpreter()), *self._packages)

        def attempt(batched: int) -> tuple[bytes, Ending]:
            job = write_job(source, entry, inputs, limits, batched=batched)
            return persist(lambda: run_job(server, job, limits))

        # A call out of WebAssembly costs more than a tiny input, so many results leave in batches. A program that
        # dies takes its last batch with it: it is then run again, and hands over those results one by one.
        batched = len(inputs) if len(inputs) > FEW_INPUTS else 0
        output, ending = attempt(batched)
        if (answered := output.count(b"\n")) < batched and ending is not Ending.OUTPUT:
            output, ending = attempt(answered)
        return read_attempts(output, len(inputs), ending, limits)

    def _interpreter(self) -> Path:
        """Where the server finds the compiled interpreter, or leaves it."""
        folder = cache_folder().absolute() / "wasi"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"{folder}: {error.strerror}. Set HOURGLASS_CACHE to a folder you can write to.") from None
        return folder / self._build


def _build_name() -> str:
    sources = [(GUEST / name).read_bytes() for name in ("runner.py", "wasm_app.py", "wasm_app.wit")]
    recipe = repr([sources, version("wasmtime"), version("componentize-py"), platform.system(), platform.machine()])
    return f"python-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}.cwasm"
