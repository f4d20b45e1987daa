"""Made-up worlds whose true scores are known, to count how often an interval holds the truth."""

from typing import NamedTuple

import numpy as np

from hourglass.analysis import intervals


class World(NamedTuple):
    """Each cluster has a chance of success, which all its tasks share. Few such chances are middling."""

    clusters: int
    mean: float
    samples: int = 5
    largest: int = 1
    """A cluster has from one to this many tasks."""
    gap: float = 0
    """The second method fails outright on this share of the clusters."""

    def draw(self, rng):
        """Two methods' scores, by cluster."""
        chances = rng.beta(self.mean, 1 - self.mean, self.clusters)
        sizes = rng.integers(1, self.largest + 1, self.clusters)
        both = [chances, chances * (rng.random(self.clusters) >= self.gap)]
        one, other = (rng.binomial(self.samples, np.repeat(own, sizes)) / self.samples for own in both)
        ends = np.cumsum(sizes).tolist()
        flat = one.tolist(), (one - other).tolist()
        return [[values[start:end] for start, end in zip([0, *ends], ends, strict=False)] for values in flat]


def simulate(world, trials):
    """How often the score's interval covers, the difference's interval covers, and p is under 0.05."""
    rng, counts = np.random.default_rng(0), np.zeros(3)
    for _ in range(trials):
        scores, gaps = world.draw(rng)
        share, difference = intervals.share(scores), intervals.difference(gaps)
        counts += [
            share.low <= world.mean <= share.high,
            difference.low <= world.mean * world.gap <= difference.high,
            intervals.p_value(gaps) < 0.05,
        ]
    return counts / trials
