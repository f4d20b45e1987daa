"""Functions and classes as text, so that a run can tell when a user's code has changed."""

import dis
import inspect
import json
import re
import sys
from collections.abc import Container, Iterable, Iterator
from functools import partial
from types import CodeType, MethodType
from typing import Any

from hourglass.errors import is_users
from hourglass.graph.stage import Stage

_FILLED = re.compile(r"\b(\w+)(?:\.(?:append|add|extend|update|setdefault)\(|\[.*\] *[-+]?=(?!=)| *[-+]=)")


def source(code: Any) -> str:
    """The text of a function or class, or its name if it was typed at a prompt."""
    try:
        return inspect.getsource(code)
    except (OSError, TypeError):
        return str(getattr(code, "__qualname__", type(code).__qualname__))


def essence(*roots: Any) -> list[str]:
    """The user's code among `roots`, with the helpers and constants that it names, and those that they name.

    What that code fills or counts up is left out, since a cache or a log changes as a run goes on.
    """
    code = [source(value) for value in _reached(roots, ()) if inspect.isfunction(value)]
    filled = {name for text in code for name in _FILLED.findall(text)}
    return [source(value) if inspect.isfunction(value) else repr(value) for value in _reached(roots, filled)]


def _reached(roots: Iterable[Any], left_out: Container[str]) -> Iterator[Any]:
    """The user's functions, and plain values, in an order that is the same in every process."""
    waiting, seen = list(roots), {}
    while waiting:
        value = waiting.pop()
        if isinstance(value, str | bytes | int | float | range | re.Pattern):
            yield value
        elif isinstance(value, tuple):
            waiting += value
        elif id(value) not in seen:
            seen[id(value)] = value  # kept alive, or another could get its id
            if _is_users_function(value) and not hasattr(value, "__wrapped__"):
                yield value
            waiting += [part for name, part in _parts(value) if name not in left_out or callable(part)]


def _parts(value: Any) -> Iterable[tuple[str, Any]]:
    """What decides how a value behaves, each with the name by which code knows it."""
    from langgraph.graph.state import CompiledStateGraph, StateGraph

    match value:
        case list() | dict():
            try:
                return [("", json.dumps(value))]  # it may be a whole data set, and this is far quicker
            except (TypeError, ValueError):
                return [("", tuple(value.items() if isinstance(value, dict) else value))]
        case Stage():
            return [("", tuple(vars(value).values()))]
        case set() | frozenset():
            return [("", tuple(sorted(value, key=repr)))]
        case partial():
            return [("", (value.func, value.args, value.keywords))]
        case property():
            return [("", value.fget)]
        case MethodType():
            return [("", (value.__func__, value.__self__))]
        case CompiledStateGraph():
            return [("", value.builder)]
        case StateGraph():
            nodes = {name: node.runnable for name, node in value.nodes.items()}
            return [("", (nodes, value.edges, value.waiting_edges, value.branches))]
        case _ if hasattr(type(value), "ainvoke") and hasattr(value, "afunc"):  # how LangGraph wraps a node
            return [("", (getattr(value, "func", None), value.afunc))]
        case type():
            parts = [part for base in value.__mro__ if _is_users_class(base) for part in vars(base).items()]
            return [(name, part) for name, part in parts if name == "__call__" or not name.startswith("__")]
        case _ if _is_users_class(type(value)):
            return [("", type(value)), *getattr(value, "__dict__", {}).items()]
        case _ if hasattr(value, "__wrapped__"):
            return [("", value.__wrapped__)]
    return _named_by(value) if _is_users_function(value) else ()


def _is_users_function(value: Any) -> bool:
    return inspect.isfunction(value) and is_users(value.__code__.co_filename)


def _is_users_class(kind: type) -> bool:
    return kind.__module__ == "__main__" or is_users(getattr(sys.modules.get(kind.__module__), "__file__", None))


def _named_by(function: Any) -> Iterator[tuple[str, Any]]:
    """An attribute, such as `self.n`, is no use of a global `n`. It may be one of a user's module."""
    uses = sorted({use for use in _uses(function.__code__) if not use[0].startswith("__")})
    for name in (name for name, is_global in uses if is_global):
        if not inspect.ismodule(value := function.__globals__.get(name)):
            yield name, value
        elif is_users(getattr(value, "__file__", None)):
            yield from ((attribute, vars(value).get(attribute)) for attribute, _ in uses)
    yield from inspect.getclosurevars(function).nonlocals.items()
    parameters = inspect.signature(function).parameters.items()
    yield from ((name, given.default) for name, given in parameters if given.default is not given.empty)


def _uses(code: CodeType) -> Iterator[tuple[str, bool]]:
    """Each name, and whether it is read as a global."""
    for op in dis.get_instructions(code):
        if op.opcode in dis.hasname:
            yield op.argval, op.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _uses(inner)
