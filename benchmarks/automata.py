"""Queries and CPU time of the learners, the oracle against listing words, and TTT on a large target.

python -m benchmarks.automata [learners|oracle|large]... [--count N] [--seed S]

With automata-lib installed, `python -m benchmarks.automata oracle --library` lists the words as the paper's code does.
"""

import argparse
import time
from itertools import product
from random import Random
from statistics import fmean, median, stdev

from hourglass.automata import DFA, LEARNERS, counterexample, sample_dfa, transcript
from hourglass.automata.oracle import SLACK


def timed(function, *args):
    start = time.process_time()
    return function(*args), time.process_time() - start


def learners(options):
    for name in options.learner or LEARNERS:
        transcript(name, sample_dfa(2, Random(0)))  # imports and compilation are not learning
        for low in options.band or (2, 4, 6, 8):
            targets = [sample_dfa(low + i % 2, Random(f"{options.seed}/{low}/{i}")) for i in range(options.count)]
            asked, seconds = zip(*(timed(transcript, name, target) for target in targets), strict=True)
            queries = list(map(len, asked))
            print(
                f"{name:13}{low}-{low + 1} states  {fmean(queries):5.1f} ± {stdev(queries) / len(queries) ** 0.5:.1f}"
                f" queries  {fmean(seconds):.3f} CPU s, at most {max(seconds):.3f}"
            )


def by_listing(target, hypothesis):
    """The oracle's rule, done by trying every word."""
    differing, length = [], 0
    while not differing or length <= len(differing[0]) + SLACK:
        words = product(range(len(target.alphabet)), repeat=length)
        differing += [word for word in words if target.accepts(word) != hypothesis.accepts(word)]
        length += 1
    return Random(0).choice(differing)


def by_library(target, hypothesis):
    """The paper's way: minimise the automaton of the differing words, and list only those."""
    from automata.fa.dfa import DFA as LIBRARY_DFA

    one, other = (
        LIBRARY_DFA(
            states=set(range(dfa.size)),
            input_symbols=set(dfa.alphabet),
            transitions={i: dict(zip(dfa.alphabet, row, strict=True)) for i, row in enumerate(dfa.transitions)},
            initial_state=dfa.start,
            final_states=set(dfa.accepting),
        )
        for dfa in (target, hypothesis)
    )
    differing = one.symmetric_difference(other)
    shortest = differing.minimum_word_length()
    return Random(0).choice([word for more in range(SLACK + 1) for word in differing.words_of_length(shortest + more)])


def near_miss(target):
    """The target with its deepest state's label flipped."""
    return DFA.of(target.alphabet, target.transitions, [*target.labels[:-1], not target.labels[-1]])


def oracle(options):
    targets = [sample_dfa(50, Random(f"{options.seed}/{i}")) for i in range(options.count)]
    wrong = [[q.hypothesis for q in transcript("ttt", t) if q.hypothesis and q.word is not None] for t in targets]
    cases = {
        "all of TTT's hypotheses": [(t, h) for t, own in zip(targets, wrong, strict=True) for h in own],
        "TTT's last wrong one": [(t, own[-1]) for t, own in zip(targets, wrong, strict=True)],
        "the deepest state flipped": [(t, near_miss(t)) for t in targets],
    }
    ways = counterexample, by_library if options.library else by_listing
    for name, pairs in cases.items():
        counting, listing = ([timed(way, *pair)[1] for pair in pairs] for way in ways)
        ratios = [slow / quick for slow, quick in zip(listing, counting, strict=True)]
        print(
            f"50 states, {name}: counting {fmean(counting) * 1e3:.3f} ms, listing {fmean(listing) * 1e3:.1f} ms,"
            f" {sum(listing) / sum(counting):.0f} times in all, {median(ratios):.0f} in the median"
        )


def large(options):
    asked, seconds = timed(transcript, "ttt", sample_dfa(1000, Random(options.seed)))
    print(f"ttt, 1,000 states: {len(asked):,} queries, {seconds:.1f} CPU s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (learners, oracle, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--seed", default="benchmark")
    parser.add_argument("--learner", action="append", choices=LEARNERS)
    parser.add_argument("--band", action="append", type=int, help="its lower size")
    parser.add_argument("--library", action="store_true")
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)
