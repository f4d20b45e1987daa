"""The ways in which Hourglass gives up. Any other exception is a bug."""

import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pydantic import ValidationError

T = TypeVar("T")


class UserError(Exception):
    """Bad input or set-up (exit status 2). The message names the place, the cause and what to do."""


class Stopped(Exception):
    """The run cannot go on for now, and `resume` will finish it (exit status 3)."""


class Lost(Exception):
    """Infrastructure cost us one sample. It is never scored, and `resume` tries it again."""


class InvalidOutput(Exception):
    """A reply of no use. The stage tries again, a bounded number of times, and then the sample fails."""


def unknown(kind: str, name: str, known: "list[str]") -> UserError:
    """The error for a name that is not among `known`, with the nearest ones."""
    from difflib import get_close_matches

    if close := get_close_matches(name, known):
        return UserError(f"Unknown {kind} {name!r}. Did you mean {' or '.join(map(repr, close))}?")
    more = f" and {len(known) - 20} more" if len(known) > 20 else ""
    return UserError(f"Unknown {kind} {name!r}. Choose from: {', '.join(known[:20]) or '(none)'}{more}.")


def explain(error: "ValidationError") -> str:
    """Pydantic's first complaint as `place: cause`. Of a union, it is that of the member which got furthest."""
    complaints = error.errors()
    first = max((c for c in complaints if c["loc"][:1] == complaints[0]["loc"][:1]), key=lambda c: len(c["loc"]))
    parts = [part for part in first["loc"] if "[" not in str(part) and part not in ("str", "ModelSpec")]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts).lstrip(".")
    cause = first["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause


def blame(error: BaseException, what: str, file: str | None) -> UserError:
    """An exception in a user's own code, as a message that names the last line of `file` that ran."""
    from pydantic import ValidationError

    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    cause = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    if isinstance(error, ValidationError):
        cause = f"a bad {error.title}: {explain(error)}."
    if isinstance(error, SyntaxError) and error.filename == file:
        lines, cause = [error.lineno], f"SyntaxError: {error.msg}"
    return UserError(f"{file}{f', line {lines[-1]}' if lines else ''}: in {what}: {cause}")


@cache
def is_users(file: str | None) -> bool:
    """Whether a file is Python source that is neither ours nor installed."""
    path = Path(file or "")
    given = any(path.is_relative_to(folder) for folder in (Path(__file__).parent, sysconfig.get_path("stdlib")))
    return path.suffix == ".py" and not given and not {"site-packages", "dist-packages"} & set(path.parts)


@contextmanager
def blaming(what: str | None = None) -> Iterator[None]:
    """Around whatever may call a user's code. An exception that passed through that code is their mistake."""
    try:
        yield
    except (UserError, Stopped, Lost, InvalidOutput):
        raise
    except Exception as error:
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if is_users(frame.filename):
                raise blame(error, what or frame.name, frame.filename) from error
        raise


def blamed(function: Callable[..., T], *args: Any) -> T:
    """The same for one call, in a form that can be sent to another process."""
    with blaming():
        return function(*args)
