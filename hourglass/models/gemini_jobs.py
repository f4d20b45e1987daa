"""Gemini's Batch API, with requests and replies inline."""

from collections.abc import Mapping

from google.genai import types

from hourglass.models import faults
from hourglass.models.faults import Fault
from hourglass.models.gemini import GeminiChat
from hourglass.models.messages import to_messages, to_reply, to_tools
from hourglass.state import Reply, Request

ENDED = ("succeeded", "partially_succeeded", "failed", "cancelled", "expired")
HTTP_STATUS = {3: 400, 5: 404, 7: 403, 8: 429, 9: 400, 16: 401}
"""A batch's errors carry gRPC codes. The others pass with time."""


class GeminiJobs(GeminiChat):
    max_bytes = 6_000_000  # An inline job may have 20 MB, and JSON's escapes can triple a text.

    async def submit(self, label: str, requests: Mapping[str, Request]) -> str:
        inline = [
            self.client.request(to_messages(request), tools=to_tools(request) or None) | {"metadata": {"key": name}}
            for name, request in requests.items()
        ]
        job = await self.client.async_client.batches.create(
            model=self.spec.model, src=inline, config={"display_name": label}
        )
        return str(job.name)

    async def find(self, label: str, since: float) -> str | None:
        async for job in await self.client.async_client.batches.list(config={"page_size": 100}):  # In no stated order.
            if job.display_name == label:
                return str(job.name)
        return None

    async def collect(self, job: str, requests: Mapping[str, Request]) -> dict[str, Reply | Fault] | None:
        found = await self.client.async_client.batches.get(name=job)
        state = found.state.name.removeprefix("JOB_STATE_").lower()
        if state not in ENDED:
            return None
        answers: dict[str, Reply | Fault] = dict.fromkeys(requests, self.advised(faults.of_unfinished_job(job, state)))
        for position, item in zip(requests, (found.dest and found.dest.inlined_responses) or (), strict=False):
            name = (item.metadata or {}).get("key", position)
            answers[name] = self._read(item, requests[name])
        return answers

    def _read(self, item: types.InlinedResponse, request: Request) -> Reply | Fault:
        if error := item.error:
            return self.advised(faults.from_response(HTTP_STATUS.get(error.code or 0), error.model_dump()))
        try:
            generation = self.client.result(item.response or types.GenerateContentResponse(), "batch").generations[0]
            generation.message.response_metadata |= generation.generation_info or {}
            return to_reply(generation.message, request, self.spec, self.sent)
        except Exception as garbled:  # It must not cost us the job's other replies.
            return self.advised(faults.from_exception(garbled))
