"""Picks the sandbox that this machine can offer."""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any

from hourglass.errors import UserError, unknown
from hourglass.sandboxes.values import DEFAULT_LIMITS, Attempt, Limits, Sandbox

NAMES = ["linux", "wasi"]


def sandbox() -> Sandbox:
    """The sandbox of this process, which warms up with its first program. HOURGLASS_SANDBOX overrides the choice."""
    return _choose(os.environ.get("HOURGLASS_SANDBOX", "").strip().lower())


@cache
def _choose(name: str) -> Sandbox:
    if name not in ("", *NAMES):
        raise unknown("HOURGLASS_SANDBOX", name, NAMES)
    if not hasattr(os, "fork"):
        raise UserError("Programs cannot be confined on this system. On Windows, run Hourglass in WSL 2.")
    from hourglass.sandboxes import linux

    obstacle = linux.obstacle()
    if name == "linux" and obstacle:
        raise UserError(f"HOURGLASS_SANDBOX is linux. {obstacle} Unset the variable to use the WASI sandbox.")
    if name == "wasi" or obstacle:
        from hourglass.sandboxes.wasi import WasiSandbox

        return WasiSandbox(obstacle or "HOURGLASS_SANDBOX asks for it.")
    return linux.LinuxSandbox()


def run_python(
    source: str, entry: Sequence[str], inputs: Sequence[Any], limits: Limits = DEFAULT_LIMITS
) -> list[Attempt]:
    """Run `source` confined, and call the first function of `entry` that it defines on each JSON input.

    There is always one attempt for each input. A failure of the sandbox itself raises `Stopped`.
    """
    return sandbox().run(source, entry, inputs, limits) if inputs else []
