"""Agentic automata learning: find a hidden DFA by asking an oracle."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import Field

from hourglass.automata import DFA, LEARNERS, Query, Question, answer, transcript
from hourglass.domains.base import Domain
from hourglass.domains.dfa import targets
from hourglass.domains.dfa.agent import agent, agent_text
from hourglass.domains.dfa.checking import check, examples
from hourglass.domains.dfa.hypotheses import read_hypothesis
from hourglass.domains.dfa.learning import learner_graph
from hourglass.domains.dfa.scoring import BUDGET, baseline_of, score
from hourglass.domains.sample import Sample
from hourglass.graph import Graph
from hourglass.state import Feedback, Outcome, Problem, Score, State, Task

BAYESIAN = ("bayes", "bayes-labels")
WHAT_BAYES_KNOWS = (
    "bayes knows how this oracle picks a counterexample, which no other method uses. bayes-labels is the same "
    "learner without that knowledge. Both expect small, uniformly random targets; neither is told the size."
)


class Dfa(Domain):
    name = "dfa"
    prompts = Path(__file__).with_name("prompts")
    language = "json"
    costly = True
    direct = False

    bands: str = "2-3,4-5,6-7,8-9"
    """The numbers of states in the drawn targets."""
    per_band: Annotated[int, Field(ge=1, le=targets.MAX_PER_BAND)] = 20
    alphabet: str = "ab"
    """A character for each letter."""
    seed: int = 0
    opening: Annotated[int, Field(ge=0, le=8)] = 0
    """Graphs begin by asking about every word shorter than this, out of the first half of their budget."""

    def load(self, data: Path | None) -> list[Problem]:
        return targets.read(data) if data else targets.draw(self.bands, self.per_band, self.alphabet, self.seed)

    def graphs(self) -> Mapping[str, Graph]:
        return {"agent": agent, "agent-text": agent_text} | {name: learner_graph(name) for name in LEARNERS}

    def default_graphs(self, has_model: bool) -> Sequence[str]:
        return ["hourglass"] if has_model else list(LEARNERS)

    def companions(self, graphs: Sequence[str]) -> Sequence[str]:
        return BAYESIAN if set(BAYESIAN) & set(graphs) else []

    def caveats(self, methods: Sequence[str]) -> Sequence[str]:
        return [WHAT_BAYES_KNOWS] if "bayes" in methods else []

    def preflight(self) -> None:
        """An automaton is data, and needs no sandbox."""

    def audit(self, problem: Problem) -> None:
        baseline_of(problem)

    def oracle(self, problem: Problem, question: Question | str) -> Query | list[Query] | int:
        """To a built-in learner's name, the reply is all of that learner's queries, and each of them counts."""
        if question == BUDGET:
            return baseline_of(problem).budget
        if isinstance(question, str) and question in LEARNERS:
            return transcript(question, problem.answers)
        return answer(problem.answers, cast(Question, question))

    def score(self, problem: Problem, outcome: Outcome) -> Score:
        return score(problem, outcome)

    async def prepare(self, sample: Sample) -> None:
        """The budget ends the loop. Each query may take `--rounds` revisions to reach."""
        budget = await sample.consult(BUDGET)
        sample.rounds = budget * (sample.job.rounds + 1)
        alphabet = sample.task.facts["alphabet"]
        words = (word for length in range(self.opening) for word in product(range(len(alphabet)), repeat=length))
        asked = [await sample.consult(word) for word, _ in zip(words, range(budget // 2), strict=False)]
        sample.task = sample.task.model_copy(update={"support": examples(asked, alphabet)})

    def read(self, field: str, reply: str, task: Task) -> Any:
        if field != "artifact":
            return super().read(field, reply, task)
        return read_hypothesis(reply, task.facts["alphabet"]).model_dump_json()

    async def check(self, state: State, sample: Sample) -> Feedback:
        return await check(state, sample)

    async def predict(self, state: State, sample: Sample) -> Sequence[DFA]:
        return [read_hypothesis(state.artifact or "", sample.task.facts["alphabet"])]

    async def candidate(self, text: str, sample: Sample) -> Outcome:
        await sample.consult(read_hypothesis(text, sample.task.facts["alphabet"]))
        return Outcome(consulted=tuple(sample.consulted))
