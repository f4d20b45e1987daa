"""What a user's domain is held to, so that a slip in it is a message and never a wrong score."""

import inspect
from typing import TYPE_CHECKING, Any, TypeVar

from hourglass.errors import UserError
from hourglass.state import Outcome, Problem, Score

if TYPE_CHECKING:
    from hourglass.domains.base import Domain

T = TypeVar("T")


def check_overrides(kind: type, base: type) -> None:
    """Each method must be callable as the one that it replaces is."""
    for name, own in vars(kind).items():
        if name[0] == "_" or not (inspect.isfunction(own) and inspect.isfunction(model := vars(base).get(name))):
            continue
        if (waits := inspect.iscoroutinefunction(model)) != inspect.iscoroutinefunction(own):
            raise UserError(f"{kind.__name__}.{name} must be {'`async def`' if waits else 'a plain `def`'}.")
        parameters = list(inspect.signature(model).parameters)
        try:
            inspect.signature(own).bind(*parameters)
        except TypeError:
            raise UserError(f"{kind.__name__}.{name} must take ({', '.join(parameters)}).") from None


def returned(value: Any, kind: type[T], domain: "Domain", method: str) -> T:
    if not isinstance(value, kind):
        raise UserError(f"{type(domain).__name__}.{method} must return a {kind.__name__}, not {value!r:.60}.")
    return value


def graded(domain: "Domain", problem: Problem, outcome: Outcome) -> Score:
    """No marks would leave a sample out of the mean, so one that predicted nothing is marked wrong."""
    score = returned(domain.score(problem, outcome), Score, domain, "score")
    if not score.marks and not outcome.predictions and problem.is_answered_by_query:
        return score.model_copy(update={"marks": (False,) * len(problem.answers)})
    return score
