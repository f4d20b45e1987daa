"""One model call, as data."""

from typing import Any, Literal, NamedTuple

from hourglass.state.value import Value


class CallKey(NamedTuple):
    """Names a call for good. The sample's index is part of it, so that k samples stay k samples."""

    method: str
    task: str
    sample: int
    stage: str
    round: int
    attempt: int


class Usage(Value):
    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    """Part of `input_tokens`."""
    output_tokens: int = 0
    thinking_tokens: int = 0
    """Part of `output_tokens`."""
    cost_usd: float | None = 0.0
    """None when a price is unknown, which is not the same as free."""

    def __add__(self, other: "Usage") -> "Usage":
        theirs = other.__dict__
        return Usage(**{k: None if v is None or theirs[k] is None else v + theirs[k] for k, v in self.__dict__.items()})


class ToolCall(Value):
    name: str
    arguments: dict[str, Any] | str
    """A string when the model's arguments were not a JSON object."""


class Turn(Value):
    """An earlier tool call and its result. It has no room for the reasoning that led to it."""

    call: ToolCall
    result: str


class Request(Value):
    parts: tuple[str, ...]
    """Joined, they are the one user message. The first is the prefix that a task's calls share."""
    tools: tuple[dict[str, Any], ...] = ()
    """Each is `{"name", "description", "parameters"}`, the last a JSON schema."""
    history: tuple[Turn, ...] = ()

    @property
    def prompt(self) -> str:
        return "".join(self.parts)

    @property
    def tokens(self) -> int:
        """A rough count that needs no tokenizer: two for each digit with its separator, one for four other bytes."""
        text = "".join([*self.parts, *map(str, self.tools), *map(str, self.history)]).encode(errors="replace")
        dense = min(len(text), 2 * (len(text) - len(text.translate(None, b"0123456789"))))
        return dense + (len(text) - dense) // 4


class Reply(Value):
    text: str
    """Without any thinking."""
    tool_calls: tuple[ToolCall, ...] = ()
    finish: Literal["stop", "truncated", "blocked"] = "stop"
    usage: Usage = Usage(calls=1)
    served: dict[str, Any] = {}
    """What the provider says of the call, and the settings sent: model version, tier, finish reason."""
