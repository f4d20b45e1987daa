import json
import re

import pytest

from hourglass.state import Request, ToolCall, Turn
from tests.loopback import Answer, Failure

TOKENS = {"input_tokens": 10_000, "cached_tokens": 4_000, "output_tokens": 3_000, "thinking_tokens": 2_000}
TOOL = {
    "name": "member",
    "description": "Is the word in the language?",
    "parameters": {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
}


async def test_a_call_is_one_user_message_and_its_reply_has_no_thinking(ask, server):
    reply = await ask(Answer("The rule.", thinking="Hmm."))
    assert (reply.text, reply.finish, server.prompts) == ("The rule.", "stop", ["Task. Brief."])


async def test_no_cap_and_no_temperature_are_sent_by_default(ask, server):
    assert (await ask("ok")).served["sent"] == {}
    assert not re.search("temperature|max_|maxOutput", json.dumps(server.requests))


async def test_effort_and_cap_reach_the_wire_and_what_was_sent_is_recorded(ask, server):
    reply = await ask("ok", effort="high", max_tokens=777, temperature=0.25)
    body = json.dumps(server.requests[0]).lower()
    assert '"high"' in body and "777" in body
    assert ("temperature" in reply.served["sent"]) == ("0.25" in body)


@pytest.mark.parametrize("wire", ["chat"])
@pytest.mark.parametrize(
    ("model", "field"),
    [("openai/gpt-5.5", "max_completion_tokens"), ("o3", "max_completion_tokens"), ("gpt-oss:20b", "max_tokens")],
)
async def test_the_cap_goes_by_the_name_that_the_models_server_reads(ask, server, model, field):
    await ask("ok", name=f"openai:{model}", max_tokens=777)
    assert [name for name, value in server.requests[0].items() if value == 777] == [field]


async def test_cached_and_thinking_tokens_are_billed_once(ask, wire):
    usage = (await ask(Answer("ok", **TOKENS))).usage
    assert usage.model_dump(include=set(TOKENS)) == TOKENS
    assert usage.cost_usd == pytest.approx(0.0488 if wire == "gemini" else 0.122)


async def test_flex_is_billed_by_the_tier_that_served_it(ask, server, wire):
    flex = await ask(Answer("ok", **TOKENS), tier="flex")
    moved = await ask(Answer("ok", **TOKENS, tier="standard" if wire == "gemini" else "default"), tier="flex")
    assert '"flex"' in json.dumps(server.requests[0])
    assert flex.usage.cached_tokens == 4_000
    # Gemini's cheap tiers do not discount cached tokens further.
    expected = (0.0248, 0.0488) if wire == "gemini" else (0.061, 0.122)
    assert (flex.usage.cost_usd, moved.usage.cost_usd) == pytest.approx(expected)


async def test_an_unknown_price_is_unknown_until_the_user_gives_one(ask, wire):
    name = "google:homegrown" if wire == "gemini" else "openai:homegrown"
    assert (await ask(Answer("ok", **TOKENS), name=name)).usage.cost_usd is None
    assert (await ask(Answer("ok", **TOKENS), name=name, price="1,10,0.5")).usage.cost_usd == pytest.approx(0.038)


@pytest.mark.parametrize("finish", ["truncated", "blocked"])
@pytest.mark.parametrize("text", ["", None])
async def test_an_empty_reply_says_why_and_is_billed(ask, finish, text):
    reply = await ask(Answer(text, finish=finish, output_tokens=900, thinking_tokens=900))
    assert (reply.text, reply.finish, reply.usage.output_tokens) == ("", finish, 900)
    assert reply.usage.cost_usd > 0


@pytest.mark.parametrize("wire", ["gemini"])
async def test_a_blocked_prompt_is_a_blocked_reply(ask):
    body = {"promptFeedback": {"blockReason": "OTHER"}, "usageMetadata": {"promptTokenCount": 9}}
    assert (await ask(Failure(200, body=body))).finish == "blocked"


def bare(message, **rest):
    """The least that a compatible server may send."""
    return Failure(200, body={"choices": [{"message": message}], **rest})


@pytest.mark.parametrize("wire", ["chat"])
@pytest.mark.parametrize(
    "usage", [None, {}, {"total_tokens": 0}, {"prompt_tokens": 9}, {"prompt_tokens": -1, "completion_tokens": -1}]
)
async def test_a_server_that_counts_no_tokens_is_not_free_and_nor_is_its_thinking(ask, usage):
    reply = await ask(bare({"content": "Some words.", "reasoning_content": "Hmm. " * 600}, usage=usage))
    assert reply.text == "Some words." and reply.served["usage_estimated"] and "Hmm" not in reply.model_dump_json()
    assert reply.usage.input_tokens > 0 and reply.usage.output_tokens > 600 and reply.usage.cost_usd > 0.018


@pytest.mark.parametrize("wire", ["chat"])
@pytest.mark.parametrize("output", [None, [], {"text": "ok"}])
async def test_a_completion_may_carry_a_field_of_the_other_format(ask, output):
    assert (await ask(bare({"content": "ok"}, output=output))).text == "ok"


@pytest.mark.parametrize("wire", ["chat"])
async def test_thinking_that_is_counted_apart_is_billed(ask):
    usage = {"prompt_tokens": 9, "completion_tokens": 5, "completion_tokens_details": {"reasoning_tokens": 500}}
    assert (await ask(bare({"content": "ok"}, usage=usage))).usage.output_tokens == 505


@pytest.mark.parametrize("wire", ["chat"])
@pytest.mark.parametrize(
    ("sent", "read"),
    [({"a": 1}, {"a": 1}), (None, {}), ("[1]", {"malformed": "[1]"}), (r'{"a": "\ud800"}', {"a": "?"})],
)
async def test_odd_tool_arguments_are_a_reply_and_not_a_reason_to_pay_again(ask, sent, read):
    reply = await ask(bare({"tool_calls": [{"function": {"name": "member", "arguments": sent}}]}))
    assert reply.tool_calls == (ToolCall(name="member", arguments=read),)


@pytest.mark.parametrize(
    ("raw", "text", "finish"),
    [("<think>a</think>b", "b", "stop"), ("a</THINK>b", "b", "stop"), ("<think>a <rule>r</rule>", "", "truncated")],
)
async def test_think_tags_never_leave_the_client(ask, raw, text, finish):
    reply = await ask(raw)
    assert (reply.text, reply.finish) == (text, finish)


async def test_tools_and_their_history_are_native(ask, server, wire):
    turns = [Turn(call=ToolCall(name="member", arguments=given), result="yes") for given in ({"word": "ab"}, "{oops")]
    request = Request(parts=("Learn.",), tools=(TOOL,), history=tuple(turns))
    reply = await ask(Answer(tool_calls=(("member", {"word": "ba"}),)), request)
    assert reply.tool_calls == (ToolCall(name="member", arguments={"word": "ba"}),)
    body = json.dumps(server.requests[0])
    result = {"chat": '"role": "tool"', "responses": "function_call_output", "gemini": "functionResponse"}[wire]
    assert body.count(result) == 2 and TOOL["description"] in body and server.prompts == ["Learn."]
    assert body.count("skip_thought_signature_validator") == (2 if wire == "gemini" else 0)


@pytest.mark.parametrize("wire", ["chat", "responses"])
@pytest.mark.parametrize(("sent", "read"), [("{oops", "{oops"), ("null", {"malformed": "null"}), ("", {})])
async def test_malformed_tool_arguments_stay_text(ask, sent, read):
    reply = await ask(Answer(tool_calls=(("member", sent),)), Request(parts=("Learn.",), tools=(TOOL,)))
    assert reply.tool_calls == (ToolCall(name="member", arguments=read),)
