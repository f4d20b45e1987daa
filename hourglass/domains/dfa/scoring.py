"""The budget, and a sample's score: what the oracle told it, whatever it claims."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import Any

from hourglass.automata import DFA, Query, baseline, spell
from hourglass.automata.learners import Baseline
from hourglass.automata.teacher import TooDeep
from hourglass.domains.dfa.learning import LEARNER
from hourglass.domains.sample import Sample
from hourglass.errors import UserError
from hourglass.state import Outcome, Problem, Score, Value

BUDGET = "budget"
"""The one question that is free."""

_baseline = lru_cache(maxsize=1024)(baseline)


class Episode(Value):
    """One sample's dealings with the oracle. It is this domain's `Score.detail`."""

    target: DFA
    queries: tuple[Query, ...]
    """In order, up to the accepted hypothesis or the end of the budget."""
    budget: int
    ttt_queries: int

    @property
    def solved(self) -> bool:
        return bool(self.queries) and self.queries[-1].word is None

    @property
    def hypotheses(self) -> list[DFA]:
        return [query.hypothesis for query in self.queries if query.hypothesis]


def baseline_of(problem: Problem) -> Baseline:
    try:
        return _baseline(problem.answers)
    except TooDeep as error:
        raise UserError(f"Task {problem.task.id} is too deep: {error}. Leave it out.") from None


def asked(consulted: Iterable[Any]) -> list[Query]:
    replies = chain.from_iterable(reply if isinstance(reply, list) else [reply] for reply in consulted)
    return [reply for reply in replies if isinstance(reply, Query)]


def queries_left(sample: Sample) -> int:
    budget: int = sample.consulted[0]
    return budget - len(asked(sample.consulted))


def score(problem: Problem, outcome: Outcome) -> Score:
    budget, ttt_queries = baseline_of(problem)
    queries = asked(outcome.consulted)
    if not any(step.stage == LEARNER for step in outcome.steps):  # the learners set the budget, and run to the end
        queries = queries[:budget]
    end = next((step for step, query in enumerate(queries, 1) if query.word is None), None)
    episode = Episode(target=problem.answers, queries=tuple(queries[:end]), budget=budget, ttt_queries=ttt_queries)
    return Score(
        marks=(episode.solved,),
        reason=outcome.failure or _reason(episode),
        metrics={"queries": len(episode.queries)},
        detail=episode.model_dump(exclude_defaults=True),
    )


def _reason(episode: Episode) -> str:
    spent = f"{len(episode.queries)} of {episode.budget} queries"
    refuted = [query for query in episode.queries if query.hypothesis and query.word is not None]
    if episode.solved or not refuted:
        return f"{'equivalent to the target' if episode.solved else 'no hypothesis was submitted'} ({spent})"
    word = spell(refuted[-1].word or (), episode.target.alphabet)
    return f'the target {"accepts" if refuted[-1].label else "rejects"} "{word}", and the hypothesis does not ({spent})'
