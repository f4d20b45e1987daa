"""Compiles and runs Verilog in a folder of its own, bounded in time, memory and output.

Starting processes is most of what a small simulation costs. So one confined shell runs Icarus's parts, and the
command `iverilog`, which would only write their settings and start another shell, is passed over.
"""

import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from hourglass.errors import Stopped
from hourglass.sandboxes import linux
from hourglass.sandboxes.values import Limits
from hourglass.sandboxes.verilog.install import icarus

SECONDS = 3.0
MAX_SOURCE_CHARACTERS = 2**20
MAX_RESULT_BYTES = 256 * 2**20
LOG_BYTES = 2**16
ROOM_BYTES = 32 * 2**20

_NOT_COMPILED = 99
_UPSTREAM_WARNINGS = "nidRpsal"  # -Wall -Winfloop -Wno-timescale
# The compiler itself knows these directives.
_NEEDS_PREPROCESSOR = re.compile(r"`(?!(timescale|default_nettype|line)\s)")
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

    def screen(self, source: str) -> None:
        """Refuse a model's Verilog that is too long or, where nothing confines the simulator, may touch files."""
        if len(source) > MAX_SOURCE_CHARACTERS:
            raise SimulationError(f"The design is longer than the limit of {MAX_SOURCE_CHARACTERS:,} characters.")
        if linux.can_confine():
            return
        if not (found := _INCLUDE.search(source)):
            self._call(self._preprocessor({"design.sv": source}))
            found = _FILE_TASK.search(self.read("expanded") or "")
        if found:
            raise SimulationError(
                f"Refused {found[0][:60]!r}: this system cannot confine the simulator, so a design may not use "
                "file tasks, `include, or macros with arguments."
            )

    def compile(self, top: str, sources: Mapping[str, str]) -> None:
        """Elaborate the module `top`. `sources` are by file name."""
        self._call(self._compiler(top, sources))

    def run(self, top: str, sources: Mapping[str, str], *, warn: bool = False) -> str:
        """Compile and simulate, and return what both printed. `$stop` ends the run, and no waveform is dumped."""
        return self._call(self._compiler(top, sources, warn), simulate=True)

    def run_taking_unknown_as_true(self, top: str, sources: Mapping[str, str]) -> str:
        """Verilog takes a condition that is X as false, so what differs in this run hangs on such a guess."""
        self.compile(top, sources)
        self.add({self._compiled: (self.read(self._compiled) or "").replace("%jmp/0xz", "%jmp/0")})
        return self._call("true", simulate=True)

    def ports(self, module: str) -> list[tuple[str, str, int]]:
        """The name, direction and width of each port of the compiled module, with no parser run unconfined."""
        pattern = rf'\.scope module, "[^"\n]*" "{module}" .*\n((?: .*\n)*)'
        scope = re.search(pattern, self.read(self._compiled) or "")
        ports = re.findall(r'\.port_info \d+ /(\w+) (\d+) "(.*)";', scope[1] if scope else "")
        return [(name, direction.lower(), int(width)) for direction, width, name in ports]

    def read(self, name: str) -> str | None:
        try:
            with (self.folder / name).open("rb") as file:
                return file.read(min(MAX_RESULT_BYTES, (self.folder / name).stat().st_size)).decode(errors="replace")
        except FileNotFoundError:
            return None

    @property
    def _compiled(self) -> str:
        """A name that a running design cannot know, and so cannot overwrite to forge its ports."""
        return f"{self.folder.name}.vvp"

    def _preprocessor(self, sources: Mapping[str, str]) -> str:
        self.add({name: f"{text}\n" for name, text in sources.items()} | {"macros": "D:__ICARUS__=1\n"})
        return shlex.join([f"{icarus().parts}/ivlpp", "-L", "-Wredef-chg", "-Fmacros", *sources]) + " >expanded"

    def _compiler(self, top: str, sources: Mapping[str, str], warn: bool = False) -> str:
        parts, warnings = icarus().parts, _UPSTREAM_WARNINGS if warn else "n"
        self.add({"settings": _settings().format(parts=parts, top=top, out=self._compiled, warnings=warnings)})
        compiler = shlex.join([f"{parts}/ivl", "-Csettings", f"-C{parts}/vvp.conf", "--", "expanded"])
        if any(map(_NEEDS_PREPROCESSOR.search, sources.values())):
            return f"{self._preprocessor(sources)}; {compiler}"
        self.add({"expanded": "".join(f'`line 1 "{name}" 0\n{text}\n' for name, text in sources.items())})
        return compiler

    def _call(self, preparation: str, *, simulate: bool = False) -> str:
        script = f"{preparation} || exit {_NOT_COMPILED}\n"
        if simulate:
            script += ": >settings\n"  # they name the compiled file
            script += shlex.join(["exec", str(icarus().vvp), "-n", self._compiled, "-none"])
        limits = Limits(seconds=self.seconds, output_bytes=LOG_BYTES)
        done = linux.run_confined(
            ["/bin/sh", "-c", script], cwd=self.folder, read=icarus().files, write=[self.folder], limits=limits
        )
        activity = "Compilation" if done.returncode == _NOT_COMPILED else "Simulation"
        if done.timed_out:
            raise SimulationError(
                f"{activity} did not end within {self.seconds:.3g} s. Look for a loop that never lets time advance.",
                timed_out=True,
            )
        if "bad_alloc" in done.output and done.returncode:
            raise SimulationError(f"{activity} ran past the memory limit of {limits.memory_mb} MB.")
        if done.returncode:
            log = done.output.replace(self._compiled, "compiled.vvp")  # or no two runs would send the same prompt
            lines = [line[:200] for line in log.splitlines() if line.strip()]
            shown = lines[:10] if activity == "Compilation" else lines[-3:]
            raise SimulationError("\n".join([f"{activity} failed:", *(shown or ["the simulator crashed."])]))
        return done.output


@cache
def _settings() -> str:
    """What `iverilog -g2012` of version 12 tells the compiler, but for VHDL's system tasks."""
    return Path(__file__).with_name("compiler.conf").read_text(encoding="utf-8")


@contextmanager
def simulation(seconds: float = SECONDS) -> Iterator[Simulation]:
    """`seconds` of CPU time are allowed to compiling, and as many to simulating."""
    if shutil.disk_usage(gettempdir()).free < ROOM_BYTES:  # Icarus would cut its files short, and not say so
        raise Stopped(f"The disk that holds {gettempdir()} is full, or nearly. Make room, or set TMPDIR to another.")
    with TemporaryDirectory(prefix="hourglass-") as folder:
        yield Simulation(Path(folder), seconds)
