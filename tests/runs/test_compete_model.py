"""`compete` and `vote` against a plain sequential reading of the paper's Appendix A, on random replies."""

import asyncio
import json
import random
import re
import subprocess
from collections import Counter
from statistics import fmean
from typing import NamedTuple

import pytest

import hourglass
from hourglass.runs.decisions import attempts
from tests.helpers import COMMAND
from tests.loopback import Answer, Failure

GRAPH = """
from hourglass import Graph, Stage, stage

@stage(writes="name")
def name(context):
    return f"@{context.task.id}/{context.job.index}@"

graph = Graph(draft=(name, Stage("implement", reads=("task", "name"), writes=("phi", "rule", "artifact"))))
"""
PRICE = 1e-6
RANKER_TOKENS = 777


class Draw(NamedTuple):
    """A run. Its guess for each query is a number, of which 0 is right, or None."""

    guesses: list
    fits: bool
    tokens: int
    calls: int


class Puzzle:
    def __init__(self, rng, most):
        spreads = [rng.choice([1, 3, 8, 60]) for _ in range(rng.choice([1, 1, 2, 3]))]
        self.queries = range(len(spreads))
        self.taste = rng.sample(range(61), 61)
        self.rankers = [rng.choice(["all", "all", "best", "prose", "twice", "unknown", "refused"]) for _ in spreads]
        self.draws = []
        for _ in range(most):
            guesses = [None if rng.random() < 0.15 else rng.randint(0, spread) for spread in spreads]
            usable = Draw(guesses, rng.random() < 0.5, rng.randint(1, 999), 1)
            self.draws.append(usable if rng.random() < 0.9 else Draw([None] * len(spreads), False, 50, 4))


def grid(query, guess):
    return None if guess is None else [[query, *divmod(guess, 10)]]


def sequential(puzzle, n, k, ranker=True):
    """Each query's attempts, the runs drawn, and the tokens of each call."""
    drawn, agreed, bill = [], {}, []
    while len(drawn) < k and len(agreed) < len(puzzle.queries):
        drawn.append(draw := puzzle.draws[len(drawn)])
        bill += [draw.tokens] * draw.calls
        for query in set(puzzle.queries) - agreed.keys():
            seen = []
            for guess in (draw.guesses[query] for draw in drawn if draw.guesses[query] is not None):
                seen.append(guess)
                if seen.count(guess) == (n if len(drawn) < 25 else min(n, 2)) and query not in agreed:
                    agreed[query] = guess
                if len(drawn) == 25 and seen.count(guess) == n and drawn[-1].guesses[query] == guess:
                    agreed[query] = guess  # run 25 itself brought N
    chosen = []
    for query in puzzle.queries:
        votes = Counter(draw.guesses[query] for draw in drawn)
        fitting = Counter(draw.guesses[query] for draw in drawn if draw.fits)
        others = [guess for guess in votes if guess not in (None, agreed.get(query))]
        others = sorted(others, key=lambda guess: (-fitting[guess], -votes[guess]))[:12]
        if ranker and len(others) > 1:
            bill += [RANKER_TOKENS] * (puzzle.rankers[query] != "refused")
            liked = sorted(others, key=puzzle.taste.index)
            others = {"all": liked, "best": [liked[0], *others]}.get(puzzle.rankers[query], others)
        chosen.append(list(dict.fromkeys([agreed[query], *others] if query in agreed else others))[:2])
    return chosen, drawn, bill


