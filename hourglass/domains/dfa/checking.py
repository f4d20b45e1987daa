"""The check that ends each round of a graph: known labels first, for free, and only then the oracle."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from hourglass.automata import Query, spell
from hourglass.domains.base import MAX_FAILURES_SHOWN
from hourglass.domains.dfa.hypotheses import read_hypothesis
from hourglass.domains.dfa.scoring import asked, queries_left
from hourglass.domains.sample import Sample
from hourglass.graph.flow import CHECK
from hourglass.state import Example, Feedback, State


def examples(queries: Iterable[Query], alphabet: Sequence[str]) -> tuple[Example, ...]:
    return tuple(Example(input=spell(q.word, alphabet), output=q.label) for q in queries if q.word is not None)


async def check(state: State, sample: Sample) -> Feedback:
    alphabet = sample.task.facts["alphabet"]
    hypothesis = read_hypothesis(state.artifact or "", alphabet)
    known = {query.word: query.label for query in asked(sample.consulted) if query.word is not None}
    wrong = {word: label for word, label in known.items() if hypothesis.accepts(word) != label}
    fit, refuted = 1 - len(wrong) / max(len(known), 1), bool(wrong)
    learned: tuple[Example, ...] = ()
    if not refuted:
        query: Query = await sample.consult(hypothesis)
        if query.word is None:
            return Feedback(passed=True, text="The oracle accepts the automaton.", fit=fit)
        wrong, learned = {query.word: query.label}, examples([query], alphabet)

    failures = [
        (spell(word, alphabet), wrong[word], [hypothesis.run(word[:end]) for end in range(len(word) + 1)])
        for word in sorted(wrong, key=len)[:MAX_FAILURES_SHOWN]
    ]
    left = queries_left(sample)
    text = sample.prompts.render("feedback.md", refuted=refuted, wrong=len(wrong), failures=failures, left=left)
    final = left <= 0 or (_refuted_in_a_row(sample) + 1 if refuted else 0) >= sample.job.rounds
    return Feedback(passed=False, text=text, fit=fit, learned=learned, final=final)


def _refuted_in_a_row(sample: Sample) -> int:
    earlier = (step.wrote["feedback"] for step in reversed(sample.steps) if step.stage == CHECK)
    return sum(1 for _ in takewhile(lambda feedback: not feedback["learned"], earlier))
