"""Compiles and runs Verilog in a folder of its own, bounded in time, memory and output."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from hourglass.sandboxes import linux
from hourglass.sandboxes.values import Limits
from hourglass.sandboxes.verilog.install import icarus

SECONDS = 3.0
MAX_SOURCE_CHARACTERS = 2**20
MAX_RESULT_BYTES = 256 * 2**20
LOG_BYTES = 2**16

_COMPILED = "compiled.vvp"
# Every system task of Icarus that opens, writes or moves within a file.
_FILE_TASK = re.compile(
    r"\$(f(?!inish|atal|loor|ell)\w+|(read|write)mem\w*|dump\w+|sdf_annotate|table_model|ungetc|rewind|system"
    r"|ivlh_\w+|input|(no)?log\b|(no)?key|save|incsave|restart)"
)
# The preprocessor itself obeys `include, and a macro with arguments or a loose backtick could spell that.
_INCLUDE = re.compile(r"`include|`define\s+\w+\(|`define(?:\\\r?\n|.)*`(?![A-Za-z_])")


class SimulationError(Exception):
    """The fault of the Verilog, in words for its author."""

    def __init__(self, message: str, *, timed_out: bool = False) -> None:
        super().__init__(message)
        self.timed_out = timed_out


@dataclass(frozen=True)
class Simulation:
    folder: Path
    seconds: float

    def add(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.folder / name).write_bytes(text.encode(errors="replace"))

    def add_untrusted(self, name: str, source: str) -> None:
        """Add a model's Verilog. Where nothing confines the simulator, that may not touch files."""
        if len(source) > MAX_SOURCE_CHARACTERS:
            raise SimulationError(f"The design is longer than the limit of {MAX_SOURCE_CHARACTERS:,} characters.")
        self.add({name: source + "\n"})
        if linux.can_confine():
            return
        if not (found := _INCLUDE.search(source)):
            self._iverilog("-E", "-o", "expanded", name)
            found = _FILE_TASK.search(self.read("expanded") or "")
        if found:
            raise SimulationError(
                f"Refused {found[0][:60]!r}: this system cannot confine the simulator, so a design may not use "
                "file tasks, `include, or macros with arguments."
            )

    def compile(self, top: str, *arguments: str) -> str:
        """Elaborate the module `top` from the files among `arguments`, and return the warnings."""
        return self._iverilog("-g2012", "-s", top, "-o", _COMPILED, *arguments)

    def run(self) -> str:
        """Run what was compiled, and return what it printed. `$stop` ends the run, and no waveform is dumped."""
        return self._call("Simulation", icarus().vvp, "-n", _COMPILED, "-none")

    def ports(self, module: str) -> list[tuple[str, str, int]]:
        """The name, direction and width of each port of the compiled module, with no parser run unconfined."""
        pattern = rf'\.scope module, "[^"\n]*" "{module}" .*\n((?: .*\n)*)'
        scope = re.search(pattern, self.read(_COMPILED) or "")
        ports = re.findall(r'\.port_info \d+ /(\w+) (\d+) "(.*)";', scope[1] if scope else "")
        return [(name, direction.lower(), int(width)) for direction, width, name in ports]

    def read(self, name: str) -> str | None:
        try:
            with (self.folder / name).open("rb") as file:
                return file.read(min(MAX_RESULT_BYTES, (self.folder / name).stat().st_size)).decode(errors="replace")
        except FileNotFoundError:
            return None

    def _iverilog(self, *arguments: str) -> str:
        # It hands the folder of its parts to a shell unquoted, so a path with a space needs another name.
        parts, link = icarus().prefix / "lib" / "ivl", self.folder / "ivl"
        if parts.is_dir() and not link.exists():
            link.symlink_to(parts)
        return self._call("Compilation", icarus().iverilog, *["-Bivl"] * link.exists(), *arguments)

    def _call(self, activity: str, *argv: str | Path) -> str:
        limits = Limits(seconds=self.seconds, output_bytes=LOG_BYTES)
        done = linux.run_confined(
            argv, cwd=self.folder, read=icarus().files, write=[self.folder], limits=limits, env={"TMP": "."}
        )
        if done.timed_out:
            raise SimulationError(
                f"{activity} did not end within {self.seconds:.3g} s. Look for a loop that never lets time advance.",
                timed_out=True,
            )
        if "bad_alloc" in done.output and done.returncode:
            raise SimulationError(f"{activity} ran past the memory limit of {limits.memory_mb} MB.")
        if done.returncode:
            lines = [line[:200] for line in done.output.replace("./", "").splitlines() if line.strip()]
            shown = lines[:10] if activity == "Compilation" else lines[-3:]
            raise SimulationError("\n".join([f"{activity} failed:", *(shown or ["the simulator crashed."])]))
        return done.output


@contextmanager
def simulation(seconds: float = SECONDS) -> Iterator[Simulation]:
    """`seconds` of CPU time are allowed to each command."""
    with TemporaryDirectory(prefix="hourglass-") as folder:
        yield Simulation(Path(folder), seconds)
