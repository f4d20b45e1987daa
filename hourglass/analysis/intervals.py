"""Intervals and tests for a mean over tasks, where the tasks of one cluster are not independent."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import ceil, erfc, gcd, log2, sqrt
from statistics import NormalDist
from typing import NamedTuple

ALPHA = 0.05
POWER = 0.8
MOST_CLUSTERS_ENUMERATED = 300
GRID = 60
"""The sign-flip test counts in sixtieths of a task, which is exact for most numbers of samples and queries."""

Clusters = Sequence[Sequence[float]]
"""One value for each task, grouped by cluster."""


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def clustered(values: Mapping[str, float], clusters: Mapping[str, str]) -> Clusters:
    groups = defaultdict(list)
    for task, value in values.items():
        groups[clusters[task]].append(value)
    return list(groups.values())


def share(clusters: Clusters) -> Interval:
    """For scores from 0 to 1. With one right-or-wrong sample a task, it is close to Agresti and Coull's interval."""
    return _interval(clusters, floor=0, padding=2, alpha=ALPHA)


def difference(clusters: Clusters, alpha: float = ALPHA) -> Interval:
    """For paired differences. With one right-or-wrong sample a task, it is close to Bonett and Price's interval."""
    return _interval(clusters, floor=-1, padding=1, alpha=alpha)


def _interval(clusters: Clusters, floor: int, padding: int, alpha: float) -> Interval:
    value = _mean(clusters)
    centre, error, count = _padded(clusters, floor, padding)
    z = NormalDist().inv_cdf(1 - alpha / 2)
    t = z + (z**3 + z) / (4 * count)  # Student's quantile, to first order
    return Interval(value, max(floor, min(value, centre - t * error)), min(1, max(value, centre + t * error)))


def _padded(clusters: Clusters, floor: int, padding: int) -> tuple[float, float, float]:
    """The mean, its cluster-robust standard error and the effective number of clusters, after adding imaginary
    clusters at both extremes. Without those, tasks that all score alike would give an interval of no width."""
    size = sum(len(cluster) ** 2 for cluster in clusters) / sum(map(len, clusters))
    totals = [(sum(cluster), len(cluster)) for cluster in clusters] + [(floor * size, size), (size, size)] * padding
    tasks = sum(weight for _, weight in totals)
    centre = sum(total for total, _ in totals) / tasks
    return centre, sqrt(sum((total - centre * weight) ** 2 for total, weight in totals)) / tasks, tasks / size


def _mean(clusters: Clusters) -> float:
    return sum(map(sum, clusters)) / sum(map(len, clusters))


def p_value(differences: Clusters) -> float:
    """Two-sided: the chance of so large a gap if each cluster's sign were a coin toss.

    With one right-or-wrong sample a task, this is McNemar's exact test.
    """
    import numpy as np

    totals = [total for cluster in differences if (total := round(GRID * sum(cluster)))]
    if not sum(totals):
        return 1.0
    unit = gcd(*totals)
    if len(totals) > MOST_CLUSTERS_ENUMERATED:  # sums lie two units apart, hence the correction for continuity
        return erfc((abs(sum(totals)) - unit) / sqrt(2 * sum(total**2 for total in totals)))
    against = (sum(map(abs, totals)) - abs(sum(totals))) // (2 * unit)
    chances = np.zeros(against + 1)  # of each weight on the losing side, up to the one seen
    chances[0] = 1
    for step in (abs(total) // unit for total in totals):
        chances[step:] += chances[:-step]
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected so that the chance of any false finding among them all is at most the level."""
    corrected, highest = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[index] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
    return corrected


def tasks_needed(differences: Clusters, gap: float, alpha: float) -> int:
    """About how many such tasks would show a true gap of this size, four times in five."""
    tasks = sum(map(len, differences))
    _, error, count = _padded(differences, floor=-1, padding=1)
    z = NormalDist().inv_cdf(1 - alpha / 2) + NormalDist().inv_cdf(POWER)
    fewest = log2(2 / alpha)  # even a clean sweep of fewer clusters could be luck
    clusters = max(count * (z * error / gap) ** 2, fewest)
    needed = max(ceil(clusters * tasks / (count - 2)), tasks + 1)
    step = 10 ** max(0, len(str(needed)) - 2)
    return int(ceil(needed / step) * step)
