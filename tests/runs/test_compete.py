"""Competition mode, and voting again over its samples."""

import json
import random
from functools import partial

import pytest

import hourglass
from hourglass import UserError
from hourglass.errors import Lost
from hourglass.runs.decisions import attempts
from hourglass.runs.voting import Ballot, beta, consensus, unavoidable
from tests.helpers import RIGHT, command, mirror_task, reply_with, together, write_tasks
from tests.loopback import Failure

ANSWER = mirror_task(0)["test"][0]["output"]


def program(vote):
    """R is right. A digit predicts that colour and fits no example. A dash predicts nothing."""
    return RIGHT if vote == "R" else f"transform = lambda grid: {None if vote == '-' else [[int(vote)]]}\n"


def compete(server, tmp_path, votes, ranking="", **options):
    """The runs of one task vote as scripted, in order."""
    script = iter(votes)
    server.reply = lambda prompt: ranking if "<candidates>" in prompt else reply_with(program(next(script)))
    given = {"model": "openai:gpt-5.5", "base_url": server.openai_url, "graphs": "struct-sr", "rounds": 0}
    given |= {"data": write_tasks(tmp_path / "tasks"), "out": tmp_path / "run", "concurrency": 1, "progress": False}
    return hourglass.compete("arc", **given | options)


@pytest.mark.parametrize(
    ("votes", "n", "ranking", "slots", "ranked"),
    [
        ("RR", 2, "", "R", False),
        ("1-R1", 2, "", "1R", False),
        ("12R1", 2, "<ranking>2, 1</ranking>", "12", True),
        ("12R1", 2, "<ranking>1. Candidate 2\n2. Candidate 1</ranking>", "12", True),
        ("12R1", 2, "<ranking>2.\n1.</ranking>", "12", True),
        ("12R1", 2, "<ranking>2, 7</ranking>", "1R", True),
        ("12R1", 2, "<ranking>2, 2</ranking>", "1R", True),
        ("12R1", 2, "no ranking", "1R", True),
        ("12R3--", 2, "<ranking>4</ranking>", "3R", True),
        ("1R----", 2, "<ranking>2, 1</ranking>", "1R", True),
        ("------", 2, "", "", False),
        ("11RRR", 3, "", "R1", False),
    ],
)
def test_consensus_fills_slot_1_and_the_ranker_what_is_open(server, tmp_path, votes, n, ranking, slots, ranked):
    run = compete(server, tmp_path, votes, ranking, consensus=n, max_runs=6)
    [row] = run.to_json()["results"]
    assert attempts(run.journal, "struct-sr") == {"t0": [[ANSWER if v == "R" else [[int(v)]] for v in slots]]}
    assert (row["runs"], row["calls"]) == (len(votes), len(votes) + ranked)
    assert (row["slot1"], row["pass_at_2"], row["oracle"]) == (slots[:1] == "R", "R" in slots, "R" in votes)
    assert hourglass.resume(run.folder).results == run.results
    assert len(server.prompts) == row["calls"]


def test_the_ranker_sees_support_results_phi_and_rule_but_not_the_consensus(server, tmp_path):
    compete(server, tmp_path, "12R1")
    shown = server.prompts[-1].split("<candidates>")[1]
    assert shown.count("## Candidate") == shown.count("the phi") == shown.count("the rule") == 2
    assert "100% of the examples" in shown
    assert " 0% of the examples" in shown


def test_when_the_provider_refuses_the_rankers_prompt_the_fixed_order_holds(server, tmp_path):
    [row] = compete(server, tmp_path, "12R1", Failure("too_long")).results
    assert (row.complete, row.slot1, row.pass_at_2) == (True, 0, 1)


def test_a_domain_that_is_not_scored_query_by_query_cannot_compete(tmp_path):
    (tmp_path / "table.csv").write_text("input,output\na,A\nb,B\nc,C\nd,\n")
    with pytest.raises(UserError, match="scored query by query"):
        hourglass.compete("pairs", data=tmp_path / "table.csv", options={"holdout": 1}, model="openai:gpt-5.5")


def test_two_are_enough_after_25_runs(server, tmp_path):
    [row] = compete(server, tmp_path, "RR" + "-" * 23, consensus=4, max_runs=60).results
    assert (row.runs, row.slot1) == (25, 1)


@pytest.mark.parametrize(("speculate", "drawn"), [(0, 3), (2, 5)])
def test_unavoidable_runs_go_side_by_side_and_speculation_costs_more(server, tmp_path, speculate, drawn):
    server.reply = lambda prompt: together(server, drawn, reply_with(RIGHT))
    done = command(
        *("compete", "arc", "--data", write_tasks(tmp_path / "tasks"), "--consensus", 3, "--speculate", speculate),
        *("--model", "openai:gpt-5.5", "--base-url", server.openai_url, "--out", tmp_path / "run", "--json"),
        *("--budget", 100),
    )
    [row] = json.loads(done.stdout)["results"]
    assert (row["runs"], server.most_in_flight, row["slot1"]) == (drawn, drawn, 1)


