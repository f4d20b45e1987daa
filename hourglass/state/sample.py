"""The state that passes between stages, and what is left when a sample ends."""

from typing import Any, Self

from hourglass.state.call import Usage
from hourglass.state.task import Example, Task
from hourglass.state.value import Value


class Feedback(Value):
    """The domain's check of an artifact. A stage that reads `feedback` is shown `text` alone."""

    passed: bool
    text: str = ""
    fit: float | None = None
    """The share of the support set that the artifact reproduces."""
    learned: tuple[Example, ...] = ()
    """Examples that the check discovered. They join the support set."""
    final: bool = False
    """No further round can help, as when an oracle's budget is spent."""
    detail: dict[str, Any] = {}


class State(Value):
    """Only these fields, and those that a user's stages add, survive a stage."""

    task: Task
    queries: tuple[Any, ...] = ()
    phi: str | None = None
    """φ, the schema: how to parse an input."""
    scaffold: str | None = None
    """z, the notes on each example from which the rule is deduced."""
    rule: str | None = None
    """T: how to turn a parsed input into its output."""
    plan: str | None = None
    artifact: str | None = None
    """What the domain runs: a program, a design, an automaton, a derivation in words."""
    answer: Any = None
    """One prediction for each query, from a graph that makes no artifact."""
    feedback: Feedback | None = None
    round: int = 0

    @classmethod
    def of(cls, task: Task) -> Self:
        """The queries leave the task, so that a stage sees them only if it declares them."""
        return cls(task=task.model_copy(update={"queries": ()}), queries=task.queries)


class Step(Value):
    """What one stage, or the check, wrote."""

    stage: str
    round: int
    wrote: dict[str, Any]


class Outcome(Value):
    """The end of one walk through a graph, before anyone has seen the answers."""

    predictions: tuple[Any, ...] = ()
    steps: tuple[Step, ...] = ()
    consulted: tuple[Any, ...] = ()
    """Every reply of the oracle, whoever asked. It is not journaled: a score keeps what it needs."""
    failure: str | None = None
    """Why the model's replies were of no use. Such a sample scores zero."""

    def last(self, field: str) -> Any:
        """The field's final value as JSON, or None if nothing wrote it."""
        return next((step.wrote[field] for step in reversed(self.steps) if field in step.wrote), None)


class Score(Value):
    marks: tuple[bool, ...] = ()
    """Whether each query is right. Empty when the task has no answers."""
    reason: str = ""
    metrics: dict[str, float] = {}
    """Further figures, averaged in tables: another scorer's verdict, a count of queries."""
    detail: dict[str, Any] = {}
    """What a report needs to draw the result, such as a waveform."""

    @property
    def value(self) -> float | None:
        return sum(self.marks) / len(self.marks) if self.marks else None


class Result(Value):
    """A finished sample, without its bulky outcome."""

    method: str
    task: str
    sample: int
    marks: tuple[bool, ...]
    metrics: dict[str, float]
    fits: bool | None
    """Whether the last check passed. None if there was no check."""
    rounds: int
    failure: str | None
    usage: Usage

    @property
    def score(self) -> float | None:
        return sum(self.marks) / len(self.marks) if self.marks else None
