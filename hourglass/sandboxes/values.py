from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol


@dataclass(frozen=True)
class Limits:
    """Time is counted for each input (or command) alone, and on the CPU, so that a busy machine changes no verdict."""

    seconds: float = 4
    memory_mb: int = 1024
    output_bytes: int = 32 * 2**20
    wall_seconds: float | None = None
    sleep_seconds: float | None = None
    """A shorter wait than `patience`, where the system shows that a program is asleep."""

    def __post_init__(self) -> None:
        if min(self.seconds, self.memory_mb, self.output_bytes, self.patience) <= 0:
            raise ValueError(f"Limits must be positive: {self}")

    @property
    def patience(self) -> float:
        """How long to wait by the clock. Only a program that sleeps should ever get this far."""
        return 10 * self.seconds + 10 if self.wall_seconds is None else self.wall_seconds


DEFAULT_LIMITS = Limits()


class Attempt(NamedTuple):
    """What a program made of one input: a JSON value, or an error written for the model to read."""

    value: Any = None
    error: str | None = None


class Sandbox(Protocol):
    name: str
    has_numpy: bool
    detail: str
    """What confines a program here and, if it is not Linux, why not."""

    def run(self, source: str, entry: Sequence[str], inputs: Sequence[Any], limits: Limits) -> list[Attempt]: ...
