"""Score artifacts from anywhere, with no model."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from hourglass.domains.base import Domain
from hourglass.domains.contract import graded
from hourglass.domains.sample import Job, Sample
from hourglass.errors import UserError, blaming, explain, unknown
from hourglass.files import read_json_lines
from hourglass.graph import InvalidOutput
from hourglass.graph.prompts import Prompts
from hourglass.runs.loading import load_domain
from hourglass.runs.plan import load_problems
from hourglass.runs.sweep import each
from hourglass.state import CallKey, Outcome, Problem, Reply, Request, State, Value
from hourglass.threads import blocking, cores, off_loop

T = TypeVar("T")


class Candidate(Value):
    model_config = Value.model_config | {"extra": "ignore", "coerce_numbers_to_str": True}

    task: str
    artifact: str


class Verdict(Value):
    task: str
    passed: bool
    reason: str
    score: float | None = None
    metrics: dict[str, float] = {}


async def acheck(
    domain: Any,
    candidates: str | Path | Iterable[Mapping[str, Any]],
    *,
    data: str | Path | None = None,
    options: Mapping[str, Any] = {},
) -> list[Verdict]:
    """A verdict for each `{"task": ID, "artifact": TEXT}`, in order. They may come in a JSON Lines file."""
    kind = load_domain(domain, options)
    judge = _Judge(kind, load_problems(kind, data))
    if isinstance(candidates, str | Path):
        lines = list(read_json_lines(Path(candidates).expanduser()))
    else:
        lines = [(f"Candidate {number}", line) for number, line in enumerate(candidates, 1)]
    parsed = [judge.parse(place, line) for place, line in lines]
    if not parsed:
        raise UserError(f"{candidates}: there is no candidate.")
    kind.preflight()
    verdicts: dict[int, Verdict] = {}

    async def work(index: int) -> None:
        with blaming():
            verdicts[index] = await judge.verdict(parsed[index])

    await each(range(len(parsed)), work, 2 * cores())
    return [verdicts[index] for index in range(len(parsed))]


check = blocking(acheck)


class _Judge:
    """The `Host` of a sample that has no model."""

    def __init__(self, domain: Domain, problems: Mapping[str, Problem]) -> None:
        self.domain, self.problems = domain, problems
        self.prompts = Prompts(domain.prompt_files(), domain)

    def parse(self, place: str, line: Any) -> Candidate:
        try:
            candidate = Candidate.model_validate(line)
        except ValidationError as error:
            raise UserError(f'{place}: {explain(error)}. A line is {{"task": ID, "artifact": TEXT}}.') from None
        if candidate.task not in self.problems:
            raise UserError(f"{place}: {unknown('task', candidate.task, list(self.problems))}")
        return candidate

    async def verdict(self, candidate: Candidate) -> Verdict:
        problem = self.problems[candidate.task]
        sample = Sample(Job(method="check", task=problem.task), self.domain, self.prompts, self)
        try:
            outcome = await self.domain.candidate(candidate.artifact, sample)
        except InvalidOutput as error:
            outcome = Outcome(failure=str(error))
        score = await off_loop(graded, self.domain, problem, outcome)
        if score.value is None:
            feedback = await sample.check(State(task=problem.task, artifact=candidate.artifact))
            reason = f"No answers, so checked on the examples alone. {feedback.text}"
            return Verdict(task=candidate.task, passed=feedback.passed, reason=reason)
        return Verdict(
            task=candidate.task, passed=all(score.marks), reason=score.reason, score=score.value, metrics=score.metrics
        )

    async def call(self, key: CallKey, role: str, request: Request) -> Reply:
        raise UserError(f"Checking this artifact takes a model (stage {key.stage}), and `check` calls none.")

    async def consult(self, task: str, question: Any) -> Any:
        return await off_loop(self.domain.oracle, self.problems[task], question)

    async def compute(self, function: Callable[..., T], *args: Any) -> T:
        return await off_loop(function, *args)
