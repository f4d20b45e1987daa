"""The files tier: requests leave in a file of OpenAI's batch format, and replies come back in another."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hourglass.errors import UserError
from hourglass.files import read_json_lines
from hourglass.models import Fault, ModelSpec
from hourglass.runs.budget import SampleId
from hourglass.runs.pending import Ledger, Pending
from hourglass.state import CallKey, Reply

if TYPE_CHECKING:
    from hourglass.models.openai import OpenAIChat


class Mailbox:
    def __init__(self, ledger: Ledger, folder: Path, replies: str | Path | Sequence[str | Path]) -> None:
        self._ledger, self._folder = ledger, folder
        given = [replies] if isinstance(replies, str | Path) else replies
        self._incoming = [Path(path).expanduser() for path in given]
        self._outgoing: defaultdict[ModelSpec, list[Pending]] = defaultdict(list)
        self._failed: list[Fault] = []
        self.samples: set[SampleId] = set()
        """Those with a request to send."""
        self.refused: dict[CallKey, Fault] = {}

    def add(self, call: Pending) -> None:
        self._outgoing[call.model].append(call)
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

    def write(self, *, halted: bool) -> str | None:
        """One file for each model, as batch runners require. Returns what the user is to do next."""
        for pattern in ("requests.jsonl", "requests-[2-9].jsonl", "requests-[1-9][0-9].jsonl"):
            for answered in self._folder.glob(pattern):  # They would only be paid for again.
                answered.unlink()
        if halted or not self._outgoing:
            return None
        from hourglass.models.batch_lines import request_line

        paths = []
        for number, (model, calls) in enumerate(sorted(self._outgoing.items(), key=lambda item: item[0].name), 1):
            self._ledger.add(calls)
            calls.sort(key=lambda call: (call.key.task, call.key))  # Shared prefixes lie together, for caches.
            paths.append(path := self._folder / ("requests.jsonl" if number == 1 else f"requests-{number}.jsonl"))
            codec = _codec(model)
            with path.with_suffix(".part").open("w", encoding="utf-8") as file:
                file.writelines(json.dumps(request_line(codec, call.name, call.request)) + "\n" for call in calls)
            path.with_suffix(".part").replace(path)
        count = sum(map(len, self._outgoing.values()))
        failed = f"{len(self._failed)} of the replies were errors ({self._failed[0].message}). " if self._failed else ""
        return (
            f"{failed}Requests to answer: {count}, in {' and '.join(map(str, paths))}. "
            f"Run them as a batch, then: hourglass resume {shlex.quote(str(self._folder))} --replies FILE"
        )


def _codec(model: ModelSpec) -> "OpenAIChat":
    """A client that only encodes and decodes, and so opens no connection."""
    from hourglass.models.openai import OpenAIChat

    return OpenAIChat(model.model_copy(update={"tier": "files"}))
