"""What a domain decides. The defaults induce a Python function from examples, so a new domain may only need `load`."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic_core import from_json

from hourglass.domains.contract import check_defaults_suit, check_overrides
from hourglass.errors import UserError
from hourglass.graph import Graph, InvalidOutput
from hourglass.graph.prompts import read_prompts
from hourglass.graph.replies import fenced, tagged
from hourglass.sandboxes import Attempt, run_python, sandbox
from hourglass.state import Example, Feedback, Outcome, Problem, Score, State, Task, Value
from hourglass.threads import off_loop

if TYPE_CHECKING:
    from hourglass.domains.sample import Sample

MAX_FAILURES_SHOWN = 10


class Domain(Value):
    """A kind of task. A subclass's pydantic fields are its options; it must hold no answers, since workers get it."""

    name: ClassVar[str] = "custom"
    prompts: ClassVar[Path | None] = None
    """A folder whose files override those of the parent class, one by one."""
    language: ClassVar[str | None] = "python"
    """The label of the fenced block that holds an artifact. With None, it is text in a tag."""
    entry: ClassVar[tuple[str, ...]] = ("transform",)
    """The function that a program must define, then other names to accept."""
    costly: ClassVar[bool] = False
    """Whether `score` and `oracle` are CPU work, to be spread over the cluster's cores."""
    direct: ClassVar[bool] = True
    """Whether a task can be answered with no artifact. If not, the one call of `raw` writes the artifact."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        check_overrides(cls, Domain)

    # The driver's side, which holds the answers.

    def load(self, data: Path | None) -> Sequence[Problem]:
        """The problems in `--data`, or the domain's own if that is None."""
        raise UserError(f"{type(self).__name__} must define load(self, data).")

    def graphs(self) -> Mapping[str, Graph]:
        """Graphs that only this domain can run, by name."""
        return {}

    def default_graphs(self, has_model: bool) -> Sequence[str]:
        return ["hourglass"]

    def companions(self, graphs: Sequence[str]) -> Sequence[str]:
        """Graphs that always run beside these, for a fair table."""
        return []

    def adapt(self, graph: Graph) -> Graph:
        """The graph as it runs here."""
        answering = [stage.name for stage in graph.stages if stage.writes == ("answer",) and not stage.run]
        return graph.edit(*answering, writes=("artifact",)) if answering and not self.direct else graph

    def caveats(self, methods: Sequence[str]) -> Sequence[str]:
        """What every table of these methods' results must say."""
        return []

    def preflight(self) -> None:
        """Raise UserError unless this machine can check artifacts. Runs on every worker before anything is spent."""
        sandbox()

    def audit(self, problem: Problem) -> None:
        """Raise UserError if the problem could not be scored. Runs where `score` does, before anything is spent."""
        check_defaults_suit(self, Domain, problem)

    def oracle(self, problem: Problem, question: Any) -> Any:
        """The reply to a sample's `consult`. It must keep no state, or a resumed sample would differ."""
        raise UserError(f"The domain {self.name} has no oracle to consult.")

    def score(self, problem: Problem, outcome: Outcome) -> Score:
        if problem.answers is None:
            return Score(reason="the task has no answers")
        pairs = zip_longest(problem.answers, outcome.predictions[: len(problem.answers)])
        marks = tuple(got is not None and self.same(expected, got) for expected, got in pairs)
        return Score(marks=marks, reason=outcome.failure or f"{sum(marks)} of {len(marks)} queries right")

    # The sample's side, which does not.

    async def prepare(self, sample: "Sample") -> None:
        """Set the sample's `task` or `rounds`, before its graph is walked."""

    def read(self, field: str, reply: str, task: Task) -> Any:
        """One field of a reply. Raises InvalidOutput."""
        if field == "artifact":
            return self.read_program(reply)
        if field == "answer":
            return self.read_answer(tagged(reply, field), task)
        return tagged(reply, field)

    async def check(self, state: State, sample: "Sample") -> Feedback:
        """Try the artifact on the support set."""
        support = state.task.support
        # Starting a program costs more than running it, so a few queries ride along, last. They have no say here.
        riding = state.queries if len(state.queries) <= len(support) else ()
        attempts = await off_loop(self.execute, state.artifact, [*(example.input for example in support), *riding])
        feedback = self.compare(support, attempts[: len(support)], sample)
        if riding and not any(attempt.error for attempt in attempts):
            feedback.detail["predictions"] = [attempt.value for attempt in attempts[len(support) :]]
        return feedback

    async def predict(self, state: State, sample: "Sample") -> Sequence[Any]:
        """The artifact's output for each query, or None where it has none."""
        if state.feedback and "predictions" in state.feedback.detail:
            return list(state.feedback.detail["predictions"])
        attempts = await off_loop(self.execute, state.artifact, state.queries) if state.queries else []
        return [attempt.value for attempt in attempts]

    async def candidate(self, text: str, sample: "Sample") -> Outcome:
        """The outcome of an artifact from elsewhere, for `hourglass check`. No model is at hand."""
        state = State.of(sample.task).model_copy(update={"artifact": text})
        sample.record("candidate", {"artifact": text})
        predictions = await self.predict(state, sample)
        failure = None
        if state.queries and all(prediction is None for prediction in predictions):
            failure = (await off_loop(self.execute, text, state.queries[:1]))[0].error
        return Outcome(predictions=tuple(predictions), steps=tuple(sample.steps), failure=failure)

    # The parts of those defaults that a domain most often changes.

    def show(self, value: Any) -> str:
        """An input or output, as a prompt shows it."""
        return json.dumps(value, ensure_ascii=False)

    def clean(self, output: Any) -> Any:
        """An output in its canonical form. Raises ValueError, with words for the model, if it is not a valid one."""
        return output

    def same(self, expected: Any, got: Any) -> bool:
        """As JSON, which is how a program's output arrives: a tuple is a list and 1.0 is 1, but `true` is not."""
        return _same_json(expected, got)

    def contrast(self, example: Example, got: Any) -> str:
        """Tell the model how its output differs from the example's."""
        return f"Input: {self.show(example.input)}\nExpected: {self.show(example.output)}\nGot: {self.show(got)}"

    def execute(self, artifact: str, inputs: Sequence[Any]) -> list[Attempt]:
        """The artifact's output on each input, or why it has none."""
        attempts = run_python(artifact, self.entry, inputs)
        return [attempt if attempt.error else _tried(self.clean, attempt.value) for attempt in attempts]

    # What those are built from.

    @property
    def has_numpy(self) -> bool:
        return sandbox().has_numpy

    @property
    def prompt_folders(self) -> list[Path]:
        own = [vars(cls).get("prompts") for cls in reversed(type(self).__mro__)]
        return [Path(__file__).with_name("prompts"), *map(Path, filter(None, own))]

    def prompt_files(self) -> dict[str, str]:
        return read_prompts(self.prompt_folders)

    def compare(self, support: Sequence[Example], attempts: Sequence[Attempt], sample: "Sample") -> Feedback:
        pairs = list(zip(support, attempts, strict=True))
        wrong = [i for i, (example, got) in enumerate(pairs) if got.error or not self.same(example.output, got.value)]
        shown = {
            i + 1: attempts[i].error or self.contrast(support[i], attempts[i].value) for i in wrong[:MAX_FAILURES_SHOWN]
        }
        text = sample.prompts.render("feedback.md", total=len(support), wrong=len(wrong), failures=shown)
        detail = {"wrong": [{"example": i, "got": attempts[i].value} for i in wrong[:MAX_FAILURES_SHOWN]]}
        return Feedback(passed=not wrong, text=text, fit=1 - len(wrong) / max(len(support), 1), detail=detail)

    def read_program(self, reply: str) -> str:
        if self.language != "python":
            return fenced(reply, self.language) if self.language else tagged(reply, "artifact")
        defines = rf"(?m)^(?:(?:def|class) +)?(?:{'|'.join(self.entry)})\b *[(:=]"
        code = fenced(reply, "python", holding=rf"\b(?:def|class) +(?:{'|'.join(self.entry)})\b")
        try:
            with warnings.catch_warnings(action="ignore"):  # such as a bad escape in the model's string
                ast.parse(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise InvalidOutput(f"the program does not parse: {error}") from None
        if not re.search(defines, code):
            raise InvalidOutput(f"the program does not define {self.entry[0]}")
        return code

    def read_answer(self, text: str, task: Task) -> list[Any]:
        """A JSON list with one output for each query."""
        try:
            outputs = from_json(fenced(text, "json") if "```" in text else text, allow_inf_nan=False)
        except ValueError as error:
            raise InvalidOutput(f"the answer is not JSON: {error}") from None
        listed = isinstance(outputs, list) and len(outputs) == len(task.queries)
        if len(task.queries) == 1 and not (listed and not _tried(self.clean, outputs[0]).error):
            outputs, listed = [outputs], not _tried(self.clean, outputs).error  # a lone output often comes bare
        if not listed:
            raise InvalidOutput(f"the answer is not a list of {len(task.queries)} outputs")
        return [_tried(self.clean, output).value for output in outputs]


def _same_json(one: Any, other: Any) -> bool:
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_same_json, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        one, other = ({str(key): value for key, value in given.items()} for given in (one, other))
        return one.keys() == other.keys() and all(_same_json(one[key], other[key]) for key in one)
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _tried(clean: Callable[[Any], Any], output: Any) -> Attempt:
    try:
        return Attempt(value=clean(output))
    except ValueError as error:
        return Attempt(error=f"The output is not valid: {error}.")
