"""Automata as models write them."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from hourglass.automata import DFA
from hourglass.errors import explain
from hourglass.graph import InvalidOutput
from hourglass.graph.replies import fenced


def read_hypothesis(text: str, alphabet: Sequence[str]) -> DFA:
    """Raises InvalidOutput."""
    return as_hypothesis(read_object(text, holding="transitions"), alphabet)


def read_object(text: str, holding: str) -> dict[str, Any]:
    """The last fenced JSON block or, where there is no fence, the one object among prose or tags."""
    bare = "```" not in text and re.search(r'^\s*\{|\{\s*"\w+"\s*:', text)
    try:
        found = from_json(text[bare.start() : text.rfind("}") + 1] if bare else fenced(text, "json", holding))
    except ValueError as error:
        raise InvalidOutput(f"the JSON is malformed: {error}") from None
    if not isinstance(found, dict):
        raise InvalidOutput("the JSON is not an object")
    return found


def as_hypothesis(given: dict[str, Any], alphabet: Sequence[str]) -> DFA:
    """States may have names, and a row may be an object by letter. A missing transition goes to a rejecting sink."""
    if missing := [key for key in ("start", "accepting", "transitions") if key not in given]:
        raise InvalidOutput(f"the automaton has no {missing[0]!r}")
    columns = given.get("alphabet", list(alphabet))
    if not isinstance(columns, list) or sorted(columns := list(map(_name, columns))) != sorted(alphabet):
        raise InvalidOutput(f"the alphabet must be {', '.join(alphabet)}")
    if not isinstance(given["accepting"], list):
        raise InvalidOutput("'accepting' must be a list of states")
    rows = _by_name(given["transitions"], "'transitions'")
    numbers = {name: number for number, name in enumerate(rows)}

    def state(name: Any) -> int:
        if _name(name) not in numbers:
            raise InvalidOutput(f"state {name!r:.30} has no row in 'transitions', which has {len(rows)}")
        return numbers[_name(name)]

    sink, table = len(rows), []
    for name, row in rows.items():
        place = f"the row of state {name:.30}"
        successors = _by_name(row, place, columns)
        if successors.keys() - set(alphabet):
            raise InvalidOutput(f"{place} must have one successor for each of {', '.join(alphabet)}, and no more")
        table.append([sink if successors.get(letter) is None else state(successors[letter]) for letter in alphabet])
    if any(sink in row for row in table):
        table.append([sink] * len(alphabet))
    accepting = set(map(state, given["accepting"]))
    try:
        return DFA.of(alphabet, table, [number in accepting for number in range(len(table))], state(given["start"]))
    except ValidationError as error:
        raise InvalidOutput(explain(error)) from None


def _by_name(items: Any, place: str, names: Sequence[str] = ()) -> dict[Any, Any]:
    if isinstance(items, list):
        keys = [*names, *[None] * len(items)] if names else map(str, range(len(items)))
        return dict(zip(keys, items, strict=False))
    if not isinstance(items, dict):
        raise InvalidOutput(f"{place} must be a list")
    return items


def _name(value: Any) -> str:
    """Gemini sends every number as a float."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
