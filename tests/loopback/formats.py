"""What a scripted reply looks like in each wire format: `chat`, `responses` and `gemini`."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Answer:
    text: str | None = ""
    thinking: str = ""
    finish: str = "stop"  # Or "truncated", or "blocked".
    tool_calls: tuple = ()  # Of (name, arguments); a string of arguments goes out as it is.
    input_tokens: int = 100
    cached_tokens: int = 0  # Part of input_tokens.
    output_tokens: int = 50
    thinking_tokens: int = 0  # Part of output_tokens.
    tier: str | None = None  # The tier that serves the call, if not the one asked for.


@dataclass(frozen=True)
class Failure:
    """An HTTP error: a name from ERRORS in the provider's own words, `disconnect`, or any status and body."""

    kind: str | int = "server"
    retry_after: float | str | None = None
    body: object = None


QUOTA = "You exceeded your current quota, please check your plan and billing details."
# For each name: OpenAI's status, code and message; then Gemini's.
ERRORS = {
    "throttled": ((429, "rate_limit_exceeded", "Rate limit reached."), (429, "RESOURCE_EXHAUSTED", QUOTA)),
    "quota": ((429, "insufficient_quota", QUOTA), (429, "RESOURCE_EXHAUSTED", QUOTA)),
    "shed": ((429, "resource_unavailable", "Resource unavailable."), (503, "UNAVAILABLE", "The model is overloaded.")),
    "server": ((500, "server_error", "The server had an error."), (500, "INTERNAL", "An internal error occurred.")),
    "key": ((401, "invalid_api_key", "Incorrect API key provided."), (400, "INVALID_ARGUMENT", "API key not valid.")),
    "model": ((404, "model_not_found", "The model does not exist."), (404, "NOT_FOUND", "The model is not found.")),
    "parameter": (
        (400, "unsupported_value", "Unsupported value: 'temperature'."),
        (400, "INVALID_ARGUMENT", "Unsupported value: 'temperature'."),
    ),
    "too_long": (
        (400, "context_length_exceeded", "Your input exceeds the context window of this model."),
        (400, "INVALID_ARGUMENT", "The input token count exceeds the maximum number of tokens allowed."),
    ),
}


def prompt_of(body):
    """The text of a request's messages, without tool calls and their results."""

    def texts(node):
        if isinstance(node, str):
            return [node]
        if isinstance(node, list):
            return [text for item in node for text in texts(item)]
        if isinstance(node, dict) and node.get("role") != "tool":
            return texts(node.get("content") or node.get("parts") or node.get("text"))
        return []

    return "".join(texts(body.get("messages") or body.get("input") or body.get("contents")))


def error(wire, failure):
    """Status, headers and body."""
    after = failure.retry_after
    headers = {} if after is None else {"Retry-After": str(after)}
    if isinstance(failure.kind, int):
        return failure.kind, headers, failure.body or {"error": {"code": failure.kind, "message": "Failed."}}
    status, code, message = ERRORS[failure.kind][wire == "gemini"]
    if wire != "gemini":
        return status, headers, {"error": {"message": message, "type": code, "param": None, "code": code}}
    details = []
    if status == 429:
        quota = f"GenerateRequestsPer{'Day' if failure.kind == 'quota' else 'Minute'}PerProjectPerModel"
        details.append({"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]})
    if after is not None:
        details.append({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{after}s"})
    return status, {}, {"error": {"code": status, "message": message, "status": code, "details": details}}


def _arguments(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def chat(answer, body):
    message = {"role": "assistant", "content": answer.text}
    if answer.thinking:
        message["reasoning_content"] = answer.thinking
    if answer.tool_calls:
        message["tool_calls"] = [
            {"id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": _arguments(arguments)}}
            for n, (name, arguments) in enumerate(answer.tool_calls)
        ]
    stop = "tool_calls" if answer.tool_calls else "stop"
    finish = {"stop": stop, "truncated": "length", "blocked": "content_filter"}[answer.finish]
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": body["model"],
        "service_tier": answer.tier or body.get("service_tier", "default"),
        "choices": [{"index": 0, "finish_reason": finish, "message": None if answer.text is None else message}],
        "usage": {
            "prompt_tokens": answer.input_tokens,
            "completion_tokens": answer.output_tokens,
            "total_tokens": answer.input_tokens + answer.output_tokens,
            "prompt_tokens_details": {"cached_tokens": answer.cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": answer.thinking_tokens},
        },
    }


def responses(answer, body):
    output = []
    if answer.thinking:
        summary = [{"type": "summary_text", "text": answer.thinking}]
        output.append({"type": "reasoning", "id": "rs_1", "summary": summary})
    if answer.text:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        output.append({"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content})
    output += [
        {"type": "function_call", "id": "fc", "call_id": f"call_{n}", "name": name, "arguments": _arguments(arguments)}
        for n, (name, arguments) in enumerate(answer.tool_calls)
    ]
    reason = {"truncated": "max_output_tokens", "blocked": "content_filter"}.get(answer.finish)
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": body["model"],
        "service_tier": answer.tier or body.get("service_tier", "default"),
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "error": None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": answer.input_tokens,
            "output_tokens": answer.output_tokens,
            "total_tokens": answer.input_tokens + answer.output_tokens,
            "input_tokens_details": {"cached_tokens": answer.cached_tokens},
            "output_tokens_details": {"reasoning_tokens": answer.thinking_tokens},
        },
    }


def gemini(answer, body):
    parts = [{"text": answer.thinking, "thought": True}] if answer.thinking else []
    if answer.text:
        half = len(answer.text) // 2
        parts += [{"text": answer.text[:half]}, {"text": answer.text[half:], "thoughtSignature": "c2lnbmVk"}]
    parts += [{"functionCall": {"name": name, "args": arguments}} for name, arguments in answer.tool_calls]
    candidate = {"finishReason": {"stop": "STOP", "truncated": "MAX_TOKENS", "blocked": "RECITATION"}[answer.finish]}
    if parts:
        candidate["content"] = {"role": "model", "parts": parts}
    return {
        "candidates": [candidate],
        "modelVersion": "gemini-3.1-pro-preview",
        "usageMetadata": {
            "promptTokenCount": answer.input_tokens,
            "cachedContentTokenCount": answer.cached_tokens,
            "candidatesTokenCount": answer.output_tokens - answer.thinking_tokens,
            "thoughtsTokenCount": answer.thinking_tokens,
            "totalTokenCount": answer.input_tokens + answer.output_tokens,
            "serviceTier": answer.tier or body.get("serviceTier", "standard"),
        },
    }


def render(wire, reply, body):
    """Status, headers and body for whatever a script returned."""
    if isinstance(reply, Failure):
        return error(wire, reply)
    answer = Answer(reply) if isinstance(reply, str) else reply
    return 200, {}, {"chat": chat, "responses": responses, "gemini": gemini}[wire](answer, body)
