"""Competition mode (the paper's Appendix A): draw runs until they agree, and let a Ranker fill the open slots."""

import asyncio
import re
from collections.abc import Sequence
from functools import partial
from itertools import product, starmap
from typing import Any

from hourglass.domains.sample import Job, Sample
from hourglass.graph import InvalidOutput, Stage
from hourglass.graph.replies import tagged
from hourglass.runs.decisions import Decision, document, mark, read_decision
from hourglass.runs.sweep import Sweep, each
from hourglass.runs.voting import Ballot, candidates, consensus, read_ballots, unavoidable
from hourglass.state import Result, Usage

RANK = Stage("rank", reads=("task", "queries", "candidates"), writes=("ranking",), guidance=False)
MAX_CANDIDATES = 12
"""The Ranker sees the best of them by the fixed order, which bounds its prompt."""
_LIST_NUMBER = re.compile(r"(?m)^ *\d+[.)] +(?=.*\d)")
"""The `1.` of `1. Candidate 3`."""


async def hold_competitions(sweep: Sweep) -> None:
    in_flight = asyncio.Semaphore(sweep.desk.width)

    async def decide(cell: tuple[str, str]) -> None:
        for index in range(len(sweep.plan.settings.competitions)):  # in turn, so that they share samples
            await _Contest(sweep, index, *cell, in_flight).decide()

    await each(product(sweep.plan.problems, sweep.plan.kit.methods), decide, sweep.desk.width)


class _Contest:
    """One competition, for one method on one task."""

    def __init__(self, sweep: Sweep, index: int, task: str, method: str, in_flight: asyncio.Semaphore) -> None:
        self.sweep, self.journal, self.in_flight = sweep, sweep.journal, in_flight
        self.index, self.method, self.task = index, method, sweep.plan.problems[task].task
        self.rules = sweep.plan.settings.competitions[index]
        self.results: dict[int, Result] = {}
        self.ballots: list[list[Ballot | None]] = [[None] * self.rules.max_runs for _ in self.task.queries]
        """By query, then by sample. None until the sample is in."""

    async def decide(self) -> None:
        ranker = Job(method=self.method, task=self.task, index=-1 - self.index)  # its calls need keys of their own
        stored = decision = read_decision(self.journal, self.index, self.method, self.task.id)
        with self.sweep.guard(ranker):
            if stored:
                await each(range(stored.runs), self._draw, 1)
            else:
                runs, drawn = await self._draw_until_agreed()
                if self._lacks_any(runs):
                    return  # a missing sample might have changed the outcome
                decision = await self._fill_slots(runs, drawn, ranker)
                for needless in (ranker.index, *range(runs, self.rules.max_runs)):
                    self.journal.forget_loss(self.method, self.task.id, needless)
                self.journal.put_document(document(self.index, self.method, self.task.id), decision)
        if decision:
            marks = mark(self.results, decision.runs, decision.slots)
            self.sweep.progress.add(self.task.id, marks.pass_at_2 if marks else None, fresh=not stored)

    async def _draw_until_agreed(self) -> tuple[int, int]:
        """Keep exactly the unavoidable samples running, and the speculative ones.

        Returns how many runs count, and how many were drawn.
        """
        running: set[asyncio.Task[None]] = set()
        drawn = 0
        async with asyncio.TaskGroup() as group:
            while True:
                runs = max(unavoidable(ballots, self.rules.consensus) for ballots in self.ballots)
                while self._lacks_any(runs) and drawn < min(runs + self.rules.speculate, self.rules.max_runs):
                    running.add(group.create_task(self._draw(drawn)))
                    drawn += 1
                if not running:
                    return runs, drawn
                _, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)

    def _lacks_any(self, runs: int) -> bool:
        return any(sample not in self.results for sample in range(runs))

    async def _draw(self, sample: int) -> None:
        async with self.in_flight:
            result = await self.sweep.sample(self.method, self.task.id, sample)
        if result:
            self.results[sample] = result
            for own, ballot in zip(self.ballots, read_ballots(self.journal, result, len(self.ballots)), strict=True):
                own[sample] = ballot

    async def _fill_slots(self, runs: int, drawn: int, ranker: Job) -> Decision:
        counted = [[ballot for ballot in own[:runs] if ballot] for own in self.ballots]
        winners = [consensus(own, self.rules.consensus) for own in counted]
        agreed, rivals, asked = [], [], {}
        for query, (own, winner) in enumerate(zip(counted, winners, strict=True)):
            groups = candidates(own)
            agreed.append([group[0].sample for group in groups if group[0].prediction == winner])
            rivals.append([group for group in groups if group[0].prediction != winner][:MAX_CANDIDATES])
            if len(rivals[query]) > 1:
                asked[query] = [self._shown_to_ranker(query, group) for group in rivals[query]]

        rankings: dict[int, list[int]] = {}
        if asked:
            outcome = await self.sweep.pool.draw(ranker.model_copy(update={"errand": partial(_rank, asked)}))
            rankings = dict(zip(asked, outcome.predictions, strict=True))

        slots, grounds = [], []
        for query, groups in enumerate(rivals):
            order = dict.fromkeys([*rankings.get(query, ()), *range(len(groups))])
            slots.append((*agreed[query], *(groups[place][0].sample for place in order))[:2])
            grounds.append("consensus, " * len(agreed[query]) + ("ranker" if rankings.get(query) else "order"))
        usage = sum(
            (self.journal.sample_usage(self.method, self.task.id, n) for n in (ranker.index, *self.results)), Usage()
        )
        return Decision(runs=runs, drawn=drawn, slots=tuple(slots), grounds=tuple(grounds), usage=usage)

    def _shown_to_ranker(self, query: int, group: Sequence[Ballot]) -> dict[str, Any]:
        outcome = self.journal.outcome(self.method, self.task.id, group[0].sample)
        return {
            "prediction": outcome.predictions[query],
            "votes": len(group),
            "fit": (outcome.last("feedback") or {}).get("fit"),
            **{field: outcome.last(field) for field in ("phi", "rule", "artifact")},
        }


async def _rank(asked: dict[int, list[dict[str, Any]]], sample: Sample) -> list[list[int]]:
    """On a worker: one call for each query that has a choice to make, side by side."""

    async def rank(query: int, shown: list[dict[str, Any]]) -> list[int]:
        text = sample.prompts.render("candidates.md", candidates=shown)
        view = {"task": sample.task, "queries": sample.task.queries[query : query + 1], "candidates": text}
        try:
            reply = await sample.call(RANK.name, sample.prompts.request(RANK, view))
            return _read_ranking(reply.text, len(shown))
        except InvalidOutput:  # also when the provider refuses the prompt
            return []

    return await asyncio.gather(*starmap(rank, asked.items()))


def _read_ranking(reply: str, count: int) -> list[int]:
    """Places from 0, best first. Empty, so that the fixed order holds, unless all are distinct candidates."""
    text = _LIST_NUMBER.sub("", tagged(reply, "ranking"))
    places = [int(number[:9]) - 1 for number in re.findall(r"-?\d+", text)]
    return places if len(set(places)) == len(places) and all(0 <= place < count for place in places) else []
