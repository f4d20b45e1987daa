"""A stage: the fields it reads, the fields it writes, and one fresh call or a plain function between them."""

import copy
import inspect
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from pydantic import BaseModel, ValidationError

from hourglass.errors import UserError, blaming, explain
from hourglass.files import read_text
from hourglass.state import Feedback, State, Task
from hourglass.threads import off_loop

if TYPE_CHECKING:
    from langgraph.runtime import Runtime


class Context(Protocol):
    """What a graph needs from the sample that walks it."""

    round: int
    rounds: int

    async def ask(self, stage: "Stage", view: Mapping[str, Any]) -> dict[str, Any]: ...
    async def check(self, state: State) -> Feedback: ...
    def record(self, stage: str, wrote: Mapping[str, Any]) -> None: ...


@dataclass(frozen=True)
class Stage:
    """One model call with no history, or one function. It is also a LangGraph node as it stands."""

    name: str
    _: KW_ONLY
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    model: str = "main"
    """A role. `--model` fills `main`, and `--role NAME=...` any other."""
    prompt: str | Path | None = None
    """The brief, or a file that holds it. By default, the domain's `stages/NAME.md`."""
    guidance: bool = True
    """Whether the prompt gives advice on how to think."""
    template: bool = True
    """Whether the prompt prescribes what goes inside each tag."""
    run: Callable[..., Any] | None = None
    """A function to call in place of a model: see `stage`."""
    calls_model: bool = False
    """Whether that function calls this stage's model through its context, so that a run needs one."""

    def __post_init__(self) -> None:
        for side in ("reads", "writes"):
            object.__setattr__(self, side, names(getattr(self, side)))
        if isinstance(self.prompt, str) and re.fullmatch(r"\S+\.(md|txt)", self.prompt):
            raise UserError(f"Stage {self.name!r}: a string is the brief. For a file, use Path({self.prompt!r}).")
        if isinstance(self.prompt, Path):  # read now, so that the text is hashed and travels with the graph
            object.__setattr__(self, "prompt", read_text(self.prompt))
        if not isinstance(self.prompt, str | None):
            raise UserError(f"Stage {self.name!r}: `prompt` is one string or a Path, not {self.prompt!r:.60}.")
        if not isinstance(self.model, str) or ":" in self.model:
            raise UserError(
                f"Stage {self.name!r}: `model` is a role, such as 'judge'. Fill it with --role judge=MODEL."
            )
        if not self.writes:
            raise UserError(f"Stage {self.name!r} writes no field.")
        for field in self.writes:
            is_taken = hasattr(State, field) or field == "think"  # that tag is cut from every reply
            if is_taken or not (field.isidentifier() and field.islower() and field[0] != "_"):
                raise UserError(f"Stage {self.name!r} cannot write {field!r}: choose another lower-case name.")
        try:
            if self.run:
                inspect.signature(self.run).bind(**dict.fromkeys([*self.reads, *["context"] * self.holds_context]))
        except TypeError as error:
            raise UserError(f"Stage {self.name!r}: `run` must take the fields that it reads: {error}.") from None

    @property
    def holds_context(self) -> bool:
        """Whether it is a function that gets the running sample, and so may call any model."""
        return self.run is not None and "context" in inspect.signature(self.run).parameters

    async def __call__(self, state: Any, runtime: "Runtime[Any]") -> dict[str, Any]:
        context: Context | None = runtime.context
        if context is None:
            raise UserError(f"Stage {self.name!r} has no run. Invoke its LangGraph from a @stage that takes `context`.")
        fields = dict(state)
        view = {field: fields.get(field) for field in self.reads}
        if self.run:
            wrote = await self._apply(self.run, view, context)
        elif missing := [field for field, value in view.items() if value is None]:
            raise UserError(f"Stage {self.name!r} reads {missing[0]!r}, which has no value.")
        else:
            wrote = await context.ask(self, view)
        context.record(self.name, wrote)
        return wrote

    async def _apply(self, function: Callable[..., Any], view: dict[str, Any], context: Context) -> dict[str, Any]:
        arguments = copy.deepcopy(view)  # every sample of a task shares its examples
        if self.holds_context:
            arguments["context"] = context
        with blaming(f"stage {self.name!r}"):
            call = partial(function, **arguments)
            result = call() if inspect.iscoroutinefunction(function) else await off_loop(call)
            if inspect.isawaitable(result):
                result = await result
        return self._validate({self.writes[0]: result} if len(self.writes) == 1 else result)

    def _validate(self, wrote: Any) -> dict[str, Any]:
        """LangGraph would drop an unknown key silently, and never check the last write."""
        if not isinstance(wrote, dict) or wrote.keys() != set(self.writes):
            raise UserError(f"Stage {self.name!r} must return a dict with exactly the keys {list(self.writes)}.")
        if wrote.get("artifact", "") is None:
            raise UserError(f"Stage {self.name!r} wrote no 'artifact'. To fail the sample, raise InvalidOutput.")
        try:
            State(task=Task(id=""), **{field: wrote[field] for field in wrote.keys() & State.model_fields.keys()})
            json.dumps(wrote, default=_as_json)
        except ValidationError as error:
            raise UserError(f"Stage {self.name!r} wrote a bad {explain(error)}.") from None
        except (TypeError, ValueError) as error:
            raise UserError(f"Stage {self.name!r} wrote a value that cannot be stored as JSON: {error}.") from None
        return wrote


def _as_json(value: Any) -> Any:
    """Pydantic would take more, but it empties an iterator, and lists a set in an order that differs on resume."""
    if not isinstance(value, BaseModel):
        raise TypeError(f"a {type(value).__name__}. Use lists, dicts, strings and numbers")
    return value.model_dump(mode="json")


def stage(*, writes: str | Iterable[str]) -> Callable[[Callable[..., Any]], Stage]:
    """Make a stage of a function, sync or async. It reads the fields that its parameters name.

    It returns the value of the one field that it writes, or a dict of several. A parameter named
    `context` gets the running `Sample`, through which the function can make journaled model calls.
    """

    def decorate(function: Callable[..., Any]) -> Stage:
        reads = tuple(name for name in inspect.signature(function).parameters if name != "context")
        return Stage(function.__name__, reads=reads, writes=names(writes), run=function)

    return decorate


def names(given: str | Iterable[str]) -> tuple[str, ...]:
    """Forgive `("phi")` for `("phi",)`. A set is sorted, because its order would change the prompt."""
    if isinstance(given, str):
        return (given,)
    return tuple(sorted(given) if isinstance(given, set | frozenset) else dict.fromkeys(given))
