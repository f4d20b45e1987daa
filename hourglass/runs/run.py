"""A stored run, as its readers see it."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from rich.console import RenderableType

from hourglass.runs import tables
from hourglass.runs.journal import Journal
from hourglass.runs.scores import Row, summarise


class Run:
    """Open one with `Run(FOLDER)`, finished or not. In a notebook it shows its table."""

    def __init__(self, folder: str | Path, stopped: str | None = None) -> None:
        self.journal = Journal(Path(folder).expanduser())
        self.folder = self.journal.folder
        self.manifest = self.journal.manifest()
        self.stopped = stopped
        """Why the sitting that returned this object ended early, if it did."""

    @cached_property
    def results(self) -> list[Row]:
        """One row for each method."""
        return [summarise(self.journal, method, self.manifest.settings["samples"]) for method in self.manifest.methods]

    @property
    def complete(self) -> bool:
        return all(row.finished == row.tasks * row.samples for row in self.results)

    @property
    def status(self) -> str:
        return "complete" if self.complete else "stopped"

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "reason": self.stopped,
            "run": str(self.folder),
            "domain": self.manifest.domain,
            "caveats": list(self.manifest.caveats),
            "results": [{"method": row.method} | row.model_dump() for row in self.results],
        }

    def notes(self) -> Iterator[str]:
        """What a reader of the scores must also know."""
        yield from self.manifest.caveats
        for row in self.results:
            if row.finished and not row.pass_at:
                yield f"{row.method}: unscored, because the data has no answers. The predictions can be exported."
            if row.finished < row.tasks * row.samples:
                yield f"{row.method}: incomplete. Scores cover {row.finished} of {row.tasks * row.samples} samples."
            if losses := self.journal.losses(row.method):
                yield f"{row.method}: {len(losses)} lost to infrastructure and not scored. The last: {losses[-1][2]}"
            for cause, count in list(row.failures.items())[:5]:
                yield f"{row.method}: {count} failed: {cause}"

    def __rich_console__(self, *_: object) -> Iterator[RenderableType]:
        yield tables.scores(self.results)
        if any(row.bands for row in self.results):
            yield tables.bands(self.results)
        yield from (tables.plain(note, "yellow") for note in self.notes())

    def __repr__(self) -> str:
        return tables.as_text(self)
