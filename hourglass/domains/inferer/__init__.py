"""Rules in words. No code runs: the artifact is a derivation plan, and a fresh model call, the Inferer, applies it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hourglass.domains.base import Domain
from hourglass.graph import InvalidOutput, Stage
from hourglass.graph.replies import tagged
from hourglass.state import Example, Feedback, State, Task

if TYPE_CHECKING:
    from hourglass.domains.sample import Sample

PASSES = 2
WITHHELD = 2
MIN_EXAMPLES = PASSES * WITHHELD
BATCH = 25
"""The most queries in one call."""

infer = Stage("infer", reads=("task", "queries", "artifact"), writes=("answer",), guidance=False)


class InWords(Domain):
    """A domain whose check is the protocol of the paper's Appendix C.2."""

    prompts = Path(__file__).with_name("prompts")

    @property
    def language(self) -> str | None:  # type: ignore[override]
        """A subclass that names a language runs programs after all."""
        return None

    def preflight(self) -> None:
        if self.language:
            super().preflight()

    def read(self, field: str, reply: str, task: Task) -> Any:
        if field != "artifact" or self.language:
            return super().read(field, reply, task)
        with suppress(InvalidOutput):
            return tagged(reply, "artifact")  # the tag in which a Refiner was shown it
        return tagged(reply, "plan")

    async def check(self, state: State, sample: "Sample") -> Feedback:
        """Two passes, each with two other outputs withheld. The second also gives the answers to the queries."""
        support = state.task.support
        inputs = list({self.show(example.input): example.input for example in support}.values())
        drawn = sample.random().sample(inputs, MIN_EXAMPLES)
        riding = state.queries if len(state.queries) <= BATCH else ()
        for start in range(0, MIN_EXAMPLES, WITHHELD):
            hidden = drawn[start : start + WITHHELD]
            outputs = await self.apply_plan(state, sample, [*hidden, *riding], hidden)
            failures = []
            for given, got in zip(hidden, outputs, strict=False):
                examples = [example for example in support if example.input == given]  # a word may have two meanings
                if not any(self.same(example.output, got) for example in examples):
                    failures.append(self.contrast(examples[0], got))
            if failures:
                right = start + WITHHELD - len(failures)
                text = sample.prompts.render("withheld.md", right=right, failures=failures)
                return Feedback(passed=False, text=text, fit=right / MIN_EXAMPLES)
        text = sample.prompts.render("withheld.md", right=MIN_EXAMPLES, failures=[])
        return Feedback(passed=True, text=text, fit=1, detail={"predictions": outputs[WITHHELD:]})

    async def predict(self, state: State, sample: "Sample") -> Sequence[Any]:
        """A plan that never passed answers nothing."""
        return state.feedback.detail.get("predictions", []) if state.feedback else []

    async def apply_plan(
        self, state: State, sample: "Sample", inputs: Sequence[Any], hidden: Sequence[Any] = ()
    ) -> list[Any]:
        """One call of the Inferer. It gets no facts, which could hold the outputs of the `hidden` inputs."""
        support = [Example(input=e.input, output=None) if e.input in hidden else e for e in state.task.support]
        task = Task(id=state.task.id, statement=state.task.statement, support=tuple(support))
        wrote = await sample.ask(infer, {"task": task, "queries": tuple(inputs), "artifact": state.artifact})
        return list(wrote["answer"])
