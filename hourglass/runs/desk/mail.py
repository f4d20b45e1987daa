"""The files tier: requests leave in a file of OpenAI's batch format, and replies come back in another."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hourglass.errors import Stopped, UserError
from hourglass.files import read_json_lines, replacing
from hourglass.models import Fault, ModelSpec
from hourglass.runs.desk.budget import SampleId
from hourglass.runs.desk.pending import Ledger, Pending
from hourglass.runs.journal import Journal
from hourglass.state import CallKey, Reply

if TYPE_CHECKING:
    from hourglass.models.openai import OpenAIChat

WRITTEN = "request files"


class Mailbox:
    def __init__(self, ledger: Ledger, journal: Journal, replies: str | Path | Sequence[str | Path]) -> None:
        self._ledger, self._journal = ledger, journal
        given = [replies] if isinstance(replies, str | Path) else replies
        self._incoming = [Path(path).expanduser() for path in given]
        self._outgoing: defaultdict[ModelSpec, dict[CallKey, Pending]] = defaultdict(dict)
        """By key, since each competition that shares a sample comes to its request."""
        self._failed: list[Fault] = []
        self.samples: set[SampleId] = set()
        """Those with a request to send."""
        self.refused: dict[CallKey, Fault] = {}

    def add(self, call: Pending) -> None:
        self._outgoing[call.model][call.key] = call
        self.samples.add(call.key[:3])

    def read(self) -> Iterator[tuple[Pending, Reply]]:
        """A request whose line is an error, or missing, is simply written again."""
        for path in self._incoming:
            lines = list(read_json_lines(path))
            if not lines:
                raise UserError(f"{path} holds no reply.")
            calls = [self._asked(place, line) for place, line in lines]  # A wrong file must leave no trace.
            from hourglass.models.batch_lines import read_reply_line

            codecs = {model: _codec(model) for model in {call.model for call in calls}}
            for call, (_, line) in zip(calls, lines, strict=True):
                answer = read_reply_line(codecs[call.model], line, call.request)
                if isinstance(answer, Reply):
                    yield call, answer
                elif answer.kind == "rejected":
                    self.refused[call.key] = answer
                else:
                    self._failed.append(answer)

    def _asked(self, place: str, line: Any) -> Pending:
        if not isinstance(line, dict) or not isinstance(line.get("custom_id"), str):
            raise UserError(f'{place}: expected a reply in OpenAI\'s batch format, with "custom_id" and "response".')
        if not line.keys() & {"response", "error"}:
            raise UserError(f'{place}: there is no "response". Give the batch\'s output, not its requests.')
        if (call := self._ledger.find(line["custom_id"])) is None:
            raise UserError(f"{place}: this run made no request {line['custom_id'][:80]!r}. Is the file another run's?")
        return call

    def clear(self) -> None:
        """Remove the last sitting's requests. Once answered, they would only be paid for again."""
        for name in self._journal.document(WRITTEN) or ():
            (self._journal.folder / name).unlink(missing_ok=True)
            self._journal.put_document(WRITTEN, [])

    def write(self) -> str | None:
        """One file for each model, as batch runners require. Returns what the user is to do next."""
        folder = self._journal.folder
        groups = [list(self._outgoing[model].values()) for model in sorted(self._outgoing, key=lambda m: m.name)]
        if not groups:
            return None
        paths = [folder / f"requests{f'-{n + 1}' if n else ''}.jsonl" for n in range(len(groups))]
        if taken := [path for path in paths if path.exists()]:
            raise UserError(f"{taken[0]} is not this run's file, and its requests go there. Move it, then resume.")
        self._journal.put_document(WRITTEN, [path.name for path in paths])
        for path, calls in zip(paths, groups, strict=True):
            self._ledger.add(calls)
            _write(path, calls)
        failed = f"{len(self._failed)} of the replies were errors ({self._failed[0].message}). " if self._failed else ""
        return (
            f"{failed}Requests to answer: {sum(map(len, groups))}, in {' and '.join(map(str, paths))}. "
            f"Run them as a batch, then: hourglass resume {shlex.quote(str(folder))} --replies FILE"
        )


def _write(path: Path, calls: list[Pending]) -> None:
    from hourglass.models.batch_lines import request_line

    codec = _codec(calls[0].model)
    with replacing(path, error=Stopped) as partial, partial.open("w", encoding="utf-8") as file:
        for call in sorted(calls, key=lambda call: (call.key.task, call.key)):  # Shared prefixes lie together.
            file.write(json.dumps(request_line(codec, call.name, call.request)) + "\n")


def _codec(model: ModelSpec) -> "OpenAIChat":
    """A client that only encodes and decodes, and so opens no connection."""
    from hourglass.models.openai import OpenAIChat

    return OpenAIChat(model.model_copy(update={"tier": "files"}))
