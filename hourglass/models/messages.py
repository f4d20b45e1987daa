"""Our Request and Reply, to and from LangChain's messages, which are the same for every provider."""

import json
import re
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from pydantic_core import from_json

from hourglass.models.prices import cost
from hourglass.models.spec import ModelSpec
from hourglass.state import Reply, Request, ToolCall, Usage

TRUNCATED = {"length", "max_tokens", "max_output_tokens", "model_length", "incomplete"}
BLOCKED = {"content_filter", "refusal", "safety", "recitation", "blocklist", "prohibited_content", "spii", "language"}
GIVEN_UP = {"error", "abort", "failed", "cancelled", "insufficient_system_resource"}
THINK_OPEN, THINK_CLOSE = re.compile("<think>", re.IGNORECASE), re.compile("</think>", re.IGNORECASE)


def to_messages(request: Request) -> list[BaseMessage]:
    messages: list[BaseMessage] = [HumanMessage(request.prompt)]
    for number, turn in enumerate(request.history):
        name, arguments, call_id = turn.call.name, turn.call.arguments, f"call_{number}"
        # Gemini takes only objects as arguments. For its missing thought signature, LangChain sends the stand-in.
        args = arguments if isinstance(arguments, dict) else {"malformed": arguments}
        messages.append(AIMessage("", tool_calls=[{"name": name, "args": args, "id": call_id}]))
        messages.append(ToolMessage(turn.result, name=name, tool_call_id=call_id))
    return messages


def to_tools(request: Request) -> list[dict[str, Any]]:
    return [{"type": "function", "function": tool} for tool in request.tools]


def to_reply(message: BaseMessage, request: Request, spec: ModelSpec, sent: dict[str, Any]) -> Reply:
    """Raises, as an SDK would, if the server gave up: that says nothing of the model."""
    assert isinstance(message, AIMessage)
    facts = message.response_metadata
    reason = _finish_reason(message)
    if reason in GIVEN_UP:
        raise ValueError({"message": f"the server gave up on the reply ({reason})"})
    text, *unclosed = THINK_OPEN.split(THINK_CLOSE.split(message.text)[-1], maxsplit=1)
    finish: Literal["stop", "truncated", "blocked"] = "stop"
    if reason in BLOCKED or facts.get("prompt_feedback", {}).get("block_reason"):
        finish = "blocked"
    elif reason in TRUNCATED or unclosed:
        finish = "truncated"
    calls: list[tuple[str, Any]] = [(call["name"], call["args"]) for call in message.tool_calls]
    calls += [(call["name"] or "", call["args"] or "") for call in message.invalid_tool_calls]
    tier = facts.get("service_tier") or "standard"
    counted = _usage(message)
    usage = counted if counted.output_tokens else _estimated(counted, message, request)
    served = {"model": facts.get("model_name"), "tier": tier, "finish_reason": reason, "sent": sent}
    if usage != counted:
        served["usage_estimated"] = True
    return Reply(
        text=text.encode(errors="replace").decode(),
        tool_calls=tuple(ToolCall(name=_storable(name), arguments=_storable(arguments)) for name, arguments in calls),
        finish=finish,
        usage=usage.model_copy(update={"cost_usd": cost(spec, usage, tier)}),
        served=served,
    )


def _finish_reason(message: AIMessage) -> str:
    facts = message.response_metadata
    blocks = message.content if isinstance(message.content, list) else []
    if message.additional_kwargs.get("refusal") or any(isinstance(b, dict) and "refusal" in b for b in blocks):
        return "refusal"
    reason = (facts.get("incomplete_details") or {}).get("reason") or facts.get("finish_reason")
    return str(reason or facts.get("stop_reason") or facts.get("status") or "").lower()


def _usage(message: AIMessage) -> Usage:
    """As the server counted it."""
    counts: dict[str, Any] = dict(message.usage_metadata or {})
    prompt, output, total = (max(counts.get(f"{name}_tokens", 0), 0) for name in ("input", "output", "total"))

    def part(details: str, name: str) -> int:
        """LangChain puts the tier before the name: `flex_cache_read`."""
        return sum(max(count or 0, 0) for key, count in counts.get(details, {}).items() if key.endswith(name))

    thinking = part("output_token_details", "reasoning")
    return Usage(
        calls=1,
        input_tokens=prompt,
        cached_tokens=min(prompt, part("input_token_details", "cache_read")),
        # Some compatible servers leave thinking out of the completion's count.
        output_tokens=max(output + thinking if thinking > output else output, total - prompt),
        thinking_tokens=thinking,
    )


def _estimated(usage: Usage, message: AIMessage, request: Request) -> Usage:
    """A server that does not count must not get past the budget."""
    written = message.content, message.tool_calls, message.additional_kwargs.get("reasoning_content")
    output = sum(len(str(part)) for part in written if part) // 3
    return usage.model_copy(update={"input_tokens": usage.input_tokens or request.tokens, "output_tokens": output})


def _storable(value: Any) -> Any:
    """The journal cannot hold half a surrogate pair. Nor NaN or deep nesting, which it gets as text."""
    text = json.dumps(value, ensure_ascii=False).encode(errors="replace")
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        return text.decode()
