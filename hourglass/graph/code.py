"""Functions and classes as text, so that a run can tell when a user's code has changed."""

import inspect
import sys
from collections.abc import Iterator
from functools import partial
from types import CodeType
from typing import Any

from hourglass.errors import is_users
from hourglass.graph.stage import Stage


def source(code: Any) -> str:
    """The text of a function or class, or its name if it was typed at a prompt."""
    try:
        return inspect.getsource(code)
    except (OSError, TypeError):
        return str(getattr(code, "__qualname__", type(code).__qualname__))


def essence(*roots: Any) -> list[str]:
    """The user's code among `roots`, with the helpers and constants that it names, and those that they name.

    Mutable values are left out, since a cache or a log changes as a run goes on.
    """
    found, waiting, seen = [], list(roots), set[Any]()
    while waiting:
        value = waiting.pop()
        if isinstance(value, str | bytes | int | float):
            found.append(repr(value))
        elif isinstance(value, tuple):
            waiting += value
        elif isinstance(value, Stage):
            waiting += vars(value).values()
        elif isinstance(value, partial):
            waiting += [value.func, value.args, *value.keywords.items()]
        elif isinstance(value, property):
            waiting.append(value.fget)
        elif isinstance(value, type):
            own = [base for base in value.__mro__ if base not in seen and _is_users_class(base)]
            seen.update(own)
            waiting += [part for base in own for name, part in vars(base).items() if not name.startswith("__")]
        elif inspect.isfunction(value := inspect.unwrap(value)) and value not in seen:
            seen.add(value)
            if is_users(value.__code__.co_filename):
                found.append(source(value))
                waiting += _named_by(value)
    return found


def _is_users_class(kind: type) -> bool:
    return kind.__module__ == "__main__" or is_users(getattr(sys.modules.get(kind.__module__), "__file__", None))


def _named_by(function: Any) -> Iterator[Any]:
    names = sorted(set(_names(function.__code__)))
    for value in (function.__globals__.get(name) for name in names if not name.startswith("__")):
        if not inspect.ismodule(value):
            yield value
        elif is_users(getattr(value, "__file__", None)):
            yield from (vars(value).get(name) for name in names if not name.startswith("__"))
    yield from inspect.getclosurevars(function).nonlocals.values()


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
