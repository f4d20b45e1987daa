"""What a run stores: its manifest, its problems, every call and every result."""

import time
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic_core import from_json, to_json

from hourglass import __version__
from hourglass.errors import UserError
from hourglass.models import Fault, ModelSpec
from hourglass.runs.store import Store
from hourglass.state import CallKey, Outcome, Problem, Reply, Request, Result, Score, Step, Usage, Value

_SAMPLE = "method = ? AND task = ? AND sample = ?"
_CALL = f"SELECT * FROM calls WHERE {_SAMPLE} AND stage = ? AND round = ? AND attempt = ?"
_USAGE = """count(*), total(input_tokens), total(cached_tokens), total(output_tokens), total(thinking_tokens),
    CASE WHEN count(cost_usd) = count(*) THEN total(cost_usd) END"""


class MethodRecord(Value):
    graph: str
    topology: dict[str, Any]
    """See `Graph.describe`."""
    models: dict[str, ModelSpec]


class Manifest(Value):
    version: str = __version__
    settings: dict[str, Any]
    domain: str
    options: dict[str, Any]
    language: str | None = "python"
    """That of the artifacts."""
    methods: dict[str, MethodRecord]
    fingerprints: dict[str, str]
    """Hashes of the data, of each prompt file and of each graph."""
    caveats: tuple[str, ...] = ()
    """What every table of this run must say."""


class Listing(NamedTuple):
    """A problem, without its content."""

    task: str
    digest: str
    cluster: str | None
    band: str | None


class Call(NamedTuple):
    key: CallKey
    model: str
    request: Request
    reply: Reply


def digest(value: Any) -> str:
    return sha256(to_json(value)).hexdigest()[:32]


