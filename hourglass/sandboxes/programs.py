"""The host's side of `guest/runner.py`: a job goes in, and a line comes back for each input."""

import json
import os
from collections.abc import Sequence
from enum import Enum
from typing import Any

from pydantic_core import from_json

from hourglass.sandboxes.forks import ForkServer, give_up, read_exit, scratch_file
from hourglass.sandboxes.values import Attempt, Limits
from hourglass.sandboxes.vigil import TICK, Vigil


class Ending(Enum):
    """Why a program left inputs unanswered."""

    TIME = "The program ran past the time limit of {0.seconds:g} s."
    WAIT = "The program ran past the time limit: it was still waiting after {0.patience:g} s."
    SLEEP = "The program ran past the time limit: it slept or was blocked for {0.sleep_seconds:g} s."
    OUTPUT = "The program's results are larger than the output limit of {0.output_bytes:,} bytes."
    CRASH = "The program crashed the interpreter, perhaps by endless recursion or by running out of memory."
    EXIT = "The program exited without returning a result."


def write_job(source: str, entry: Sequence[str], inputs: Sequence[Any], limits: Limits, **extra: int) -> bytes:
    job = {"source": source, "entry": list(entry), "inputs": list(inputs), **vars(limits), **extra}
    return json.dumps(job, separators=(",", ":")).encode()


def run_job(server: ForkServer, job: bytes, limits: Limits) -> tuple[bytes, Ending]:
    """The lines that the program wrote and, should some be missing, why."""
    with scratch_file() as results:
        with server.fork(job, results.fileno()) as (line, pid):
            written, vigil = 0, Vigil(pid, limits)
            while not (end := read_exit(line, TICK)):
                if (size := os.fstat(results.fileno()).st_size) > written:
                    written, vigil = size, Vigil(pid, limits)  # each input has its own time
                if not vigil.goes_on():
                    give_up(line)
                    break
        output = os.pread(results.fileno(), os.fstat(results.fileno()).st_size, 0)
    if len(output) >= limits.output_bytes:
        return output, Ending.OUTPUT
    if not end:
        return output, Ending.SLEEP if vigil.overslept else Ending.WAIT
    if end.ran_past(limits.seconds):
        return output, Ending.TIME
    return output, Ending.CRASH if end.returncode < 0 else Ending.EXIT


def read_attempts(output: bytes, count: int, ending: Ending, limits: Limits) -> list[Attempt]:
    attempts = [_read_attempt(line) for line in output.split(b"\n", count)[:-1]]
    if missing := count - len(attempts):
        cause = ending.value.format(limits)
        attempts.append(Attempt(error=cause))
        attempts += [Attempt(error=f"Not run, because of an earlier input. {cause}")] * (missing - 1)
    return attempts


def _read_attempt(line: bytes) -> Attempt:
    """The line was written inside the sandbox, so it may hold anything."""
    try:
        answer = from_json(line, allow_inf_nan=False)
    except ValueError as error:
        return Attempt(error=f"The result cannot be read as JSON: {str(error).partition(' at line ')[0]}.")
    if isinstance(answer, list) and answer:
        return Attempt(answer[0])
    return Attempt(error=str(answer))
