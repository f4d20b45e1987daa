"""OpenAI's Batch API: a file of requests goes up, and files of replies and of errors come down."""

import json
from collections.abc import Mapping

from hourglass.models import faults
from hourglass.models.batch_lines import endpoint, read_reply_line, request_line
from hourglass.models.faults import Fault
from hourglass.models.openai import OpenAIChat
from hourglass.state import Reply, Request


class OpenAIJobs(OpenAIChat):
    max_bytes = 60_000_000  # A file may have 200 MB, and JSON's escapes can triple a text.

    async def submit(self, label: str, requests: Mapping[str, Request]) -> str:
        api = self.client.root_async_client
        lines = "".join(json.dumps(request_line(self, name, request)) + "\n" for name, request in requests.items())
        file = await api.files.create(file=(f"{label}.jsonl", lines.encode()), purpose="batch")
        job = await api.batches.create(
            input_file_id=file.id, endpoint=endpoint(self), completion_window="24h", metadata={"hourglass": label}
        )
        return str(job.id)

    async def find(self, label: str, since: float) -> str | None:
        async for job in self.client.root_async_client.batches.list(limit=100):  # Newest first.
            if (job.metadata or {}).get("hourglass") == label:
                return str(job.id)
            if job.created_at < since:
                break
        return None

    async def collect(self, job: str, requests: Mapping[str, Request]) -> dict[str, Reply | Fault] | None:
        api = self.client.root_async_client
        state = await api.batches.retrieve(job)
        if state.status not in ("completed", "failed", "expired", "cancelled"):
            return None
        if state.status == "failed" and state.errors and state.errors.data:  # The file as a whole was refused.
            missing = faults.from_response(400, state.errors.data[0].model_dump())
        else:
            missing = faults.of_unfinished_job(job, state.status)
        answers: dict[str, Reply | Fault] = dict.fromkeys(requests, self.advised(missing))
        # An expired or cancelled job still has the replies that it reached, and they are billed.
        for file in filter(None, (state.error_file_id, state.output_file_id)):
            for line in map(json.loads, (await api.files.content(file)).content.splitlines()):
                name = line["custom_id"]
                if name in requests and (line.get("error") or {}).get("code") != "batch_cancelled":
                    answers[name] = read_reply_line(self, line, requests[name])
        return answers
