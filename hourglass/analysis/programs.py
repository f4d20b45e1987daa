"""What a program's syntax tree, and the text of (φ, T), say about how a sample was solved."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

COPIED_RUN = 8
"""So many words in a row, alike in two texts, count as copied."""
MIN_LITERAL_CELLS = 9
MIN_LITERAL_CHARACTERS = 4
_PUNCTUATION = str.maketrans("", "", " \t\n,;|[]()")


class Structure(NamedTuple):
    helpers: int
    """Functions besides the entry point, nested ones included."""
    longest_function: int
    dictionaries: int
    constants: tuple[Any, ...]
    """In the order of the source, without docstrings."""


def structure(program: str) -> Structure | None:
    """None unless the text is Python that defines a function."""
    try:
        with warnings.catch_warnings(action="ignore"):
            pending: list[Any] = [ast.parse(program)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    lengths, dictionaries, constants = [], 0, []
    while pending:  # depth first, unlike ast.walk, and several times as fast
        node = pending.pop()
        kind: Any = type(node)
        if kind is list:
            pending += node[::-1]
        elif kind is ast.Constant:
            constants.append(node.value)
        elif kind is not ast.Name and not (kind is ast.Expr and type(node.value) is ast.Constant):
            if kind is ast.FunctionDef or kind is ast.AsyncFunctionDef:
                lengths.append(node.end_lineno - node.lineno + 1)
            dictionaries += kind is ast.Dict
            for field in _branches(kind):
                pending.append(getattr(node, field))
    return Structure(len(lengths) - 1, max(lengths), dictionaries, tuple(constants)) if lengths else None


@cache
def _branches(kind: type) -> list[str]:
    """The fields of a kind of node that can lead to a constant, last first."""
    fields = kind._fields if issubclass(kind, ast.AST) else ()
    return [field for field in reversed(fields) if field not in ("ctx", "op", "ops", "attr", "type_comment")]


def signatures(outputs: Sequence[Any]) -> set[str]:
    """How `holds` knows each output. One too short or too plain to rule out chance has no signature."""
    found = set()
    for output in outputs:
        text = _squeezed(list(_leaves(output)))
        if len(text) >= (MIN_LITERAL_CHARACTERS if isinstance(output, str) else MIN_LITERAL_CELLS):
            found.add(text)
    return {text for text in found if len(set(text)) > 1}


def holds(program: Structure, outputs: set[str]) -> bool:
    """Whether the constants spell out an output, be it as lists, tuples or rows of digits."""
    spelled = _squeezed(program.constants)
    return any(output in spelled for output in outputs)


def _squeezed(values: Sequence[Any]) -> str:
    small = (value for value in values if not isinstance(value, int) or value.bit_length() < 4000)  # str has a limit
    return "".join(map(str, small)).translate(_PUNCTUATION)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def copied(source: str, target: str) -> float:
    """The share of the source's words that reappear in the target, in runs of COPIED_RUN or more."""
    words, known = _words(source), set(_runs(_words(target)))
    count = end = 0
    for start, run in enumerate(_runs(words)):
        if run in known:
            count += start + COPIED_RUN - max(start, end)
            end = start + COPIED_RUN
    return count / max(len(words), 1)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[offset:] for offset in range(COPIED_RUN)), strict=False)
