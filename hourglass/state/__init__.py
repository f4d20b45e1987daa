"""The frozen values that every other package passes around."""

from hourglass.state.call import CallKey, Reply, Request, ToolCall, Turn, Usage
from hourglass.state.sample import Feedback, Outcome, Result, Score, State, Step
from hourglass.state.task import Example, Problem, Task
from hourglass.state.value import Value

__all__ = [
    "CallKey",
    "Example",
    "Feedback",
    "Outcome",
    "Problem",
    "Reply",
    "Request",
    "Result",
    "Score",
    "State",
    "Step",
    "Task",
    "ToolCall",
    "Turn",
    "Usage",
    "Value",
]
