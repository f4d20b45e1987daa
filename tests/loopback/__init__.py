"""A model provider on 127.0.0.1, for the real clients to talk to.

with Loopback(reply=lambda prompt: "text") as server:
    ModelSpec(name="openai:gpt-5.5", base_url=server.openai_url)
    ModelSpec(name="google:gemini-3.1-pro-preview", base_url=server.gemini_url)

`reply` may be async, and may return an `Answer` or a `Failure`. As a process: `python -m tests.loopback --help`.
"""

from tests.loopback.formats import Answer, Failure
from tests.loopback.server import Loopback

__all__ = ["Answer", "Failure", "Loopback"]
