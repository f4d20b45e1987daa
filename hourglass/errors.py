"""The two ways in which Hourglass gives up. Any other exception is a bug."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class UserError(Exception):
    """Bad input or set-up (exit status 2). The message names the place, the cause and what to do."""


class Stopped(Exception):
    """The run cannot go on for now, and `resume` will finish it (exit status 3)."""


def unknown(kind: str, name: str, known: "list[str]") -> UserError:
    """The error for a name that is not among `known`, with the nearest ones."""
    from difflib import get_close_matches

    if close := get_close_matches(name, known):
        return UserError(f"Unknown {kind} {name!r}. Did you mean {' or '.join(map(repr, close))}?")
    more = f" and {len(known) - 20} more" if len(known) > 20 else ""
    return UserError(f"Unknown {kind} {name!r}. Choose from: {', '.join(known[:20]) or '(none)'}{more}.")


def explain(error: "ValidationError") -> str:
    """Pydantic's first complaint as `place: cause`."""
    first = error.errors()[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
    cause = first["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause
