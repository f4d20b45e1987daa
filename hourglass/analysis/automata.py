"""The analyses of the automata paper, from a run on `dfa`, as plain data.

`analyse(run)` gives one `Analysis` for each method. `episode(score)` gives one sample's target, hypotheses and queries.
"""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Literal

from hourglass.automata import DFA, Query, Question, Teacher, Word, equivalent, learner, similarity
from hourglass.automata.passive import PASSIVE_LEARNERS, recovers
from hourglass.domains.dfa.scoring import Episode
from hourglass.runs.run import Run
from hourglass.state import Score, Usage, Value

CLASSICAL = ("lstar", "ttt")
BUDGET_SHARES = tuple(step / 20 for step in range(1, 21))


class Figures(Value):
    """Of some samples: a band's, or all of a method's. Shares run from 0 to 1."""

    samples: int
    success: float
    queries: float
    """The mean spent, failures included."""
    beyond_ttt: float | None
    """The mean of queries less TTT's on the same target, over successes. None if there are none."""
    relative_to_ttt: float | None
    """The successes' queries over TTT's on their targets."""
    non_informative: float
    """The share of all queries whose answer was already known."""
    planning_failures: int
    reasoning_failures: int
    best_similarity: float
    """The mean over samples of their best hypothesis's similarity to the target. With no hypothesis, it is 0."""
    same_as_classical: float
    """The share of samples that asked exactly what L* or TTT asks."""
    more_hypotheses_than_states: float
    """The share of samples with more equivalence queries than the target has states."""
    not_growing: float
    """The share of samples in which some hypothesis had no more states than the one before."""
    usage: Usage
    """In total."""


class Analysis(Value):
    method: str
    overall: Figures
    bands: dict[str, Figures]
    """From the smallest targets to the largest."""
    non_informative_by_step: tuple[float, ...]
    """At index i, among the samples that made an (i + 1)th query, the share in which it was non-informative."""
    success_by_budget: tuple[tuple[float, float], ...]
    """Pairs of a share of each target's budget, and the success within it. TTT's own count is about 0.5."""


def analyse(run: Run) -> list[Analysis]:
    """One for each method that has a finished sample."""
    journal = run.journal
    band_of = {listing.task: listing.band or "" for listing in journal.listings()}
    analyses = []
    for method in run.manifest.methods:
        samples = [
            _judge(episode(journal.score(method, result.task, result.sample)), band_of[result.task], result.usage)
            for result in journal.results(method)
        ]
        if samples:
            analyses.append(_analysis(method, samples))
    return analyses


def episode(score: Score) -> Episode:
    return Episode.model_validate(score.detail)


def non_informative(queries: Iterable[Query]) -> list[bool]:
    """For each query, whether its word's label was known, or its hypothesis at odds with a known label.

    That covers a repeated hypothesis, which is at odds with its own counterexample.
    """
    known: dict[Word, bool | None] = {}
    wasted = []
    for query in queries:
        if hypothesis := query.hypothesis:
            wasted.append(any(hypothesis.accepts(word) != label for word, label in known.items()))
        else:
            wasted.append(query.word in known)
        if query.word is not None:
            known[query.word] = query.label
    return wasted


def failure(episode: Episode) -> Literal["planning", "reasoning"] | None:
    """It is one of reasoning if a passive learner finds the target in the evidence while a query is still left."""
    if episode.solved:
        return None
    labels: dict[Word, bool] = {}
    for query in episode.queries[: episode.budget - 1]:
        if query.word is not None and query.word not in labels:
            labels[query.word] = bool(query.label)
            if any(recovers(passive, labels, episode.target) for passive in PASSIVE_LEARNERS.values()):
                return "reasoning"
    return "planning"


def best_similarity(episode: Episode) -> float:
    if episode.solved:
        return 1.0
    return max((similarity(episode.target, hypothesis) for hypothesis in set(episode.hypotheses)), default=0.0)


class _Diverged(Exception):
    """The learner asked something that the episode did not."""


def imitates(episode: Episode, name: str) -> bool:
    """Whether the learner of this name asks the same queries in the same order."""
    recorded = iter(episode.queries)

    def ask(question: Question) -> Query:
        if (query := next(recorded, None)) is None:
            raise _Diverged
        if isinstance(question, DFA):
            same = query.hypothesis and (question == query.hypothesis or equivalent(question, query.hypothesis))
        else:
            same = not query.hypothesis and question == query.word
        if not same:
            raise _Diverged
        return query

    try:
        learner(name)(Teacher(episode.target.alphabet, ask))
    except _Diverged:
        return False
    return True


class _Judged(Value):
    """What the figures need of a sample. Its episode can be large, and is let go."""

    band: str
    states: int
    solved: bool
    wasted: list[bool]
    budget: int
    ttt_queries: int
    failure: str | None
    similarity: float
    imitates: bool
    sizes: list[int]
    usage: Usage


def _judge(episode: Episode, band: str, usage: Usage) -> _Judged:
    return _Judged(
        band=band,
        states=episode.target.size,
        solved=episode.solved,
        wasted=non_informative(episode.queries),
        budget=episode.budget,
        ttt_queries=episode.ttt_queries,
        failure=failure(episode),
        similarity=best_similarity(episode),
        imitates=any(imitates(episode, name) for name in CLASSICAL),
        sizes=[hypothesis.size for hypothesis in episode.hypotheses],
        usage=usage,
    )


def _analysis(method: str, samples: Sequence[_Judged]) -> Analysis:
    bands: dict[str, list[_Judged]] = {}
    for sample in sorted(samples, key=lambda sample: sample.states):
        bands.setdefault(sample.band, []).append(sample)
    steps = range(max(len(sample.wasted) for sample in samples))
    return Analysis(
        method=method,
        overall=_figures(samples),
        bands={band: _figures(own) for band, own in bands.items()},
        non_informative_by_step=tuple(fmean(s.wasted[i] for s in samples if i < len(s.wasted)) for i in steps),
        success_by_budget=tuple(
            (share, fmean(s.solved and len(s.wasted) / s.budget <= share for s in samples)) for share in BUDGET_SHARES
        ),
    )


def _figures(samples: Sequence[_Judged]) -> Figures:
    solved = [sample for sample in samples if sample.solved]
    spent, by_ttt = sum(len(s.wasted) for s in solved), sum(s.ttt_queries for s in solved)
    queries = sum(len(s.wasted) for s in samples)
    return Figures(
        samples=len(samples),
        success=len(solved) / len(samples),
        queries=queries / len(samples),
        beyond_ttt=(spent - by_ttt) / len(solved) if solved else None,
        relative_to_ttt=spent / by_ttt if solved else None,
        non_informative=sum(sum(s.wasted) for s in samples) / max(queries, 1),
        planning_failures=sum(s.failure == "planning" for s in samples),
        reasoning_failures=sum(s.failure == "reasoning" for s in samples),
        best_similarity=fmean(s.similarity for s in samples),
        same_as_classical=fmean(s.imitates for s in samples),
        more_hypotheses_than_states=fmean(len(s.sizes) > s.states for s in samples),
        not_growing=fmean(s.sizes != sorted(set(s.sizes)) for s in samples),
        usage=sum((s.usage for s in samples), Usage()),
    )
