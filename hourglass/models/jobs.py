"""The providers' batch APIs. Methods raise their SDK's errors, which `faults.from_exception` reads."""

from collections.abc import Mapping
from typing import Protocol

from hourglass.models.faults import Fault
from hourglass.models.spec import ModelSpec
from hourglass.state import Reply, Request


class Jobs(Protocol):
    max_bytes: int
    """Of prompts in one job, with room for their JSON."""

    async def submit(self, label: str, requests: Mapping[str, Request]) -> str:
        """The id of a new job. Neither provider takes an idempotency key, so the job carries a label for `find`."""

    async def find(self, label: str, since: float) -> str | None:
        """The job with this label, if one was created after the time `since`."""

    async def collect(self, job: str, requests: Mapping[str, Request]) -> dict[str, Reply | Fault] | None:
        """None while the job runs; then an answer for every request. One that the job never reached gets a Fault."""

    async def aclose(self) -> None: ...


def connect_jobs(spec: ModelSpec) -> Jobs:
    if spec.provider == "google":
        from hourglass.models.gemini_jobs import GeminiJobs

        return GeminiJobs(spec)
    from hourglass.models.openai_jobs import OpenAIJobs

    return OpenAIJobs(spec)
