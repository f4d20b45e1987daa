"""Finds Icarus Verilog 12, or installs it without root. Version 13 compiles none of ChipBench's testbenches."""

import shutil
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hourglass.errors import UserError
from hourglass.files import cache_folder

PACKAGE = "iverilog=12.0"


class Icarus(NamedTuple):
    prefix: Path
    parts: Path
    """The folder of the preprocessor, the compiler and the system tasks."""

    def __str__(self) -> str:
        return str(self.iverilog)

    @property
    def iverilog(self) -> Path:
        return self.prefix / "bin" / "iverilog"

    @property
    def vvp(self) -> Path:
        return self.prefix / "bin" / "vvp"

    @property
    def files(self) -> list[Path]:
        """What the simulator must be allowed to read. The prefix may be a home folder, so it is not among them."""
        return [self.vvp, self.parts, self.prefix / "lib"]


def find_icarus() -> Icarus | None:
    """Our own installation, or else a suitable one on PATH."""
    if _receipt().exists():
        return _below(_receipt().parent)
    if command := shutil.which("iverilog"):
        found = _below(Path(command).resolve().parents[1])
        if found.vvp.exists() and found.parts.exists() and " version 12." in _banner(found.iverilog):
            return found
    return None


@cache
def icarus() -> Icarus:
    """The simulator of this machine. Of several processes that want it at once, one installs and the others wait."""
    from filelock import FileLock

    if found := find_icarus():
        return found
    prefix = _receipt().parent
    try:
        with FileLock(prefix.with_suffix(".lock")):
            if not _receipt().exists():
                _install(prefix)
                _receipt().touch()
    except Exception as error:  # rattler's errors share no base class
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"Cannot install Icarus Verilog 12 in {prefix}: {cause}. Run `hourglass setup simulator` when online, or "
            f"put version 12 of `iverilog` and `vvp` on PATH (conda-forge's {PACKAGE}, or your system's package)."
        ) from None
    return _below(prefix)


def _below(prefix: Path) -> Icarus:
    """Fedora keeps the parts in lib64, and Debian in a folder named after the machine."""
    folders = (path for pattern in ("lib*/ivl", "lib/*/ivl") for path in prefix.glob(pattern))
    return Icarus(prefix, next(folders, prefix / "lib" / "ivl"))


def _receipt() -> Path:
    """Written last, so that an interrupted installation is never taken for a whole one."""
    return cache_folder().absolute() / "icarus-12" / "installed"


def _banner(iverilog: Path) -> str:
    try:
        return subprocess.run([iverilog, "-V"], capture_output=True, text=True, errors="replace").stdout
    except OSError:
        return ""


def _install(prefix: Path) -> None:
    import rattler

    from hourglass.threads import blocking

    async def install() -> None:
        records = await rattler.solve(["conda-forge"], [PACKAGE], virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)

    shutil.rmtree(prefix, ignore_errors=True)
    blocking(install)()
