"""The active learners by name, and the query budget that two of them set."""

from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import NamedTuple

from hourglass.automata.dfa import DFA
from hourglass.automata.oracle import Query, Question, answer
from hourglass.automata.teacher import Learner, Teacher

LEARNERS = {"lstar": "classical", "kv": "classical", "ttt": "ttt", "bayes": "bayes", "bayes-labels": "bayes"}
"""Each learner's module, which is imported on first use: AALpy and numba are slow to load."""


def learner(name: str) -> Learner:
    found: Learner = getattr(import_module(f"hourglass.automata.{LEARNERS[name]}"), name.replace("-", "_"))
    return found


def transcript(name: str, target: DFA) -> list[Query]:
    """The queries by which this learner finds the target."""
    teacher = Teacher(target.alphabet, partial(answer, target))
    learner(name)(teacher)
    return teacher.queries


class _Outdone(Exception):
    """L* has asked as much as TTT needed. On a large target it would go on for far longer."""


class Baseline(NamedTuple):
    budget: int
    """Twice the queries of the better of L* and TTT."""
    ttt_queries: int


def baseline(target: DFA) -> Baseline:
    needed = len(transcript("ttt", target))

    def ask(question: Question) -> Query:
        if len(teacher.queries) == needed:
            raise _Outdone
        return answer(target, question)

    teacher = Teacher(target.alphabet, ask)
    with suppress(_Outdone):
        learner("lstar")(teacher)
    return Baseline(2 * len(teacher.queries), needed)
