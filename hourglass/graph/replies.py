"""Fields out of a reply. Whatever these functions do not return goes no further."""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import NamedTuple

from hourglass.errors import InvalidOutput

MAX_REPLY_CHARACTERS = 1_000_000

_TAG = re.compile(r'<\*{0,2}(?P<closing>/?)\*{0,2} ?(?P<name>\w{1,64})(?: \w+="[^"<]*")* ?\*{0,2}\\?>')
_FENCE = re.compile(r"(?P<before>.*?)(?P<ticks>`{3,}|~{3,})[ \t]*(?P<label>[\w+#-]*)(?P<after>.*)")
_LANGUAGES = dict.fromkeys(("py", "py3", "python3"), "python") | dict.fromkeys(("systemverilog", "sv", "v"), "verilog")
_OUR_TAGS = {"phi", "scaffold", "rule", "plan", "codebook", "ranking", "answer", "feedback", "think", "thinking"}


class _Span(NamedTuple):
    start: int
    end: int


def tagged(reply: str, name: str) -> str:
    """The text of the last `<name>...</name>`, less any other field that was nested in it."""
    found = [reply[opening.end : closing.start] for opening, closing in _pairs(reply, {name})]
    # Prose may echo the prompt's "<name>...</name>" or "between <name> and </name>".
    text = next((text for text in reversed(found) if text.strip(" \t\r\n.…`") not in ("", "and")), "")
    kept, position = [], 0
    for opening, closing in sorted(_pairs(text, _OUR_TAGS - {name})):
        kept.append(text[position : opening.start])
        position = max(position, closing.end)
    if not (text := dedent("".join(kept) + text[position:]).strip()):
        raise InvalidOutput(f"the reply has no <{name}>...</{name}>")
    return text


def _pairs(text: str, names: set[str]) -> Iterator[tuple[_Span, _Span]]:
    """Prose may mention a tag, so each closing tag takes the nearest opening that starts a line, if one does."""
    opened: dict[str, tuple[bool, _Span]] = {}
    for tag in _TAG.finditer(text):
        if (name := tag["name"].lower()) not in names:
            continue
        start, end = tag.span()
        start -= text.endswith("\\", 0, start)  # an escaped tag; in the pattern, this would slow the search twentyfold
        marks = sum(len(mark) for mark in ("**", "`") if text.endswith(mark, 0, start) and text.startswith(mark, end))
        span = _Span(start - marks, end + marks)
        if not tag["closing"]:
            leads = not text[max(0, start - 16) : start].rpartition("\n")[2].strip(" \t#*>")
            if leads or name not in opened or not opened[name][0]:
                opened[name] = leads, span
        elif name in opened:
            yield opened.pop(name)[1], span


def fenced(reply: str, language: str, holding: str = "") -> str:
    """The last code block in `language`, or failing that with no label.

    Blocks that match the pattern `holding` come first, since a usage example often follows the program.
    """
    blocks = [
        (bool(re.search(holding, code)), bool(label), position, code)
        for position, (label, code) in enumerate(_blocks(reply))
        if (label == language.lower() or _LANGUAGES.get(label, label) in (language, "")) and code.strip()
    ]
    if not blocks:
        raise InvalidOutput(f"the reply has no fenced {language} block")
    return max(blocks)[-1]


def _blocks(reply: str) -> Iterator[tuple[str, str]]:
    opening: re.Match[str] | None = None
    lines: list[str] = []
    for line in reply.replace("\r\n", "\n").split("\n"):
        fence = _FENCE.match(line) if "```" in line or "~~~" in line else None
        if opening is None:
            if fence and _opens(fence):
                opening, lines = fence, []
        elif fence and _closes(fence, opening):
            yield opening["label"].lower(), dedent("\n".join([*lines, fence["before"]])).strip("\n") + "\n"
            opening = None
        else:
            lines.append(line)
    if opening:  # a reply that was cut short is refused earlier, so this one only forgot to close
        yield opening["label"].lower(), dedent("\n".join(lines)).strip("\n") + "\n"


def _opens(fence: re.Match[str]) -> bool:
    """On a line of its own, perhaps with attributes; or at the end of a line of prose."""
    if fence["before"].strip():
        return fence["ticks"][0] == "`" and not fence["after"].strip()
    return "`" not in fence["after"]


def _closes(fence: re.Match[str], opening: re.Match[str]) -> bool:
    """On a line of its own, or straight after the code; but not in a string or a comment."""
    before = fence["before"]
    if fence["label"] or not fence["ticks"].startswith(opening["ticks"]):
        return False
    if not before.strip():
        return len(before) < len(opening["before"]) + 4  # as in CommonMark: any deeper, it is part of the code
    return not (fence["after"].strip() or before[-1] in " \"'")
