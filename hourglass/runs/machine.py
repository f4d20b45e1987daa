"""What this machine has, and fetching what it lacks."""

import platform
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from hourglass import __version__
from hourglass.domains import SETUP
from hourglass.errors import Stopped, UserError, unknown
from hourglass.files import cache_folder
from hourglass.models import ModelSpec, preflight
from hourglass.sandboxes import run_python, sandbox


class Part(NamedTuple):
    name: str
    ready: bool
    state: str
    """What is in use, or how to mend it."""


def setup(part: str) -> str:
    """Fetch `simulator`, `chipbench` or `linguini` ahead of its first use, and say where it is."""
    if part not in SETUP:
        raise unknown("part", part, list(SETUP))
    return str(resolve_name(SETUP[part])())


def doctor() -> list[Part]:
    """It fetches nothing, calls no provider, and shows no key."""
    from hourglass.domains.chip.data import cached as chipbench
    from hourglass.domains.linguini.data import cached as linguini

    probes: dict[str, Callable[[], str]] = {
        "hourglass": lambda: (
            f"{__version__}, Python {platform.python_version()}, {platform.system()} {platform.machine()}"
        ),
        "cache": lambda: str(cache_folder()),
        "sandbox": _sandbox,
        "simulator": _simulator,
        "chipbench": partial(_fetched, "chipbench", chipbench()),
        "linguini": partial(_fetched, "linguini", linguini()),
        "openai": partial(_provider, "openai:gpt-5.5"),
        "google": partial(_provider, "google:gemini-3.1-pro-preview"),
        "local": partial(_provider, "local:NAME"),
        "ray": lambda: version("ray"),
    }
    return [_examine(name, probe) for name, probe in probes.items()]


def _examine(name: str, probe: Callable[[], str]) -> Part:
    try:
        return Part(name, True, probe())
    except (UserError, Stopped) as error:
        return Part(name, False, str(error))


def _sandbox() -> str:
    [attempt] = run_python("def double(x): return 2 * x", ["double"], [21])
    if attempt.value != 42:
        raise UserError(f"A trial program failed in the {sandbox().name} sandbox: {attempt.error}")
    return f"{sandbox().name}, {'with' if sandbox().has_numpy else 'without'} numpy. {sandbox().detail}"


def _simulator() -> str:
    from hourglass.sandboxes.linux import can_confine
    from hourglass.sandboxes.verilog.install import find_icarus

    found = _fetched("simulator", icarus.iverilog if (icarus := find_icarus()) else None)
    return found if can_confine() else f"{found}. It cannot be confined here, so Verilog that touches files is refused."


def _fetched(part: str, path: Path | None) -> str:
    if not (path and path.exists()):
        raise UserError(f"Fetched on first use, or now with `hourglass setup {part}`.")
    return str(path)


def _provider(model: str) -> str:
    preflight(ModelSpec(name=model))
    return "ready"
