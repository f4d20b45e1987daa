"""Runs one program on its inputs, in either sandbox. Each input yields a line of JSON: `[value]` or `"error"`."""

import builtins
import json
import random
import re
import sys
from collections.abc import Callable
from types import ModuleType, TracebackType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FILE = "program.py"
RECURSION_LIMIT = 100_000
FRAMES_SHOWN = 6
MESSAGE_CHARACTERS = 600

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_LINE_END = re.compile(r"\r\n|\r|\n")
_hidden_folders: list[str] = []


def prepare(hidden_folders: list[str]) -> None:
    """Set up, once and ahead of time, what every program finds."""
    sys.setrecursionlimit(RECURSION_LIMIT)
    sys.argv[:] = [FILE]
    vars(builtins).update(exit=sys.exit, quit=sys.exit)
    _hidden_folders[:] = sorted(hidden_folders, key=len, reverse=True)
    # What Python sets up on first use (the compiler above all) would otherwise be paid for by every program.
    rehearsal = '{"source": "def f(grid): return [row[::-1] for row in grid]", "entry": ["f"], "inputs": [[[1]], 0]}'
    for _ in range(10):
        run(json.loads(rehearsal), len, int)


def run(job: "dict[str, Any]", emit: Callable[[bytes], object], restart_clock: Callable[[], object]) -> None:
    source = job["source"]
    # Seeding costs more than a tiny input does, so only programs that can tell pay for it.
    reseed = _reseed if "random" in source else lambda: None
    restart_clock()
    reseed()
    function = _load(source, job["entry"])
    for argument in job["inputs"]:
        restart_clock()
        reseed()
        emit(function if isinstance(function, bytes) else _call(function, argument, source))


def _reseed() -> None:
    random.seed(0)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(0)
        numpy_random.bit_generator.randbits = random.getrandbits  # the entropy of `default_rng()`


def _load(source: str, entry: list[str]) -> "Callable[[Any], Any] | bytes":
    """The program's function, or else the line that answers every input."""
    module = sys.modules["program"] = ModuleType("program")  # dataclasses and pickle look it up
    try:
        exec(compile(source, FILE, "exec", dont_inherit=True), vars(module))
    except BaseException as error:
        return _explain(error, source)
    for name in entry:
        if callable(function := vars(module).get(name)):
            return function  # type: ignore[no-any-return]
    return _failure(f"The program defines no function named {' or '.join(entry)}.")


def _call(function: "Callable[[Any], Any]", argument: object, source: str) -> bytes:
    try:
        value = function(argument)
    except BaseException as error:
        return _explain(error, source)
    try:
        return f"{_encode([value])}\n".encode()
    except BaseException as error:
        return _failure(f"The result cannot be turned into JSON: {_message(error)}")


def _plain(value: "Any") -> object:
    if hasattr(value, "tolist") and type(plain := value.tolist()) is not type(value):  # numpy's arrays and scalars
        return plain
    raise TypeError(f"it holds a {type(value).__name__}. Return lists, dicts, strings and numbers.")


_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain).encode


def _failure(text: str) -> bytes:
    return f"{_encode(text.encode(errors='replace').decode())}\n".encode()


def _explain(error: BaseException, source: str) -> bytes:
    try:
        return _failure(_describe(error, source))
    except MemoryError:  # the frames of the traceback still hold all of it
        return b'"MemoryError: the program ran past the memory limit"\n'


def _describe(error: BaseException, source: str) -> str:
    """A traceback of the program's own frames."""
    frames = _frames(error.__traceback__)
    if isinstance(error, SyntaxError) and error.filename == FILE and error.lineno:
        frames.append((error.lineno, "<module>"))
    lines = dict(enumerate(_LINE_END.split(source), 1)) if frames else {}
    shown = [f"  line {number}, in {name}\n    {lines.get(number, '').strip()[:200]}" for number, name in frames]
    heading = ["Traceback (most recent call last):"] if frames else []
    return "\n".join([*heading, *shown, f"{type(error).__name__}: {_message(error)}".removesuffix(": ")])


def _frames(trace: TracebackType | None) -> list[tuple[int, str]]:
    """The outermost and the innermost places, each once however often a recursion passed it."""
    places: dict[tuple[int, str], None] = {}
    while trace:
        code = trace.tb_frame.f_code
        if code.co_filename == FILE:
            place = trace.tb_lineno, code.co_name
            places.pop(place, None)
            places[place] = None
        trace = trace.tb_next
    frames = list(places)
    return frames[:1] + frames[1:][1 - FRAMES_SHOWN :]


def _message(error: BaseException) -> str:
    """The same text on every machine and in every run."""
    if isinstance(error, MemoryError):
        return "the program ran past the memory limit"
    if isinstance(error, SystemExit):
        return "the program exited instead of returning a result"
    try:
        text = str(error.msg if isinstance(error, SyntaxError) else error)[: 10 * MESSAGE_CHARACTERS]
    except BaseException:
        return ""
    for folder in _hidden_folders:
        text = text.replace(folder, "<python>")
    text = _ADDRESS.sub("", text)
    return text if len(text) <= MESSAGE_CHARACTERS else text[:MESSAGE_CHARACTERS] + "..."
