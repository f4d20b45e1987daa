"""Our Request and Reply, to and from LangChain's messages, which are the same for every provider."""

import re
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from hourglass.models.prices import cost
from hourglass.models.spec import ModelSpec
from hourglass.state import Reply, Request, ToolCall, Usage

TRUNCATED = {"length", "max_tokens", "max_output_tokens", "incomplete"}
BLOCKED = {"content_filter", "refusal", "safety", "recitation", "blocklist", "prohibited_content", "spii", "language"}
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
    assert isinstance(message, AIMessage)
    facts = message.response_metadata
    reason = _finish_reason(message)
    text, *unclosed = THINK_OPEN.split(THINK_CLOSE.split(message.text)[-1], maxsplit=1)
    finish: Literal["stop", "truncated", "blocked"] = "stop"
    if reason in BLOCKED or facts.get("prompt_feedback", {}).get("block_reason"):
        finish = "blocked"
    elif reason in TRUNCATED or unclosed:
        finish = "truncated"
    calls = [ToolCall(name=call["name"], arguments=call["args"]) for call in message.tool_calls]
    calls += [ToolCall(name=call["name"] or "", arguments=call["args"] or "") for call in message.invalid_tool_calls]
    tier = facts.get("service_tier") or "standard"
    usage = _usage(message, request)
    served = {"model": facts.get("model_name"), "tier": tier, "finish_reason": reason, "sent": sent}
    if not message.usage_metadata:
        served["usage_estimated"] = True
    return Reply(
        text=text.encode(errors="replace").decode(),  # JSON can carry half a surrogate pair; the journal cannot.
        tool_calls=tuple(calls),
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


def _usage(message: AIMessage, request: Request) -> Usage:
    if not (counts := message.usage_metadata):  # A server that does not count must not get past the budget.
        return Usage(calls=1, input_tokens=request.tokens, output_tokens=len(message.text) // 3)

    def part(details: Any, name: str) -> int:
        """LangChain puts the tier before the name: `flex_cache_read`."""
        return sum(count or 0 for key, count in (details or {}).items() if key.endswith(name))

    return Usage(
        calls=1,
        input_tokens=counts["input_tokens"],
        cached_tokens=min(counts["input_tokens"], part(counts.get("input_token_details"), "cache_read")),
        # Some compatible servers leave thinking out of the completion's count, and show it only in the total.
        output_tokens=max(counts["output_tokens"], counts["total_tokens"] - counts["input_tokens"]),
        thinking_tokens=part(counts.get("output_token_details"), "reasoning"),
    )
