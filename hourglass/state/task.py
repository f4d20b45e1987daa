"""What a graph is given, and what only the scorer holds."""

from typing import Any

from hourglass.state.value import Value


class Example(Value):
    input: Any
    output: Any


class Task(Value):
    """Everything that a sample may see. It has no field for answers. All values are JSON."""

    id: str
    support: tuple[Example, ...] = ()
    queries: tuple[Any, ...] = ()
    statement: str = ""
    """The problem in words, where there is one: a specification, a puzzle's introduction."""
    facts: dict[str, Any] = {}
    """Whatever else the domain's prompts and check need, such as an alphabet."""


class Problem(Value):
    """A task with its answers. It stays with the driver and the scorer."""

    task: Task
    answers: Any = None
    """One for each query, or what else the domain scores against. None leaves the task unscored."""
    cluster: str | None = None
    """Tasks that share a cluster are not independent, and error bars treat them as one."""
    band: str | None = None
    """A class of difficulty or kind. Tables break results down by it."""
    skipped: str | None = None
    """Why no graph can run on it. A run leaves it out and says so; `check` still scores it."""

    @property
    def is_answered_by_query(self) -> bool:
        return isinstance(self.answers, list | tuple) and len(self.answers) == len(self.task.queries)