class Journal(Store):
    @classmethod
    def create(cls, folder: Path, manifest: Manifest, problems: Iterable[Problem]) -> Self:
        with cls.creating(folder) as journal:
            for problem in problems:
                row = problem.task.id, digest(problem), problem.cluster, problem.band, journal.put(problem)
                journal.db.execute("INSERT INTO problems VALUES (?, ?, ?, ?, ?)", row)
            journal.put_document("manifest", manifest)
        return journal

    def add_call(self, key: CallKey, model: str, request: Request, reply: Reply) -> None:
        with self.writing():
            rest = reply.model_dump_json(exclude={"text", "usage"}, exclude_defaults=True)
            _, *usage = vars(reply.usage).values()
            row = *key, model, self.put_request(request), self.put(reply.text), rest, *usage, time.time()
            self.db.execute(f"INSERT INTO calls VALUES ({', '.join('?' * len(row))})", row)

    def add_refusal(self, key: CallKey, fault: Fault) -> None:
        """Only a replay reads it. A live run asks again, since that is free and the server may have been mended."""
        self.put_document(_refusal(key), fault)

    def refusal(self, key: CallKey) -> Fault | None:
        return Fault(**stored) if (stored := self.document(_refusal(key))) else None

    def put_request(self, request: Request) -> str:
        return to_json({name: [self.put(item) for item in items] for name, items in request if items}).decode()

    def get_request(self, stored: str) -> Request:
        return Request(**{name: [self.get(id) for id in ids] for name, ids in from_json(stored).items()})

    def add_result(self, method: str, task: str, sample: int, outcome: Outcome, score: Score) -> Result:
        key = method, task, sample
        feedback = outcome.last("feedback")
        result = Result(
            method=method,
            task=task,
            sample=sample,
            marks=score.marks,
            metrics=score.metrics,
            fits=feedback["passed"] if feedback else None,
            rounds=max((step.round for step in outcome.steps), default=0),
            failure=outcome.failure,
            usage=self.sample_usage(*key),
        )
        with self.writing():
            steps = [(s.stage, s.round, {field: self.put(v) for field, v in s.wrote.items()}) for s in outcome.steps]
            row = (
                *key,
                result.model_dump_json(),
                self.put(outcome.predictions),
                to_json(steps).decode(),
                self.put(score),
            )
            self.db.execute("INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            self.forget_loss(*key)
        return result

    def add_loss(self, method: str, task: str, sample: int, cause: str) -> None:
        with self.writing():
            self.db.execute("REPLACE INTO losses VALUES (?, ?, ?, ?)", (method, task, sample, cause))

    def forget_loss(self, method: str, task: str, sample: int) -> None:
        with self.writing():
            self.db.execute(f"DELETE FROM losses WHERE {_SAMPLE}", (method, task, sample))

    def manifest(self) -> Manifest:
        if (stored := self.document("manifest")) is None:
            raise UserError(f"{self.folder} was ended before it began, and holds no call. Delete it and start again.")
        return Manifest.model_validate(stored)

    def listings(self) -> list[Listing]:
        return [
            Listing(*row) for row in self.db.execute("SELECT task, digest, cluster, band FROM problems ORDER BY rowid")
        ]

    def problem(self, task: str) -> Problem:
        row = self.db.execute("SELECT problem FROM problems WHERE task = ?", (task,)).fetchone()
        return Problem.model_validate(self.get(row[0]))

    def reply(self, key: CallKey) -> Reply | None:
        return self._reply(row) if (row := self.db.execute(_CALL, key).fetchone()) else None

    def call(self, key: CallKey) -> Call | None:
        return self._call(row) if (row := self.db.execute(_CALL, key).fetchone()) else None

    def calls(self, method: str, task: str, sample: int) -> Iterator[Call]:
        """A sample's calls, in the order of their replies."""
        for row in self.db.execute(f"SELECT * FROM calls WHERE {_SAMPLE} ORDER BY rowid", (method, task, sample)):
            yield self._call(row)

    def requests(self, method: str, task: str, sample: int) -> dict[CallKey, Request]:
        """What a sample has asked, whether it has the reply or waits for a batch job or a file."""
        prefix = to_json([method, task, sample]).decode()[:-1] + ","
        out = self.db.execute("SELECT key, request FROM pending WHERE instr(key, ?) = 1", (prefix,)).fetchall()
        waiting = {CallKey(*from_json(key)): self.get_request(request) for key, request in out}
        return waiting | {call.key: call.request for call in self.calls(method, task, sample)}

    def _call(self, row: tuple[Any, ...]) -> Call:
        return Call(CallKey(*row[:6]), row[6], self.get_request(row[7]), self._reply(row))

    def _reply(self, row: tuple[Any, ...]) -> Reply:
        return Reply(text=self.get(row[8]), usage=_as_usage((1, *row[10:15])), **from_json(row[9]))

    def usage(self, method: str | None = None) -> Usage:
        """All that was paid for, unfinished samples included."""
        return self._usage("method = ?", method) if method else self._usage("true")

    def sample_usage(self, method: str, task: str, sample: int) -> Usage:
        return self._usage(_SAMPLE, method, task, sample)

    def bills(self) -> Iterator[tuple[str, str, str, int, Usage]]:
        """Method, model, stage, longest reply and total usage. Calls of unknown price are summed apart."""
        query = f"SELECT method, model, stage, max(output_tokens), {_USAGE} FROM calls"
        for method, model, stage, longest, *usage in self.db.execute(f"{query} GROUP BY 1, 2, 3, cost_usd IS NULL"):
            yield method, model, stage, longest, _as_usage(usage)

    def _usage(self, where: str, *values: Any) -> Usage:
        return _as_usage(self.db.execute(f"SELECT {_USAGE} FROM calls WHERE {where}", values).fetchone())

    def result(self, method: str, task: str, sample: int) -> Result | None:
        row = self.db.execute(f"SELECT result FROM results WHERE {_SAMPLE}", (method, task, sample)).fetchone()
        return Result.model_validate_json(row[0]) if row else None

    def results(self, method: str) -> Iterator[Result]:
        """By task id, then by sample."""
        for (stored,) in self.db.execute(
            "SELECT result FROM results WHERE method = ? ORDER BY task, sample", (method,)
        ):
            yield Result.model_validate_json(stored)

    def predictions(self, method: str, task: str, sample: int) -> list[Any]:
        return list(self.get(self._column("predictions", method, task, sample)))

    def score(self, method: str, task: str, sample: int) -> Score:
        return Score.model_validate(self.get(self._column("score", method, task, sample)))

    def outcome(self, method: str, task: str, sample: int) -> Outcome:
        steps = tuple(
            Step(stage=stage, round=round, wrote={field: self.get(id) for field, id in wrote.items()})
            for stage, round, wrote in from_json(self._column("steps", method, task, sample))
        )
        failure = from_json(self._column("result", method, task, sample))["failure"]
        return Outcome(predictions=tuple(self.predictions(method, task, sample)), steps=steps, failure=failure)

    def stored(self, table: Literal["calls", "results"], method: str, task: str) -> list[dict[str, Any]]:
        """A task's rows as `schema.sql` lays them out, with ids in place of texts."""
        rows = self.db.execute(f"SELECT * FROM {table} WHERE method = ? AND task = ? ORDER BY rowid", (method, task))
        return [{column[0]: value for column, value in zip(rows.description, row, strict=True)} for row in rows]

    def _column(self, name: str, *key: Any) -> Any:
        if not (row := self.db.execute(f"SELECT {name} FROM results WHERE {_SAMPLE}", key).fetchone()):
            raise UserError(f"{self.folder} has no finished sample {key[2]} of {key[0]!r} on task {key[1]!r}.")
        return row[0]

    def losses(self, method: str) -> list[tuple[str, int, str]]:
        """Task, sample and cause."""
        return self.db.execute("SELECT task, sample, cause FROM losses WHERE method = ?", (method,)).fetchall()


def _refusal(key: CallKey) -> str:
    return f"refusal/{to_json(key).decode()}"


def _as_usage(values: Iterable[Any]) -> Usage:
    return Usage(**dict(zip(Usage.model_fields, values, strict=True)))
