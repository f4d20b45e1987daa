"""Choosing a query's two attempts from many samples, without looking at an answer."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from json import dumps
from math import comb
from typing import NamedTuple

from hourglass.runs.journal import Journal
from hourglass.state import Result

RELAX_AFTER = 25
"""Once this many runs have found no consensus, two that agree are enough."""


class Ballot(NamedTuple):
    """One run's vote on one query."""

    sample: int
    prediction: str | None
    """As canonical JSON. None if the run made no valid prediction."""
    fits: bool
    """Whether the run reproduced the whole support set."""


Policy = Callable[[Sequence[Ballot], int], str | None]
"""Given the ballots so far and N, the prediction for slot 1; or None, to draw another run."""


def consensus(ballots: Sequence[Ballot], n: int) -> str | None:
    """The paper's policy: the first prediction that N runs reproduce."""
    return _first_to(n, ballots[:RELAX_AFTER]) or _first_to(_needed(n, len(ballots)), ballots)


def fits_first(ballots: Sequence[Ballot], n: int) -> str | None:
    """Consensus, in which only runs that reproduce the support set have a vote."""
    return consensus([ballot if ballot.fits else ballot._replace(prediction=None) for ballot in ballots], n)


def beta(ballots: Sequence[Ballot], n: int) -> str | None:
    """Stop when the leader is as surely ahead of the runner-up as N unanimous runs would make it.

    With a uniform prior, the leader's share of the two is Beta(lead + 1, rival + 1).
    """
    votes = Counter(ballot.prediction for ballot in ballots if ballot.prediction)
    (leader, lead), (_, rival) = [*votes.most_common(2), (None, 0), (None, 0)][:2]
    trials = lead + rival + 1
    doubt = sum(comb(trials, heads) for heads in range(rival + 1)) / 2**trials
    return leader if doubt <= 2 ** -(n + 1) else None


POLICIES: dict[str, Policy] = {"consensus": consensus, "fits-first": fits_first, "beta": beta}


def _needed(n: int, runs: int) -> int:
    return n if runs < RELAX_AFTER else min(n, 2)


def _first_to(needed: int, ballots: Iterable[Ballot]) -> str | None:
    votes: dict[str, int] = {}
    for _, prediction, _ in ballots:
        if prediction:
            votes[prediction] = votes.get(prediction, 0) + 1
            if votes[prediction] >= needed:
                return prediction
    return None


def unavoidable(ballots: Sequence[Ballot | None], n: int) -> int:
    """The runs that `consensus` needs at the least, were every ballot not yet in (None) to side with the leader."""
    votes: Counter[str] = Counter()
    lead = unknown = 0
    for runs, ballot in enumerate(ballots, 1):
        if ballot is None:
            unknown += 1
        elif ballot.prediction:
            votes[ballot.prediction] += 1
            lead = max(lead, votes[ballot.prediction])
        if lead + unknown >= _needed(n, runs):
            return runs
    return len(ballots)


def candidates(ballots: Iterable[Ballot]) -> list[list[Ballot]]:
    """Ballots grouped by prediction, best first: by votes of runs that fit, then by all votes, then the earliest.

    Each group opens with its first run that fits, if it has one.
    """
    groups: dict[str, list[Ballot]] = {}
    for ballot in ballots:
        if ballot.prediction:
            groups.setdefault(ballot.prediction, []).append(ballot)
    ranked = sorted(groups.values(), key=lambda group: (-sum(ballot.fits for ballot in group), -len(group)))
    return [sorted(group, key=lambda ballot: not ballot.fits) for group in ranked]


def slots(ballots: Iterable[Ballot], winner: str | None = None) -> list[int]:
    """The samples whose predictions are the two attempts: the winner's, then in the order of `candidates`."""
    best = sorted((group[0] for group in candidates(ballots)), key=lambda ballot: ballot.prediction != winner)
    return [ballot.sample for ballot in best[:2]]


def read_ballots(journal: Journal, result: Result, queries: int) -> list[Ballot]:
    """A stored sample's ballot on each query."""
    predictions = journal.predictions(result.method, result.task, result.sample) + [None] * queries
    return [
        Ballot(result.sample, None if prediction is None else dumps(prediction, sort_keys=True), bool(result.fits))
        for prediction in predictions[:queries]
    ]
