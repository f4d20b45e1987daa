"""Replies from the past: `replay:PATH` answers every call, and `--reuse RUN` those that are unchanged."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from hourglass.errors import UserError, explain
from hourglass.files import read_json_lines
from hourglass.models import Fault, ModelSpec
from hourglass.runs.journal import Journal, Manifest, digest
from hourglass.state import CallKey, Problem, Reply, Request, Usage, Value


class Recorded(Value):
    """One line of a recording. Without a method or a sample, it serves any."""

    model_config = Value.model_config | {"extra": "ignore"}

    method: str | None = None
    task: str
    sample: int | None = None
    stage: str
    round: int = 0
    attempt: int = 0
    text: str


class Replay:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._journal = Journal(path) if path.is_dir() else None
        self._lines: dict[tuple[object, ...], Reply] = {}
        for place, line in () if self._journal else read_json_lines(path):
            try:
                *key, text = vars(Recorded.model_validate(line)).values()
            except ValidationError as error:
                raise UserError(f"{place}: {explain(error)}.") from None
            self._lines[tuple(key)] = Reply(text=text)

    def reply(self, key: CallKey) -> Reply | Fault:
        """The recorded reply, or the provider's refusal. Nothing is paid, so nothing is billed."""
        if self._journal and (reply := self._journal.reply(key)):
            return reply.model_copy(update={"usage": Usage(calls=1)})
        if self._journal and (refusal := self._journal.refusal(key)):
            return refusal
        for method in (key.method, None):
            for sample in (key.sample, None):
                if reply := self._lines.get((method, key.task, sample, *key[3:])):
                    return reply
        wanted = ", ".join(f"{name} {value}" for name, value in key._asdict().items())
        raise UserError(f"{self.path} holds no reply for {wanted}.")


class Reuse:
    """The calls of an earlier run that the new one would make to the letter."""

    def __init__(self, folder: str | Path, manifest: Manifest) -> None:
        self.journal = Journal(Path(folder).expanduser())
        earlier = self.journal.manifest()
        before = earlier.fingerprints.items()
        self.is_alike = earlier.settings["rounds"] == manifest.settings["rounds"] and all(
            manifest.fingerprints.get(name, old) == old
            for name, old in before
            if not name.startswith(("data", "model"))
        )
        """Whether samples will take the same course. If not, only walking them tells which calls are the same."""
        twins = _by_identity(earlier)
        self._names = {method: method for method in manifest.methods} | {
            method: twins[identity]
            for identity, method in _by_identity(manifest).items()
            if identity in twins and method not in earlier.methods
        }
        """What each method was called then. Its name holds its model's only if the run has several."""
        self._changed = {
            (method, model)
            for method, record in manifest.methods.items()
            for role, model in record.models.items()
            if _model(manifest, role, method) != _model(earlier, role, self._names[method])
        }

    def finished(self, method: str, problems: Mapping[str, Problem], samples: int) -> list[Usage]:
        """What each sample took that the earlier run finished with the same models, on the same task."""
        if any(name == method for name, _ in self._changed):
            return []
        same = {task for task, old, *_ in self.journal.listings() if task in problems and digest(problems[task]) == old}
        results = self.journal.results(self._names[method])
        return [found.usage for found in results if found.task in same and found.sample < samples]

    def key(self, key: CallKey, model: ModelSpec) -> CallKey | None:
        """The call's key in the earlier run, unless its model has changed."""
        return None if (key.method, model) in self._changed else key._replace(method=self._names[key.method])

    def requests(self, method: str, task: str, sample: int) -> dict[CallKey, Request]:
        asked = self.journal.requests(self._names[method], task, sample)
        return {key._replace(method=method): request for key, request in asked.items()}

    def reply(self, key: CallKey, model: ModelSpec, request: Request) -> Reply | None:
        """With its usage, so that methods still compare by cost."""
        call = self.journal.call(key)
        return call.reply if call and (call.model, call.request) == (model.name, request) else None

    def job(self, name: str) -> str | None:
        """The label of the batch job, still out, that holds the request of this name."""
        row = self.journal.db.execute("SELECT label FROM pending WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def contents(self, label: str) -> tuple[str | None, dict[str, Request]]:
        """A job's id, if the provider's answer reached that run, and its requests by name."""
        query = "SELECT job, name, request FROM pending WHERE label = ? ORDER BY rowid"
        rows = self.journal.db.execute(query, (label,)).fetchall()
        return rows[0][0], {name: self.journal.get_request(request) for _, name, request in rows}


def _model(manifest: Manifest, role: str, method: str) -> str | None:
    return manifest.fingerprints.get(f"model {role} of {method}")


def _by_identity(manifest: Manifest) -> dict[tuple[str, str | None], str]:
    return {(record.graph, _model(manifest, "main", method)): method for method, record in manifest.methods.items()}
