"""Every option of a run, once: the command, the Python API and recipes all build this."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from hourglass.models import ModelSpec

Count = Annotated[int, Field(ge=1)]


@dataclass(frozen=True, config=ConfigDict(extra="forbid", defer_build=True, hide_input_in_errors=True))
class Settings:
    domain: Any
    """A built-in name, `FILE.py:OBJECT`, or a Domain."""
    _: KW_ONLY
    options: Mapping[str, Any] = field(default_factory=dict)
    """The domain's own options, such as `{"feedback": "reference"}`."""
    data: str | Path | None = None
    tasks: list[str] | str | None = None
    limit: Count | None = None
    graphs: Any = None
    """A name, `FILE.py:OBJECT` or a Graph; a list of those; or a dict of them by the names to show."""

    model: str | ModelSpec | Sequence[str | ModelSpec] | None = None
    """`PROVIDER:NAME`. With several, every graph runs on each."""
    roles: Mapping[str, str | ModelSpec] = field(default_factory=dict)
    base_url: str | None = None
    effort: str | None = None
    tier: str | None = None

    samples: Count = 1
    rounds: Annotated[int, Field(ge=0)] = 5
    seed: int = 0
    concurrency: Count = 64
    """Calls in flight in the whole run."""
    out: str | Path | None = None
    progress: bool = True


MODEL_OPTIONS = ("base_url", "effort", "tier")
"""Settings that fill in whatever a model's own spec leaves unset."""

FIXED = ("domain", "options", "tasks", "limit", "model", "effort", "rounds", "seed", "out")
"""Settings that `resume` cannot change, since earlier samples were drawn under them."""
