"""Tells a fork that sleeps from one that a busy machine keeps waiting. Only the first is ever ended by the clock."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from time import monotonic

from hourglass.sandboxes.values import Limits

TICK = 0.1


@dataclass
class Vigil:
    """Looks at a fork once a tick. A late look still counts as one tick, so a slow host is only more patient."""

    pid: int
    limits: Limits
    waits_for_us: Callable[[], object] = bool
    """Whether the fork may be asleep because its output has not been read."""
    slept: float = 0
    unseen: float = 0
    """The time in which this system did not say what the fork was doing."""
    looked: float = field(default_factory=monotonic)

    def goes_on(self) -> bool:
        if monotonic() - self.looked >= TICK:
            self.looked, asleep = monotonic(), _asleep(self.pid)
            if asleep is None:
                self.unseen += TICK
            elif asleep and not self.waits_for_us():
                self.slept += TICK
        return not self.overslept and self.slept + self.unseen < self.limits.patience

    @property
    def overslept(self) -> bool:
        return self.slept >= (self.limits.sleep_seconds or inf)


def _asleep(pid: int) -> bool | None:
    """Whether every thread of the process and of its children is. None if that cannot be told."""
    import psutil

    if sys.platform != "linux":  # macOS calls a sleeping process running
        return None
    try:
        process = psutil.Process(pid)
        if (status := process.status()) != psutil.STATUS_SLEEPING:
            return None if status == psutil.STATUS_ZOMBIE else False
        threads = [thread.id for member in (*process.children(recursive=True), process) for thread in member.threads()]
        return {psutil.Process(thread).status() for thread in threads} <= {psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE}
    except psutil.Error:
        return None
