"""OpenAI's batch format, which vLLM and others also read: one JSON line for each request, and one for each reply."""

from typing import Any

from hourglass.models import faults
from hourglass.models.faults import Fault
from hourglass.models.messages import to_messages, to_reply, to_tools
from hourglass.models.openai import OpenAIChat
from hourglass.state import Reply, Request


def request_line(chat: OpenAIChat, name: str, request: Request) -> dict[str, Any]:
    """The body is the one that a live call would send."""
    options: dict[str, Any] = {"tools": to_tools(request)} if request.tools else {}
    if chat.spec.tier != "files":  # Whatever reads a file may not know OpenAI's own options.
        options |= chat.options(request)
    body = chat.client._get_request_payload(to_messages(request), **options)
    body.pop("stream", None)
    return {"custom_id": name, "method": "POST", "url": endpoint(chat), "body": body}


def endpoint(chat: OpenAIChat) -> Any:
    return "/v1/responses" if chat.client.use_responses_api else "/v1/chat/completions"


def read_reply_line(chat: OpenAIChat, line: dict[str, Any], request: Request) -> Reply | Fault:
    try:
        response = line.get("response") or {}
        status, body = response.get("status_code", 200), response.get("body") or {}
        if line.get("error") or status != 200:
            return chat.advised(faults.from_response(None if status == 200 else status, line.get("error") or body))
        result = chat.client.read(body)
        generation = result.generations[0]
        facts = (result.llm_output or {}) | (generation.generation_info or {}) | {"service_tier": chat.spec.tier}
        generation.message.response_metadata |= facts
        return to_reply(generation.message, request, chat.spec, chat.sent)
    except Exception as error:  # A garbled line can raise anything, and must not cost us the other lines.
        return chat.advised(faults.from_exception(error))
