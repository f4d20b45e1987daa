"""A user's own examples, from a table."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field

from hourglass.domains.inferer import BATCH, MIN_EXAMPLES, InWords
from hourglass.domains.pairs.apply import attempts
from hourglass.domains.pairs.examples import Columns, composed, read_sheet
from hourglass.errors import UserError
from hourglass.graph.stage import names
from hourglass.sandboxes import Attempt
from hourglass.state import Example, Feedback, Outcome, Problem, Score, State, Task
from hourglass.threads import off_loop

if TYPE_CHECKING:
    from hourglass.domains.sample import Sample

T = TypeVar("T")
MAX_SHOWN = 40
MAX_SHOWN_CHARACTERS = 40_000
MAX_QUERIES_IN_WORDS = 1000


class Pairs(InWords):
    name = "pairs"
    prompts = Path(__file__).with_name("prompts")

    input: Annotated[tuple[str, ...], BeforeValidator(names)] = Field(default=("input",), min_length=1)
    """The input columns."""
    output: str = "output"
    holdout: float = Field(default=0, ge=0, allow_inf_nan=False)
    """Examples kept from the model, to estimate accuracy: a share if below 1, else a count."""
    words: bool = False
    """Learn a plan in words, which the Inferer applies, in place of a program."""

    @property
    def language(self) -> str | None:  # type: ignore[override]
        return None if self.words else "python"

    def load(self, data: Path | None) -> list[Problem]:
        if data is None:
            raise UserError("Give your examples with --data FILE: CSV, TSV or JSON Lines.")
        sheet = read_sheet(data, Columns(inputs=self.input, output=self.output))
        task, held_out = sheet.split(self.holdout)
        if self.words and len(task.support) < MIN_EXAMPLES:
            raise UserError(f"{sheet.name}: a rule in words is checked on {MIN_EXAMPLES} examples. Add more.")
        if self.words and len(task.queries) > MAX_QUERIES_IN_WORDS:
            raise UserError(
                f"{sheet.name}: a rule in words costs a call for every {BATCH} rows, "
                f"and fills in at most {MAX_QUERIES_IN_WORDS:,}. Split the file, or learn a program."
            )
        return [Problem(task=task, answers={"held_out": held_out, "sheet": sheet.model_dump()})]

    def score(self, problem: Problem, outcome: Outcome) -> Score:
        """On the held-out rows, which are the last queries."""
        held_out = problem.answers["held_out"]
        tail = outcome.predictions[len(problem.task.queries) - len(held_out) :]
        scored = problem.model_copy(update={"answers": held_out or None})
        return super().score(scored, outcome.model_copy(update={"predictions": tail}))

    async def check(self, state: State, sample: "Sample") -> Feedback:
        if self.words:
            return await super().check(state, sample)
        support = state.task.support
        return self.compare(support, await self._run(state, [example.input for example in support]), sample)

    async def predict(self, state: State, sample: "Sample") -> Sequence[Any]:
        """A rule that misses some examples still answers. The user is told of the misfit."""
        if not self.words:
            return [attempt.value for attempt in await self._run(state, state.queries)]
        outputs = list(await super().predict(state, sample))
        while len(outputs) < len(state.queries):
            outputs += await self.apply_plan(state, sample, state.queries[len(outputs) :][:BATCH])
        return outputs

    async def _run(self, state: State, inputs: Sequence[Any]) -> list[Attempt]:
        return await off_loop(attempts, state.artifact, inputs, state.task.facts["text"])

    def read_answer(self, text: str, task: Task) -> list[Any]:
        """In a table of text, a model's 42 is the cell "42", as a program's is."""
        outputs = super().read_answer(text, task)
        return [composed(output) if task.facts["text"] and output is not None else output for output in outputs]

    def contrast(self, example: Example, got: Any) -> str:
        return "\n".join(line[:2000] for line in super().contrast(example, got).split("\n"))

    def shown(self, values: Sequence[T]) -> Sequence[T]:
        """The first few, so that a prompt does not grow with the table."""
        sizes = accumulate(len(str(value)) for value in values[:MAX_SHOWN])
        return values[: max(1, sum(size <= MAX_SHOWN_CHARACTERS for size in sizes))]
