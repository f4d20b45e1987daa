"""The candidates: a weighted sample of the posterior, kept from one query to the next."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from hourglass.automata.bayes.evidence import MAX_BLOCKS, languages, layout
from hourglass.automata.bayes.prior import Array, complete, prior
from hourglass.automata.bayes.search import search
from hourglass.automata.dfa import Word

_HASH = np.random.default_rng(0).integers(2**62, size=MAX_BLOCKS)


class Pool(NamedTuple):
    tables: Array
    accepting: Array
    languages: Array
    logs: Array
    """Two logs of posterior mass for each candidate: of all that it stands for, and of itself alone."""

    @classmethod
    def draw(cls, labels: Mapping[Word, bool], letters: int, width: int, draws: int, seed: int) -> Self:
        """Search, and complete each partial automaton as often as its weight deserves."""
        tables, accepting, mass = search(labels, letters, width, seed)
        copies = np.ceil(draws * np.exp(mass - np.logaddexp.reduce(mass)) + 1e-9).astype(np.int64)
        tables, accepting, mass = (
            np.repeat(each, copies, axis=0) for each in (tables, accepting, mass - np.log(copies))
        )
        sizes = complete(tables, accepting, prior(letters).novelty, seed)
        logs = np.stack([mass, prior(letters).log_chance[sizes]], axis=1)
        return cls(tables, accepting, languages(tables, accepting, sizes, *layout(letters)), logs)

    def weighed(self, log_likelihood: Array) -> Self:
        return self._replace(logs=self.logs + log_likelihood[:, None])

    def fitting(self, word: Word, label: bool) -> "Pool":
        rows = np.arange(len(self.logs))
        states = np.zeros_like(rows)
        for letter in word:
            states = self.tables[rows, states, letter]
        fits = self.accepting[rows, states] == label
        return Pool(*(column[fits] for column in self))

    def joined(self, other: "Pool", most: int) -> "Pool":
        """The mean of two samples, with one row for each language, the heaviest first."""
        both = Pool(*map(np.concatenate, zip(self, other, strict=True)))
        smallest_first = np.argsort(-both.logs[:, 1], kind="stable")
        keys = both.languages @ _HASH[: both.languages.shape[1]]
        _, first, group = np.unique(keys[smallest_first], return_index=True, return_inverse=True)
        top = both.logs[:, 0].max(initial=-np.inf)
        mass = np.bincount(group, np.exp(both.logs[smallest_first, 0] - top)) / 2
        kept = np.argsort(-mass, kind="stable")[: min(most, np.count_nonzero(mass))]
        rows = smallest_first[first[kept]]
        pool = Pool(*(column[rows] for column in both))
        pool.logs[:, 0] = np.log(mass[kept]) + top
        return pool
