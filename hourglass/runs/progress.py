"""Live progress on standard error: tasks done, the score so far, dollars and time left."""

import asyncio
import shlex
import time
from collections import Counter
from datetime import timedelta
from importlib.util import find_spec
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from hourglass.runs.desk import Desk
from hourglass.runs.plan import Plan
from hourglass.runs.tables import dollars, percent, plain

SECONDS_BETWEEN_LOG_LINES = 15


class Progress:
    def __init__(self, plan: Plan, desk: Desk) -> None:
        self.each = (len(plan.settings.competitions) or plan.settings.samples) * len(plan.kit.methods)
        """Samples, or a competition's decisions, that finish a task."""
        self._plan, self._desk = plan, desk
        self._done: Counter[str] = Counter()
        self._fresh = self._scored = 0
        self._score = 0.0
        self._began = time.monotonic()
        self._live = Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)

    def add(self, task: str, score: float | None, *, fresh: bool) -> None:
        self._done[task] += 1
        self._fresh += fresh
        if score is not None:
            self._scored += 1
            self._score += score

    def line(self) -> str:
        tasks, done = len(self._plan.problems), self._done.total()
        pace = (time.monotonic() - self._began) / self._fresh if self._fresh else None
        remaining = tasks * self.each - done
        left = "?" if remaining and pace is None else timedelta(seconds=round((pace or 0) * remaining))
        finished = sum(count >= self.each for count in self._done.values())
        return (
            f"{done / (tasks * self.each):.0%}: {finished}/{tasks} tasks, {self._desk.spent.calls:,} calls, "
            f"score {percent(self._score / self._scored if self._scored else None)}, "
            f"{dollars(self._desk.spent.cost_usd)} spent, {left} left"
            + (f", {delay}" if (delay := self._desk.delay()) else "")
        )

    async def _show(self) -> None:
        console = self._live.console
        is_live = find_spec("ipywidgets") if console.is_jupyter else console.is_terminal
        while is_live:
            self._live.start()
            row = Table.grid(padding=(0, 1))
            row.add_row(ProgressBar(len(self._plan.problems) * self.each, self._done.total(), width=16), self.line())
            self._live.update(row, refresh=True)
            await asyncio.sleep(0.5)
        while True:
            await asyncio.sleep(SECONDS_BETWEEN_LOG_LINES)
            self._say(self.line())

    def __enter__(self) -> Self:
        self._task = asyncio.create_task(self._show()) if self._plan.settings.progress else None
        self._say(f"Writing to {self._desk.journal.folder}")  # so that a killed run can be found
        return self

    def _say(self, text: str) -> None:
        if self._task:
            self._live.console.print(plain(text), soft_wrap=True)

    def __exit__(self, error: object, *_: object) -> None:
        if self._task:
            self._task.cancel()
            self._live.stop()
        self._say(self.line())
        if error in (asyncio.CancelledError, KeyboardInterrupt):
            self._say(f"Interrupted. To go on: hourglass resume {shlex.quote(str(self._desk.journal.folder))}")