class Contest:
    """Random tasks, a provider that plays their runs in a random order, and what should come of it."""

    def __init__(self, server, folder, seed, n, k, tasks=6):
        self.rng, self.n, self.k, self.folder = random.Random(seed), n, k, folder / "run"
        self.puzzles = {f"t{number}": Puzzle(self.rng, k) for number in range(tasks)}
        (folder / "tasks").mkdir()
        for name, puzzle in self.puzzles.items():
            tests = [{"input": [[query]], "output": grid(query, 0)} for query in puzzle.queries]
            task = {"train": [{"input": [[9]], "output": [[8]]}], "test": tests}
            (folder / f"tasks/{name}.json").write_text(json.dumps(task))
        (folder / "named.py").write_text(GRAPH)
        self.options = {"data": folder / "tasks", "out": self.folder, "model": "openai:gpt-5.5", "price": "0,1"}
        self.options |= {"base_url": server.openai_url, "consensus": n, "max_runs": k, "rounds": 0, "budget": 100}
        self.graph = str(folder / "named.py")
        self.billed = 0
        server.reply = self.reply

    def hold(self, **options):
        return hourglass.compete("arc", graphs=self.graph, progress=False, **self.options | options)

    async def reply(self, prompt):
        reply = self.write(prompt)
        self.billed += isinstance(reply, Answer)
        return await asyncio.sleep(self.rng.expovariate(200), reply)

    def write(self, prompt):
        named = [(self.puzzles[task], int(run)) for task, run in re.findall(r"@(t\d+)/(\d+)@", prompt)]
        if "<candidates>" in prompt:
            return self.rank(named, query=int(re.search(r"(?s)Prediction:.*?(\d)\W*\d\W*\d\W*(## C|</c)", prompt)[1]))
        [(puzzle, run)] = named
        draw = puzzle.draws[run]
        outputs = {9: [[8 if draw.fits else 7]]} | {query: grid(query, draw.guesses[query]) for query in puzzle.queries}
        text = f"<phi>{re.search(r'@t.*@', prompt)[0]}</phi><rule>r</rule>\n"
        text += f"```python\ndef transform(grid):\n    return {outputs}[grid[0][0]]\n```"
        return Answer(text if draw.calls == 1 else "No idea.", output_tokens=draw.tokens)

    def rank(self, named, query):
        puzzle = named[0][0]
        liking = [puzzle.taste.index(puzzle.draws[run].guesses[query]) for _, run in named]
        order = [liking.index(place) + 1 for place in sorted(liking)]
        if puzzle.rankers[query] == "refused":
            return Failure("too_long")
        said = {"all": order, "best": order[0], "twice": order[:1] * 2, "unknown": [*order, 99], "prose": "Hard to say"}
        return Answer(f"<ranking>{said[puzzle.rankers[query]]}</ranking>", output_tokens=RANKER_TOKENS)

    def expected(self, n, k, ranker):
        chosen, drawn, bills = zip(*(sequential(puzzle, n, k, ranker) for puzzle in self.puzzles.values()), strict=True)
        guessed = [zip(*(draw.guesses for draw in own), strict=True) for own in drawn]
        figures = {
            "slot1": fmean(fmean(slots[:1] == [0] for slots in own) for own in chosen),
            "pass_at_2": fmean(fmean(0 in slots for slots in own) for own in chosen),
            "oracle": fmean(fmean(0 in guesses for guesses in own) for own in guessed),
            "runs": sum(map(len, drawn)),
            "cost_per_task": PRICE * fmean(map(sum, bills)),
        }
        grids = [[[grid(query, guess) for guess in slots] for query, slots in enumerate(own)] for own in chosen]
        return dict(zip(self.puzzles, grids, strict=True)), figures, sum(map(len, bills))

    def check(self, run, *but):
        """Returns the number of calls that it should have taken."""
        chosen, figures, calls = self.expected(self.n, self.k, ranker=True)
        [row] = run.to_json()["results"]
        assert (run.complete, row["errors"]) == (True, 0)
        assert attempts(run.journal, "named.py") == chosen
        assert {name: row[name] for name in figures if name not in but} == pytest.approx(
            {name: value for name, value in figures.items() if name not in but}
        )
        return calls


@pytest.mark.parametrize(("seed", "n", "k"), [(0, 1, 4), (1, 2, 6), (2, 2, 32), (3, 3, 25), (4, 4, 30)])
def test_answers_runs_and_cost_are_those_of_a_sequential_competition(server, tmp_path, seed, n, k):
    contest = Contest(server, tmp_path, seed, n, k)
    run = contest.hold()
    assert contest.check(run) == run.results[0].calls == contest.billed

    for tally in hourglass.vote(run, consensus=range(1, 6), max_runs=[2, k // 2, k], policies="consensus").results:
        _, figures, _ = contest.expected(tally.consensus, tally.max_runs, ranker=False)
        low, high = tally.pass_at_2_bounds
        assert low - 1e-9 <= figures["pass_at_2"] <= high + 1e-9
        assert bool(tally.too_few) == (tally.runs < figures["runs"])
        assert tally.too_few or tally.model_dump(include=set(figures)) == pytest.approx(figures)


def test_speculation_changes_no_answer(server, tmp_path):
    contest = Contest(server, tmp_path, 5, 3, 12)
    contest.check(contest.hold(speculate=3), "runs", "cost_per_task")


def test_a_competition_that_its_budget_stops_again_and_again_ends_the_same(server, tmp_path):
    contest = Contest(server, tmp_path, 6, 3, 12)
    total = contest.expected(3, 12, ranker=True)[1]["cost_per_task"] * len(contest.puzzles)
    run = contest.hold(budget=total / 4, max_tokens=1000)
    for share in (0.5, 0.9, 2):
        assert not run.complete
        run = hourglass.resume(run.folder, budget=total * share, progress=False)
    assert contest.check(run) == run.results[0].calls == contest.billed


def test_a_killed_competition_ends_the_same_and_repeats_only_calls_in_flight(server, tmp_path):
    contest = Contest(server, tmp_path, 7, 3, 12)
    words = [f"--{name.replace('_', '-')}={value}" for name, value in contest.options.items()]
    driver = subprocess.Popen([COMMAND, "compete", "arc", "--graph", contest.graph, "--concurrency=3", *words])

    def kill_at_the_twentieth(prompt):
        if len(server.prompts) == 20:
            driver.kill()
        return contest.reply(prompt)

    server.reply = kill_at_the_twentieth
    assert driver.wait() == -9
    run = hourglass.resume(contest.folder, progress=False)
    assert contest.check(run) == run.results[0].calls >= contest.billed - 3
