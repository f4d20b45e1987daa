"""Calls that have left in a batch job or a file, kept in the journal so that a later sitting can take their replies."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pydantic_core import from_json, to_json

from hourglass.models import ModelSpec
from hourglass.runs.journal import Journal, digest
from hourglass.runs.plan import Plan
from hourglass.state import CallKey, Request


class Pending(NamedTuple):
    key: CallKey
    model: ModelSpec
    request: Request

    @property
    def name(self) -> str:
        """Its `custom_id`. The prompt is part of it, so that a reply to another run's request is never taken."""
        return digest([self.key, self.model.name, self.request])


class Ledger:
    def __init__(self, plan: Plan, journal: Journal) -> None:
        self._methods, self._journal = plan.kit.methods, journal

    def add(self, calls: Iterable[Pending], label: str | None = None) -> None:
        """`label` names the batch job that the calls are about to leave in."""
        with self._journal.writing():
            for call in calls:
                request = self._journal.put_request(call.request)
                row = call.name, to_json(call.key).decode(), call.model.name, request, label
                self._journal.db.execute("REPLACE INTO pending VALUES (?, ?, ?, ?, ?, NULL)", row)

    def submitted(self, label: str, job: str) -> None:
        with self._journal.writing():
            self._journal.db.execute("UPDATE pending SET job = ? WHERE label = ?", (job, label))

    def close(self, label: str) -> None:
        with self._journal.writing():
            self._journal.db.execute("DELETE FROM pending WHERE label = ?", (label,))

    def jobs(self) -> Iterator[tuple[str, str | None, list[Pending]]]:
        """The label of each job still out, its id if the provider's answer reached us, and its calls."""
        query = "SELECT DISTINCT label, job FROM pending WHERE label IS NOT NULL"
        for label, job in self._journal.db.execute(query).fetchall():
            yield label, job, self._select("label", label)

    def find(self, name: str) -> Pending | None:
        return next(iter(self._select("name", name)), None)

    def _select(self, column: str, value: str) -> list[Pending]:
        calls = []
        query = f"SELECT key, model, request FROM pending WHERE {column} = ? ORDER BY rowid"
        for stored, name, request in self._journal.db.execute(query, (value,)):
            key = CallKey(*from_json(stored))
            model = self._methods[key.method].model_named(name, key.stage)
            calls.append(Pending(key, model, self._journal.get_request(request)))
        return calls
