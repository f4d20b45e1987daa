"""A stored run, as its readers see it."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType

from hourglass.errors import UserError
from hourglass.runs import tables
from hourglass.runs.decisions import competition_rows
from hourglass.runs.journal import Journal
from hourglass.runs.published import beside_published, published_table
from hourglass.runs.scores import Row, summarise
from hourglass.runs.settings import Competition

if TYPE_CHECKING:
    from hourglass.domains.pairs.learned import Learned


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
        settings, methods = self.manifest.settings, self.manifest.methods
        if contests := [Competition(**rules) for rules in settings["competitions"]]:
            return [row for method in methods for row in competition_rows(self.journal, method, contests)]
        return [summarise(self.journal, method, settings["samples"]) for method in methods]

    @cached_property
    def learned(self) -> "Learned":
        """Of a run on `pairs`: the rule and the program that fit the examples best."""
        return self.learned_by(self.manifest.methods)

    def learned_by(self, methods: Iterable[str]) -> "Learned":
        from hourglass.domains.pairs.learned import Learned

        if self.manifest.domain != "pairs":
            raise UserError(f"{self.folder} is a run on {self.manifest.domain}. This needs one on pairs.")
        journal = self.journal
        keys = [(method, r.task, r.sample) for method in methods for r in journal.results(method)]
        samples = [(journal.outcome(*key), journal.score(*key)) for key in keys]
        return Learned.best(journal.problem("pairs"), samples, words=self.manifest.options["words"])

    @property
    def has_learned(self) -> bool:
        return self.manifest.domain == "pairs" and any(r.finished > sum(r.failures.values()) for r in self.results)

    @property
    def complete(self) -> bool:
        return all(row.complete for row in self.results)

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
            **({"learned": self.learned.model_dump(exclude={"rows", "sheet"})} if self.has_learned else {}),
            "results": [{"method": row.method} | row.model_dump() for row in self.results],
            "published": [figure._asdict() for figure in beside_published(self.manifest, self.results)],
        }

    def notes(self) -> Iterator[str]:
        """What a reader of the scores must also know."""
        yield from self.manifest.caveats
        for row in self.results:
            if row.finished and not row.pass_at and not self.has_learned:
                yield f"{row.method}: unscored, because the data has no answers. The predictions can be exported."
            if not row.complete:
                covered = f"what has finished ({row.finished} samples)"
                if (decided := getattr(row, "decided", None)) is not None:
                    covered = f"the {decided} of {row.tasks} tasks that are decided, and easy tasks are decided first"
                yield f"{row.method}: incomplete. The scores cover only {covered}."
            if losses := self.journal.losses(row.method):
                yield f"{row.method}: {len(losses)} lost to infrastructure and not scored. The last: {losses[-1][2]}"
            for cause, count in list(row.failures.items())[:5]:
                yield f"{row.method}: {count} failed: {cause}"
            if others := sum(list(row.failures.values())[5:]):  # Causes that quote a length are all different.
                yield f"{row.method}: {others} more failed. --json lists every cause."

    def __rich_console__(self, *_: object) -> Iterator[RenderableType]:
        if title := self.manifest.settings["title"]:
            yield tables.plain(title, "bold")
        yield (tables.competition if self.manifest.settings["competitions"] else tables.scores)(self.results)
        if any(row.bands for row in self.results):
            yield tables.bands(self.results)
        if beside := beside_published(self.manifest, self.results):
            yield published_table(beside)
        yield from (tables.plain(note, "yellow") for note in self.notes())
        if self.has_learned:
            yield tables.plain(f"{self.learned.description}\n")
            yield tables.plain(self.learned.verdict, "bold" if self.learned.fits else "bold red")

    def __repr__(self) -> str:
        return tables.as_text(self)
