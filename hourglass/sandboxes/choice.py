"""Picks the sandbox that this machine can offer."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from hourglass.errors import UserError
from hourglass.sandboxes.values import Attempt, Limits, Sandbox


@cache
def sandbox() -> Sandbox:
    """The sandbox of this process. It warms up when it runs its first program."""
    from hourglass.sandboxes import linux

    if obstacle := linux.obstacle():
        raise UserError(f"Programs cannot be confined: {obstacle}")
    return linux.LinuxSandbox()


def run_python(source: str, entry: Sequence[str], inputs: Sequence[Any], limits: Limits = Limits()) -> list[Attempt]:  # noqa: B008
    """Run `source` confined, and call the first function of `entry` that it defines on each JSON input.

    There is always one attempt for each input. A failure of the sandbox itself raises `Stopped`.
    """
    return sandbox().run(source, entry, inputs, limits) if inputs else []
