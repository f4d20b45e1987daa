import json
import re
from random import Random

import pytest

import hourglass
from hourglass.analysis.automata import non_informative
from hourglass.automata import DFA, read_word, sample_dfa, transcript
from hourglass.automata.passive import PASSIVE_LEARNERS, infer
from hourglass.automata.ttt import ttt
from hourglass.domains.dfa import Dfa, learner_graph
from hourglass.graph.topologies import GRAPHS
from tests.domains.dfa.helpers import NOTHING, ODD_BS, episode_of, in_turn, proposing, run_dfa, write_targets
from tests.helpers import command


def known_labels(prompt):
    lines = {
        label: re.search(f"Known to be {word}: (.*)", prompt) for label, word in enumerate(["rejected", "accepted"])
    }
    return {
        read_word(word, "ab"): bool(label)
        for label, line in lines.items()
        for word in re.findall(r'"(\w*)"', line[1] if line else "")
    }


def test_with_no_model_the_command_runs_every_learner_and_prints_the_bands(tmp_path):
    shown = command("run", "dfa", "--limit", "2", "--out", tmp_path / "run").stdout
    for text in "lstar", "kv", "ttt", "bayes-labels", "4-5", "bayes knows":
        assert text in shown
    assert len(shown.splitlines()) < 24


def test_a_run_with_a_model_also_prints_the_analyses(server, tmp_path):
    server.reply = lambda prompt: proposing(ODD_BS)
    model = "--model", "openai:gpt-5.5", "--base-url", server.openai_url
    shown = command("run", "dfa", *model, "--data", write_targets(tmp_path, ODD_BS), "--out", tmp_path / "run").stdout
    assert all(text in shown for text in ("beyond TTT", "Non-informative", "Imitation"))


def test_a_bayesian_learner_never_runs_without_the_other(tmp_path):
    done = command("run", "dfa", "--learner", "bayes", "--limit", "1", "--json", "--out", tmp_path / "run")
    printed = json.loads(done.stdout)
    assert [row["method"] for row in printed["results"]] == ["bayes", "bayes-labels"]
    assert printed["results"][0]["bands"]["2-3"]["success"] == 1
    assert printed["results"][0]["bands"]["2-3"]["queries"] == printed["automata"][0]["overall"]["queries"]
    assert "bayes knows" in printed["caveats"][0]


def test_a_users_learner_asks_in_a_run_what_it_asks_alone_on_targets_drawn_from_the_seed(tmp_path):
    run = run_dfa(tmp_path, {"mine": learner_graph(ttt)}, target=None, seed=7, limit=1, options={"bands": "12"})
    episode = episode_of(run, "mine")
    assert episode.target == Dfa(bands="12", seed=7).load(None)[0].answers
    assert list(episode.queries) == transcript("ttt", episode.target)


def test_a_built_in_learner_makes_one_trip_to_the_oracle_and_pays_for_every_query(tmp_path, monkeypatch):
    trips, oracle = [], Dfa.oracle
    monkeypatch.setattr(Dfa, "oracle", lambda *args: trips.append(args[-1]) or oracle(*args))
    assert list(episode_of(run_dfa(tmp_path, "ttt"), "ttt").queries) == transcript("ttt", DFA(**ODD_BS))
    assert trips == ["budget", "ttt"]


@pytest.mark.parametrize(
    ("learner", "cause"),
    [
        (lambda teacher: teacher.refute(DFA.of("a", [[0]], [False])), "the hypothesis's alphabet"),
        (lambda teacher: teacher.refute(DFA(**ODD_BS | {"alphabet": ["b", "a"]})), "the hypothesis's alphabet"),
        (lambda teacher: teacher.accepts("ab"), "a tuple of indices"),
        (lambda teacher: teacher.accepts((-1,)), "a tuple of indices"),
        (lambda teacher: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_mistake_in_a_users_learner_is_named_by_its_line_and_never_scored(tmp_path, learner, cause):
    with pytest.raises(hourglass.UserError, match=f"test_graphs.py, line {learner.__code__.co_firstlineno}: .*{cause}"):
        run_dfa(tmp_path, {"mine": learner_graph(learner)})


@pytest.mark.parametrize("graph", GRAPHS)
def test_every_graph_runs_and_a_right_first_guess_costs_one_query(server, tmp_path, graph):
    server.reply = lambda prompt: proposing(ODD_BS)
    roles = {"weak": hourglass.ModelSpec(**server.model())} if graph == "weak-init" else {}
    (row,) = run_dfa(tmp_path, graph, server, roles=roles).results
    assert row.bands == {"2-3": {"success": 1, "queries": 1}}


def test_a_hypothesis_that_known_labels_refute_costs_no_query_and_rounds_limit_the_tries(server, tmp_path):
    server.reply = lambda prompt: proposing(NOTHING)
    run = run_dfa(tmp_path, "hourglass", server, rounds=2)
    assert run.results[0].bands == {"2-3": {"success": 0, "queries": 1}}
    assert run.results[0].calls == 3 + 2
    assert "the oracle found a counterexample" in server.prompts[3]
    assert "not sent to the oracle" in server.prompts[4]


def test_counterexamples_join_the_support_set_for_as_many_rounds_as_the_budget_allows(server, tmp_path):
    def fit_the_labels(prompt):
        return proposing(infer(PASSIVE_LEARNERS["edsm"], known_labels(prompt), "ab").model_dump())

    server.reply = fit_the_labels
    target = sample_dfa(4, Random(1))
    episode = episode_of(run_dfa(tmp_path, "hourglass", server, target.model_dump(), rounds=1), "hourglass")
    assert episode.solved
    assert len(episode.queries) > 6
    assert not any(non_informative(episode.queries))


def test_a_graph_stops_when_its_budget_is_spent(server, tmp_path):
    def memorise(prompt):
        words = [word for word, label in known_labels(prompt).items() if label]
        nodes = sorted({word[:end] for word in [(), *words] for end in range(len(word) + 1)})
        rows = [[nodes.index((*node, a)) if (*node, a) in nodes else None for a in (0, 1)] for node in nodes]
        return proposing({"start": 0, "accepting": [nodes.index(word) for word in words], "transitions": rows})

    server.reply = memorise
    run = run_dfa(tmp_path, "self-refine", server)
    episode = episode_of(run, "self-refine")
    assert not episode.solved
    assert len(episode.queries) == episode.budget == run.results[0].calls


def test_queries_are_still_counted_when_a_sample_ends_in_invalid_output(server, tmp_path):
    server.reply = in_turn(proposing(NOTHING), "no automaton")
    (row,) = run_dfa(tmp_path, "self-refine", server).results
    assert (row.metrics, sum(row.failures.values())) == ({"queries": 1}, 1)


def test_an_opening_is_paid_for_and_shown_to_the_first_stage(server, tmp_path):
    server.reply = lambda prompt: proposing(ODD_BS)
    run = run_dfa(tmp_path, "hourglass", server, options={"opening": 2})
    assert known_labels(server.prompts[0]) == {(): False, (0,): False, (1,): True}
    assert run.results[0].metrics == {"queries": 4}


def test_a_stage_that_asks_the_oracle_itself_is_held_to_the_same_budget(tmp_path):
    @hourglass.stage(writes="answer")
    async def greedy(context):
        for length in range(100):
            await context.consult((0,) * length)
        return [(await context.consult(DFA(**ODD_BS))).hypothesis]

    episode = episode_of(run_dfa(tmp_path, {"greedy": hourglass.Graph([greedy])}), "greedy")
    assert (episode.solved, len(episode.queries)) == (False, episode.budget)
