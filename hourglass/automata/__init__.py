"""Automata, their oracle and their learners. Nothing here knows of language models."""

from hourglass.automata.dfa import DFA, Word, read_word, spell
from hourglass.automata.learners import LEARNERS, baseline, learner, transcript
from hourglass.automata.oracle import Query, Question, answer, counterexample, equivalent
from hourglass.automata.sampler import sample_dfa
from hourglass.automata.similarity import similarity
from hourglass.automata.teacher import Learner, Teacher

__all__ = [
    "DFA",
    "LEARNERS",
    "Learner",
    "Query",
    "Question",
    "Teacher",
    "Word",
    "answer",
    "baseline",
    "counterexample",
    "equivalent",
    "learner",
    "read_word",
    "sample_dfa",
    "similarity",
    "spell",
    "transcript",
]
