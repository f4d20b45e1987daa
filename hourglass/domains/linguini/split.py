"""An item's text, split into support pairs and a query. Every string is verbatim, and no model is asked."""

import re
from itertools import groupby
from typing import Any, NamedTuple

from hourglass.state import Example, Task

MIN_PAIRS = 4  # two held-out rounds of two

NUMBERING = re.compile(r"^\d+\. ")
MASK = re.compile(r"\(\d+\)|-|")
MASK_THEN_TEXT = re.compile(r"(?<=\|)(\s*\(\d+\)) (?=[^|\s])")  # a pipe that the source left out
FILL_IN = re.compile(r"Fill in the masked element indicated with (\(\d+\))")
INSTRUCTION = re.compile(r"((?:Translate|Transcribe|Write|Give|Determine|Spell)\b[^:|]*:)\s*(.*?)\.?\s*")
UNORDERED = re.compile(r"in (?:arbitrary|alphabetical|random) order")

Cells = list[str]


class Unsplit(Exception):
    """Why an item has no pairs."""


class Question(NamedTuple):
    cells: dict[int, str]
    """What is given, by column."""
    asked: int
    line: int
    """Where it stands, so that it reaches neither the support nor the statement."""


def split(name: str, text: str) -> Task:
    lines = dict(enumerate(text.split("\n")))
    if UNORDERED.search(text):
        raise Unsplit("two unordered lists, not pairs")
    separator = "|" if "|" in text else " — "
    rows = {at: _cells(line, separator) for at, line in lines.items() if separator in line}
    if not rows:
        raise Unsplit("no table of examples")
    masked = FILL_IN.search(text)
    first = rows[min(rows)]
    header = first if masked or "" in first else [""] * len(first)
    body = {at: row for at, row in rows.items() if row != header}
    question = _masked_cell(masked[1], body) if masked else _instructed(lines, body)
    body.pop(question.line, None)

    names = [title or f"column {column + 1}" for column, title in enumerate(header)]
    given = {column: names[column] for column in question.cells if column < len(names)}
    pairs = {at: row for at, row in _sound_rows(body, len(header)).items() if _is_pair(row, question)}
    support = tuple(
        Example(input=_input(dict(enumerate(row)), given), output=row[question.asked]) for row in pairs.values()
    )
    if (count := len({str(pair.input) for pair in support})) < MIN_PAIRS:
        raise Unsplit(f"{count} pairs, and two held-out rounds need {MIN_PAIRS}")

    facts: dict[str, Any] = {"wording": text, "asked": header[question.asked]}
    if len(pairs) < len(body) or len(given) + 1 < len(header):
        facts["table"] = [lines[at] for at in rows if at in body or at == min(rows)]
    prose = {at: line for at, line in lines.items() if not FILL_IN.match(line) and (at in pairs or at not in rows)}
    if question.line in prose:
        instruction = INSTRUCTION.fullmatch(prose[question.line])
        prose[question.line] = instruction[1] if instruction else ""
    statement = _statement(prose, numbers={at: number for number, at in enumerate(pairs, 1)})
    return Task(id=name, support=support, queries=(_input(question.cells, given),), statement=statement, facts=facts)


def _cells(line: str, separator: str = "|") -> Cells:
    return [cell.strip() for cell in MASK_THEN_TEXT.sub(r"\1|", NUMBERING.sub("", line)).split(separator)]


def _masked_cell(mask: str, body: dict[int, Cells]) -> Question:
    for at, row in body.items():
        if mask in row:
            return Question({n: cell for n, cell in enumerate(row) if not MASK.fullmatch(cell)}, row.index(mask), at)
    raise Unsplit(f"no cell is masked with {mask}")


def _instructed(lines: dict[int, str], body: dict[int, Cells]) -> Question:
    """The query follows the last instruction. The first two columns are the two sides; a third is a gloss."""
    found = [(at, match) for at, line in lines.items() if (match := INSTRUCTION.fullmatch(line))]
    if not found:
        raise Unsplit("the blank to fill is never named")
    at, match = found[-1]
    at += not match[2]
    query, *gloss = _cells(match[2] or lines.get(at, ""))
    if not query or not any(len(row) > 1 for row in body.values()):
        raise Unsplit("no query follows the instruction, or no example precedes it")
    sample = max(body.values(), key=len)
    alike = [column for column in (0, 1) if _shape(sample[column]) == _shape(query)]
    from_english = match[1].startswith("Translate") and "into English" not in match[1]
    source = int(from_english) if match[1].startswith("Translate") or len(alike) != 1 else alike[0]
    return Question({source: query} | dict(enumerate(gloss, 2)), 1 - source, at)


def _shape(cell: str) -> tuple[bool, bool]:
    """Numbers and phonetic transcriptions show which column they belong to."""
    return cell.isdigit(), cell.startswith("[")


def _sound_rows(body: dict[int, Cells], width: int) -> dict[int, Cells]:
    """Without the source's typos, which no rule could reproduce: a ragged row, a stray space, a misplaced pipe."""
    rows = {at: row for at, row in body.items() if len(row) == width}
    phrases = [at for at, row in rows.items() if " " in row[0]]
    if len(phrases) == 1 and len(rows) > 10:
        del rows[phrases[0]]
    return rows


def _is_pair(row: Cells, question: Question) -> bool:
    """It has the cell asked for, and more to go on than a gloss."""
    known = {column for column, cell in enumerate(row) if not MASK.fullmatch(cell)}
    return question.asked in known and len(known & question.cells.keys()) >= min(2, len(question.cells))


def _input(cells: dict[int, str], given: dict[int, str]) -> str | dict[str, str]:
    """Only the columns that the query has, so that a rule cannot lean on one that the query lacks."""
    known = {name: cells[column] for column, name in given.items() if not MASK.fullmatch(cells[column])}
    return next(iter(known.values())) if len(given) == 1 and known else known


def _statement(prose: dict[int, str], numbers: dict[int, int]) -> str:
    """The item's own sentences, which may speak of "the verbs above". A pointer stands where the pairs stood."""
    parts = []
    for is_pair, group in groupby((at for at, line in prose.items() if line.strip()), key=numbers.__contains__):
        run = list(group)
        parts += [f"[examples {numbers[run[0]]} to {numbers[run[-1]]}]"] if is_pair else [prose[at] for at in run]
    return "\n".join(parts)
