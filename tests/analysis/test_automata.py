import pytest

from hourglass.analysis.automata import analyse, best_similarity, failure, imitates, non_informative
from hourglass.analysis.automata_tables import tables
from hourglass.automata import DFA, answer, transcript
from hourglass.domains.dfa.scoring import Episode
from hourglass.runs.tables import as_text
from tests.automata.helpers import words
from tests.domains.dfa.helpers import NOTHING, ODD_BS, in_turn, run_dfa
from tests.loopback import Answer

TARGET = DFA(**ODD_BS)
EMPTY = DFA(alphabet=("a", "b"), **NOTHING)


def asking(*questions, budget=100):
    return Episode(target=TARGET, queries=[answer(TARGET, each) for each in questions], budget=budget, ttt_queries=6)


def test_a_query_is_non_informative_when_earlier_answers_imply_its_own():
    refutation, reworded = answer(TARGET, EMPTY).word, DFA.of("ab", [[1, 1], [0, 0]], [False, False])
    everything = DFA.of("ab", [[0, 0]], [True])
    episode = asking((0,), (0,), EMPTY, refutation, reworded, everything, TARGET)
    assert non_informative(episode.queries) == [False, True, False, True, True, True, False]


def test_a_failure_is_of_reasoning_only_if_the_evidence_sufficed_while_a_query_was_left():
    enough = words(2, 2)
    assert failure(asking(*enough)) == "reasoning"
    assert failure(asking(*enough, budget=3)) == "planning"
    assert failure(asking((0,), (0, 0), (0, 0, 0))) == "planning"
    assert failure(asking(TARGET)) is None


def test_similarity_is_that_of_the_best_hypothesis():
    opposite = DFA(**ODD_BS | {"accepting": [0]})
    assert best_similarity(asking(opposite, EMPTY, opposite)) == pytest.approx(0.5)
    assert [best_similarity(asking(question)) for question in (opposite, (0,), TARGET)] == [0, 0, 1]


def test_imitation_takes_the_whole_sequence():
    questions = [query.hypothesis or query.word for query in transcript("ttt", TARGET)]
    assert imitates(asking(*questions), "ttt")
    assert not imitates(asking(*questions[:-1]), "ttt")
    assert not imitates(asking(*reversed(questions)), "ttt")


def test_a_runs_journal_gives_every_analysis(server, tmp_path):
    wrong, right = (Answer(tool_calls=(("equivalence_query", each),)) for each in (NOTHING, ODD_BS))
    server.reply = in_turn(wrong, wrong, right, wrong)
    analyses = analyse(run_dfa(tmp_path, ["agent", "ttt"], server, samples=2, concurrency=1))
    agent, ttt = (analysis.bands["2-3"] for analysis in analyses)
    assert (ttt.beyond_ttt, ttt.same_as_classical, ttt.not_growing, ttt.more_hypotheses_than_states) == (0, 1, 0, 0)
    assert (agent.same_as_classical, agent.not_growing, agent.more_hypotheses_than_states) == (0, 1, 1)
    assert (agent.success, agent.beyond_ttt, agent.planning_failures) == (0.5, 3 - ttt.queries, 1)
    assert agent.best_similarity == pytest.approx(0.75)
    assert agent.usage.input_tokens == 100 * len(server.requests)
    assert analyses[0].non_informative_by_step[:4] == (0, 1, 0.5, 1)
    assert [dict(analyses[0].success_by_budget)[share] for share in (0.1, 1)] == [0, 0.5]
    shown = "".join(map(as_text, tables(analyses)))
    assert all(text in shown for text in ("planning / reasoning", "1 / 0", "75.0%", "Tokens and cost", "Imitation"))
