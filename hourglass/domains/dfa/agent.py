"""The paper's agent. It sees every earlier query and answer, and none of its earlier reasoning."""

import json
from collections.abc import Sequence
from typing import Any

from hourglass.automata import DFA, Query, Question, read_word, spell
from hourglass.domains.dfa.hypotheses import as_hypothesis, read_object
from hourglass.domains.dfa.scoring import queries_left
from hourglass.domains.sample import Sample
from hourglass.graph import Graph, InvalidOutput, Stage
from hourglass.state import Reply, Request, ToolCall, Turn

MEMBERSHIP, EQUIVALENCE = "membership_query", "equivalence_query"
MAX_INVALID_IN_A_ROW = 5
MAX_WORD = 10_000


def _agent(tools: bool) -> Graph:
    async def act(context: Sample) -> list[DFA]:
        return await _interview(context, tools)

    return Graph(draft=(Stage("agent", writes=("answer",), run=act, calls_model=True),))


agent = _agent(tools=True)
agent_text = _agent(tools=False)
"""For servers that refuse a request with tools."""


async def _interview(sample: Sample, offer_tools: bool) -> list[DFA]:
    """Returns the accepted hypothesis, if there is one."""
    alphabet, render = sample.task.facts["alphabet"], sample.prompts.render
    tools = tuple(json.loads(render("agent/tools.md"))) if offer_tools else ()
    budget = queries_left(sample)
    brief = render("agent/brief.md", task=sample.task, budget=budget) + "\n\n"
    history: list[Turn] = []
    native, fruitless, in_a_row = False, 0, 0
    while (left := queries_left(sample)) > 0:
        # A server may ignore tools without a word. Until a native call shows otherwise, the history goes as text.
        if native or (tools and not history):
            request = Request(parts=(brief,), tools=tools, history=tuple(history))
        else:
            turns = (render("agent/turn.md", call=turn.call.model_dump_json(), result=turn.result) for turn in history)
            parts = brief, render("agent/text.md"), *(f"\n\n{turn}" for turn in turns), "\n\n" + render("agent/next.md")
            request = Request(parts=parts, tools=tools)
        reply = await sample.call("agent", request)
        native |= bool(tools and reply.tool_calls)

        for call in (reply.tool_calls or [None])[:left]:
            try:
                call = call or _written_call(reply)
                query: Query = await sample.consult(_question(call, alphabet))
            except InvalidOutput as error:
                name = call.name if call and call.name in (MEMBERSHIP, EQUIVALENCE) else "invalid_call"
                result = render("agent/invalid.md", cause=str(error))
                history.append(Turn(call=ToolCall(name=name, arguments={}), result=result))
                continue
            if query.word is None and query.hypothesis:
                return [query.hypothesis]
            word = spell(query.word or (), alphabet)
            result = render("agent/result.md", query=query, word=word, left=queries_left(sample))
            history.append(Turn(call=_bare_call(query, word), result=result))

        # Counted by the reply: a model that makes one mistake in several calls at once has yet to be told of it.
        fruitless, in_a_row = (fruitless + 1, in_a_row + 1) if queries_left(sample) == left else (fruitless, 0)
        if in_a_row >= MAX_INVALID_IN_A_ROW or fruitless > budget:
            raise InvalidOutput("the agent made too many invalid calls")
    return []


def _written_call(reply: Reply) -> ToolCall:
    if reply.finish != "stop":
        raise InvalidOutput(f"the reply was {reply.finish}")
    if "{" not in reply.text:
        raise InvalidOutput("the reply made no call")
    written = read_object(reply.text, holding='"name"')
    if "name" not in written:
        raise InvalidOutput("the call has no 'name'")
    arguments = written.get("arguments", written.get("parameters"))  # the second is Llama's word
    if isinstance(arguments, str) and "{" in arguments:  # as in OpenAI's own format
        arguments = read_object(arguments, holding="")
    return ToolCall(name=str(written["name"]), arguments=arguments if isinstance(arguments, dict) else "")


def _question(call: ToolCall, alphabet: Sequence[str]) -> Question:
    if call.name not in (MEMBERSHIP, EQUIVALENCE):
        raise InvalidOutput(f"there is no tool {call.name!r:.40}")
    if not isinstance(call.arguments, dict):
        raise InvalidOutput("the arguments are not a JSON object")
    if call.name == EQUIVALENCE:
        return as_hypothesis(call.arguments, alphabet)
    word = call.arguments.get("word")
    if not isinstance(word, str) or len(word) > MAX_WORD:
        raise InvalidOutput(f"'word' must be a string of at most {MAX_WORD:,} characters")
    try:
        return () if word == "ε" and word not in alphabet else read_word(word, alphabet)
    except ValueError as error:
        raise InvalidOutput(str(error)) from None


def _bare_call(query: Query, word: str) -> ToolCall:
    """The call as the oracle understood it. A model could hide notes to itself in anything more."""
    if query.hypothesis is None:
        return ToolCall(name=MEMBERSHIP, arguments={"word": word})
    arguments: dict[str, Any] = query.hypothesis.model_dump(mode="json", exclude={"alphabet"})
    return ToolCall(name=EQUIVALENCE, arguments=arguments)
