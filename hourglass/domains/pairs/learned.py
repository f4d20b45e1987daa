"""What a run on a user's examples leaves them with."""

import ast
import warnings
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from hourglass.domains.pairs.apply import Applied, apply, attempts, cause
from hourglass.domains.pairs.examples import Sheet, as_json, identity
from hourglass.domains.pairs.table import is_typed
from hourglass.errors import UserError
from hourglass.state import Feedback, Outcome, Problem, Score, Value


class Learned(Value):
    """A rule and its program. Call it on an input; the program runs confined."""

    phi: str | None
    rule: str | None
    """In plain words. None from a graph that states no rule, such as `self-refine`."""
    program: str | None
    """Python that defines `transform(x)`. None for a rule in words."""
    plan: str | None
    fits: bool
    """Whether the last check passed: for a program, whether it reproduces every example."""
    fit: float
    accuracy: float | None
    """On the held-out rows, if there are any."""
    verdict: str
    """How far to trust it, for a person to read."""
    rows: list[dict[str, Any]] = Field(repr=False)
    """The table, filled in."""
    sheet: Sheet = Field(repr=False)

    @classmethod
    def best(cls, problem: Problem, samples: Iterable[tuple[Outcome, Score]], *, words: bool) -> Self:
        """The first sample that fits the examples best. Held-out rows have no say, or they would estimate nothing."""
        samples = list(samples)
        usable = [(outcome, score) for outcome, score in samples if not outcome.failure]
        if not usable:
            why = samples[0][0].failure if samples else "no sample has finished. Resume the run"
            raise UserError(f"No rule was learned: {why}.")
        outcome, score = max(usable, key=lambda sample: _feedback(sample[0]).fit or 0)
        feedback, sheet = _feedback(outcome), Sheet(**problem.answers["sheet"])
        rows = sheet.filled(problem.task.queries, outcome.predictions)
        artifact = outcome.last("artifact")
        latest = Outcome(steps=tuple(step for step in outcome.steps if step.round == outcome.steps[-1].round))
        notes = [_verdict(problem, sheet, feedback, words), *_tallies(sheet, rows, score)]
        return cls(
            phi=latest.last("phi"),
            rule=latest.last("rule"),  # an earlier one would describe an earlier program
            program=None if words else artifact,
            plan=artifact if words else latest.last("plan"),
            fits=feedback.passed,
            fit=feedback.fit or 0,
            accuracy=score.value,
            verdict="\n".join(notes),
            rows=rows,
            sheet=sheet,
        )

    @property
    def description(self) -> str:
        return self.rule or self.plan or self.program or "This graph states no rule."

    def __str__(self) -> str:
        return f"{self.description}\n\n{self.verdict}"

    def __call__(self, x: Any) -> Any:
        return self.map([x])[0]

    def map(self, inputs: Iterable[Any]) -> list[Any]:
        """Many inputs at once, which is far quicker. Raises ValueError for the first that has no output."""
        inputs = as_json(list(inputs), "An input")
        results = attempts(self._program(), inputs, self.sheet.text)
        for given, attempt in zip(inputs, results, strict=True):
            if attempt.error:
                raise ValueError(f"The program failed on {given!r:.200}: {cause(attempt)}")
        return [attempt.value for attempt in results]

    def apply(self, source: str | Path, out: str | Path) -> Applied:
        """Copy a table of any size to `out`, with each empty output filled in."""
        typed = any(not isinstance(row[name], str) for row in self.rows for name in self.sheet.columns.inputs)
        if typed and not is_typed(Path(source)):
            raise UserError(
                f"{source}: its cells are text, and the program was learned on JSON values. Use JSON Lines."
            )
        source, out = Path(source).expanduser(), Path(out).expanduser()
        return apply(self._program(), self.sheet.columns, source, out, text=self.sheet.text)

    def script(self) -> str:
        """The program as a file that needs nothing but Python."""
        strings = all(isinstance(self.sheet.columns.input_of(row), str) for row in self.rows)
        names = self.sheet.columns.inputs
        form = "text" if strings else f"a JSON object with the keys {', '.join(names)}" if names[1:] else "JSON"
        heading = (
            "Written by a model. Read it before you run it: on its own it is not confined.\n\n"
            f"Import `transform`, or run this file and pipe it one input a line, as {form}.\n\n{self}"
        )
        comments = "".join(f"# {line}".rstrip() + "\n" for line in heading.replace("\0", "").splitlines())
        main = files(__package__).joinpath("main.txt").read_text().format(strings=strings, cells=self.sheet.text)
        return f"{comments}\n{_without_main(self._program())}\n\n\n{main}"

    def _program(self) -> str:
        if self.program is None:
            raise UserError(
                "This run learned no program. Run it again without --words, and with a graph other than raw."
            )
        return self.program


def _without_main(program: str) -> str:
    """The program's own `__main__` block never ran in the sandbox, and would write among the outputs."""
    lines = program.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    with warnings.catch_warnings(action="ignore"):
        for node in reversed(ast.parse(program).body):
            if isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) == "__name__ == '__main__'":
                del lines[node.lineno - 1 : node.end_lineno]
    return "\n".join(lines).rstrip()


def _feedback(outcome: Outcome) -> Feedback:
    return Feedback(**outcome.last("feedback") or {"passed": False})


def _verdict(problem: Problem, sheet: Sheet, feedback: Feedback, words: bool) -> str:
    support = problem.task.support
    if feedback.fit is None:
        return "WARNING: NOTHING WAS CHECKED against your examples."
    if words:
        return feedback.text if feedback.passed else f"WARNING: THE RULE DOES NOT FIT YOUR EXAMPLES.\n{feedback.text}"
    if feedback.passed:
        return f"The program fits all {len(support):,} examples."
    wrong = round((1 - feedback.fit) * len(support))
    notes = [f"WARNING: THE PROGRAM DOES NOT FIT {wrong:,} OF {len(support):,} EXAMPLES. Do not trust its outputs."]
    lines = sheet.examples()
    for miss in feedback.detail["wrong"]:
        example = support[miss["example"]]
        given, expected = identity(example.input), identity(example.output)
        got = "nothing" if miss["got"] is None else identity(miss["got"])
        notes.append(f"  {sheet.unit} {lines[given]}: {given:.80} should give {expected:.80}, and gives {got:.80}")
    return "\n".join([*notes, "If an example is mistaken, correct it and run again."])


def _tallies(sheet: Sheet, rows: list[dict[str, Any]], score: Score) -> Iterable[str]:
    if score.marks:
        yield f"It gets {sum(score.marks):,} of {len(score.marks):,} held-out examples right ({score.value:.0%})."
    asked = len(sheet.blanks())
    empty = [str(line) for line, cells in zip(sheet.rows, rows, strict=True) if cells[sheet.columns.output] is None]
    if asked:
        yield f"It fills in {asked - len(empty):,} of {asked:,} rows."
    if empty:
        more = f" and {len(empty) - 5:,} more" if empty[5:] else ""
        yield f"WARNING: it gives no output for {sheet.unit}{'s' if empty[1:] else ''} {', '.join(empty[:5])}{more}."
