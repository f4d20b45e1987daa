"""The hidden automata: drawn from a seed, or read from a user's file."""

import re
from pathlib import Path
from random import Random
from typing import Any

from pydantic import ValidationError

from hourglass.automata import DFA, sample_dfa
from hourglass.automata.dfa import check_size
from hourglass.errors import UserError, explain
from hourglass.files import read_json_lines
from hourglass.state import Problem, Task

MAX_PER_BAND = 10_000
_LINE = '{"alphabet": ["a", "b"], "start": 0, "accepting": [1], "transitions": [[0, 1], [0, 0]]}'


def draw(bands: str, per_band: int, alphabet: str, seed: int) -> list[Problem]:
    """The bands take turns, so that the first few targets are a fair sample of them all."""
    if not alphabet or len(set(alphabet)) < len(alphabet) or re.search(r"[\s,]", alphabet):
        raise UserError(f"Option alphabet: {alphabet!r} should be distinct characters side by side, such as abc.")
    sizes = {band.strip(): _sizes(band.strip(), len(alphabet)) for band in bands.split(",")}
    problems: list[Problem] = []
    for index in range(per_band):
        for band, choices in sizes.items():
            target = sample_dfa(choices[index % len(choices)], Random(f"{seed}/{band}/{index}"), alphabet)
            problems.append(_problem(f"dfa-{len(problems) + 1}", target, band))
    return problems


def _sizes(band: str, letters: int) -> range:
    found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", band)
    if not (sizes := found and range(int(found[1]), int(found[2] or found[1]) + 1)):
        raise UserError(f"Option bands: {band!r} is not a number of states, or a range such as 8-9.")
    try:
        check_size(sizes[0], letters)
        check_size(sizes[-1], letters)
    except ValueError as error:
        raise UserError(f"Option bands: in {band}, {error}.") from None
    return sizes


def read(path: Path) -> list[Problem]:
    """One target a line. Its band goes by the size of its minimal form."""
    problems: list[Problem] = []
    for place, line in read_json_lines(path):
        if not isinstance(line, dict):
            raise UserError(f"{place}: expected one automaton, such as {_LINE}")
        fields: dict[str, Any] = {key.strip().lower(): value for key, value in line.items()}
        fields |= {name: _whole(fields[name]) for name in ("start", "accepting", "transitions") if name in fields}
        if isinstance(letters := fields.get("alphabet"), list):  # binary alphabets are often written [0, 1]
            fields["alphabet"] = [str(letter) if type(letter) is int else letter for letter in letters]
        try:
            target = DFA(**{name: fields[name] for name in DFA.model_fields if name in fields}).minimal()
        except ValidationError as error:
            raise UserError(f"{place}: {explain(error)}. A line looks like {_LINE}") from None
        even = target.size - target.size % 2
        id = f"dfa-{len(problems) + 1}" if fields.get("id") in (None, "") else str(fields["id"])
        problems.append(_problem(id, target, f"{even}-{even + 1}" if even else "1"))
    if not problems:
        raise UserError(f"{path}: there is no target. A line looks like {_LINE}")
    return problems


def _whole(value: Any) -> Any:
    """Exports write a state as 1.0 or "1". Booleans stay errors: `[true, false]` is no list of states."""
    if isinstance(value, list):
        return list(map(_whole, value))
    return int(float(value)) if re.fullmatch(r"[0-9]{1,9}(\.0)?", str(value)) else value


def _problem(id: str, target: DFA, band: str) -> Problem:
    return Problem(task=Task(id=id, facts={"alphabet": list(target.alphabet)}), answers=target, band=band)