def test_a_stopped_competition_decides_nothing_and_resumes(server, tmp_path):
    server.reply = lambda prompt: Failure("quota") if len(server.prompts) > 4 else reply_with(RIGHT)
    options = {"model": "openai:gpt-5.5", "base_url": server.openai_url, "data": write_tasks(tmp_path / "tasks")}
    run = hourglass.compete(out=tmp_path / "run", concurrency=1, **options)
    assert (run.complete, run.results[0].slot1) == (False, None)
    assert repr(run).count("0 of 1") == 2
    server.reply = lambda prompt: reply_with(RIGHT)
    [row] = hourglass.resume(run.folder).results
    assert (row.slot1, row.runs, row.calls) == (1, 2, 6)


@pytest.mark.parametrize(("lost", "complete"), [(1, False), (2, True)])
def test_a_lost_run_holds_up_the_decision_only_if_it_would_vote(server, tmp_path, lost, complete):
    @hourglass.stage(writes="artifact")
    def flaky(context):
        if context.job.index == lost:
            raise Lost("gone")
        return RIGHT

    [row] = compete(server, tmp_path, "", graphs=hourglass.Graph([flaky]), speculate=1, concurrency=3).results
    assert (row.complete, row.errors) == (complete, not complete)


def test_each_query_has_its_own_consensus_and_ranking(server, tmp_path):
    first, second = mirror_task(0, queries=2)["test"]
    guesses = [(first["output"], [[1]]), ([[2]], [[2]]), (first["output"], second["output"]), ([[2]], [[1]])]
    replies = (f"<answer>{json.dumps(guess)}</answer>" for guess in guesses)
    server.reply = lambda prompt: "<ranking>2, 1</ranking>" if "<candidates>" in prompt else next(replies)
    model = {"model": "openai:gpt-5.5", "base_url": server.openai_url, "concurrency": 1}
    run = hourglass.compete(data=write_tasks(tmp_path / "tasks", 1, 2), graphs="raw", out=tmp_path / "run", **model)
    assert attempts(run.journal, "raw") == {"t0": [[first["output"], [[2]]], [[[1]], second["output"]]]}
    assert (run.results[0].slot1, run.results[0].pass_at_2, run.results[0].calls) == (0.5, 1, 5)


def test_in_any_order_of_arrival_exactly_the_sequential_runs_are_drawn():
    rng = random.Random(0)
    for _ in range(500):
        n, k = rng.randint(1, 5), rng.randint(5, 40)
        choices = [None, *map(str, range(rng.choice([2, 10, 200])))]
        truth = [Ballot(i, rng.choice(choices), True) for i in range(k)]
        sequential = next((runs for runs in range(1, k + 1) if consensus(truth[:runs], n)), k)
        known = [None] * k
        while waiting := [i for i in range(unavoidable(known, n)) if known[i] is None]:
            assert max(waiting) < sequential
            arrived = rng.choice(waiting)
            known[arrived] = truth[arrived]
        assert unavoidable(known, n) == sequential


def test_the_beta_rule_agrees_with_the_beta_distribution():
    from scipy.stats import beta as distribution

    for lead in range(1, 12):
        for rival in range(lead + 1):
            ballots = [Ballot(0, "a", True)] * lead + [Ballot(0, "b", True)] * rival
            assert bool(beta(ballots, 3)) == (distribution.cdf(0.5, lead + 1, rival + 1) <= 1 / 16 + 1e-12)


def test_voting_again_is_free_and_says_where_samples_are_too_few(server, tmp_path):
    run = compete(server, tmp_path, "11RRR", consensus=3, max_runs=8)
    (tmp_path / "mine.py").write_text(
        "def first_fit(ballots, n):\n    return ballots[-1].fits and ballots[-1][1] or None\n"
    )
    policies = [f"--policy={name}" for name in ("consensus", "fits-first", f"{tmp_path}/mine.py:first_fit")]
    rows = json.loads(command("vote", run.folder, *policies, "--json").stdout)["results"]
    found = {(row["policy"], row["consensus"]): (row["slot1"], row["runs"], row["too_few"]) for row in rows}
    assert found["consensus", 2] == (0, 2, [])
    assert found["consensus", 3] == (1, 5, [])
    assert found["consensus", 4] == (1, 5, ["t0"])
    assert found["fits-first", 2] == (1, 4, [])
    assert found["mine.py:first_fit", 2] == (1, 3, [])
    assert "0.0%–100.0%" in repr(hourglass.vote(run))
    assert hourglass.vote(run, consensus=4, max_runs=3, policies="consensus").results[0].too_few == ()
    assert len(server.prompts) == 5
    with pytest.raises(UserError, match="neither None nor a ballot's prediction"):
        hourglass.vote(run, policies=[lambda ballots, n: True])


def test_any_callable_is_a_policy_and_none_is_dropped_for_its_name(server, tmp_path):
    def at(place, ballots, n):
        return ballots[place].prediction if len(ballots) > place else None

    run = compete(server, tmp_path, "12R1")
    policies = [partial(at, 0), partial(at, 2)]
    tallies = hourglass.vote(run, consensus=2, policies=policies).results
    assert [(tally.policy, tally.slot1) for tally in tallies] == [("policy", 0), ("policy #2", 1)]
    with pytest.raises(UserError, match=r"test_compete\.py, line \d+: in the policy: IndexError"):
        hourglass.vote(run, policies=partial(at, -9))
    with pytest.raises(UserError, match=r"at: in the policy: TypeError.*missing"):
        hourglass.vote(run, policies=at)
