import json

import pytest

import hourglass
from tests.domains.dfa.helpers import NOTHING, ODD_BS, episode_of, in_turn, run_dfa
from tests.loopback import Answer, Failure


def member(word, **more):
    return Answer(tool_calls=(("membership_query", {"word": word, **more}),), text="SECRET", thinking="SECRET")


def submit(automaton):
    return Answer(tool_calls=(("equivalence_query", automaton),))


def written(name, **arguments):
    return f"SECRET\n```json\n{json.dumps({'name': name, 'arguments': arguments})}\n```"


@pytest.mark.parametrize("wire", ["chat", "responses", "gemini"])
def test_the_agent_sees_its_queries_and_answers_and_none_of_its_reasoning(server, tmp_path, monkeypatch, wire):
    monkeypatch.setenv("GOOGLE_API_KEY", "test")
    server.reply = in_turn(member("ab", why="SECRET"), member("ab"), submit(NOTHING), submit(ODD_BS))
    (row,) = run_dfa(tmp_path, "agent", server, wire=wire).results
    assert row.bands == {"2-3": {"success": 1, "queries": 4}}
    last = json.dumps(server.requests[-1])
    assert last.count('The hidden DFA accepts \\"ab\\". Queries left') == 2
    assert "Not equivalent" in last
    assert "SECRET" not in last
    assert "fenced" not in last


@pytest.mark.parametrize("graph", ["agent", "agent-text"])
def test_a_model_that_makes_no_native_call_gets_the_text_form(server, tmp_path, graph):
    server.reply = in_turn("Hello.", written("membership_query", word="b"), written("equivalence_query", **ODD_BS))
    (row,) = run_dfa(tmp_path, graph, server).results
    assert row.bands == {"2-3": {"success": 1, "queries": 2}}
    assert ("tools" in server.requests[0]) == (graph == "agent")
    assert len(server.requests[-1]["messages"]) == 1
    assert all(text in server.prompts[-1] for text in ("fenced json", "made no call", 'accepts "b"'))
    assert "SECRET" not in server.prompts[-1]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (member("abc"), "'c' is not a letter; the alphabet is a, b"),
        (member(7), "'word' must be a string"),
        (submit({"start": 0}), "the automaton has no 'accepting'"),
        (submit(NOTHING | {"transitions": [[0, 4]]}), "state 4 has no row"),
        (Answer(tool_calls=(("equivalence_query", "{oops"),)), "not a JSON object"),
        (member(json.loads("[" * 400 + "]" * 400)), "not a JSON object"),
        (Answer(tool_calls=(("tell me", {}),)), "there is no tool 'tell me'"),
        (Answer(text="I think", finish="truncated"), "the reply was truncated"),
    ],
)
def test_a_malformed_call_costs_no_query_and_is_told_why(server, tmp_path, reply, cause):
    server.reply = in_turn(member(""), reply, submit(ODD_BS))
    (row,) = run_dfa(tmp_path, "agent", server).results
    assert row.bands == {"2-3": {"success": 1, "queries": 2}}
    assert cause in server.requests[-1]["messages"][-1]["content"]


def test_an_agent_that_never_makes_a_valid_call_soon_fails(server, tmp_path):
    server.reply = lambda prompt: "Let me think."
    (row,) = run_dfa(tmp_path, "agent", server).results
    assert (row.calls, row.failures) == (5, {"the agent made too many invalid calls": 1})


def test_one_mistake_in_many_calls_at_once_is_told_before_it_fails_the_sample(server, tmp_path):
    server.reply = in_turn(Answer(tool_calls=(("membership_query", {"string": "a"}),) * 8), submit(ODD_BS))
    (row,) = run_dfa(tmp_path, "agent", server).results
    assert row.bands == {"2-3": {"success": 1, "queries": 1}}


@pytest.mark.parametrize("form", ["<tool_call>\n{}\n</tool_call>", 'Given {{"b", "ab"}}, my call: {} Done.'])
@pytest.mark.parametrize("rest", [{"arguments": ODD_BS}, {"parameters": ODD_BS}, {"arguments": json.dumps(ODD_BS)}])
def test_a_written_call_needs_no_fence(server, tmp_path, form, rest):
    server.reply = lambda prompt: form.format(json.dumps({"name": "equivalence_query", **rest}))
    (row,) = run_dfa(tmp_path, "agent-text", server).results
    assert (row.calls, row.bands["2-3"]["success"]) == (1, 1)


def test_several_calls_in_one_reply_each_count_and_cannot_pass_the_budget(server, tmp_path):
    server.reply = lambda prompt: Answer(tool_calls=member("a").tool_calls * 50 + submit(ODD_BS).tool_calls)
    episode = episode_of(run_dfa(tmp_path, "agent", server), "agent")
    assert (episode.solved, len(episode.queries)) == (False, episode.budget)


def test_a_stopped_agent_resumes_without_paying_again(server, tmp_path):
    server.reply = in_turn(member("a"), submit(NOTHING), Failure("quota"), submit(ODD_BS))
    assert not run_dfa(tmp_path, "agent", server).complete
    (row,) = hourglass.resume(tmp_path / "run", progress=False).results
    assert (row.metrics, row.calls, len(server.requests)) == ({"queries": 3}, 3, 4)


def test_the_agent_needs_a_model(tmp_path):
    with pytest.raises(hourglass.UserError, match="needs a model"):
        run_dfa(tmp_path, "agent")
