"""BBEH-Linguini: Linguistics Olympiad puzzles, solved with rules in words."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hourglass.domains.inferer import InWords
from hourglass.domains.linguini.data import fetch, load
from hourglass.domains.linguini.scoring import LEADS, bbeh_is_right, is_right
from hourglass.graph import Graph, Stage, stage
from hourglass.graph.topologies import raw
from hourglass.state import Outcome, Problem, Score, Task

if TYPE_CHECKING:
    from hourglass.domains.sample import Sample


@stage(writes="puzzle")
def quote(task: Task) -> str:
    return str(task.facts["wording"])


raw_wording = Graph(draft=(quote, Stage("answer", reads=("puzzle",), writes=("answer",), guidance=False)))


class Linguini(InWords):
    name = "linguini"
    prompts = Path(__file__).with_name("prompts")

    def load(self, data: Path | None) -> list[Problem]:
        return load(data or fetch())

    def adapt(self, graph: Graph) -> Graph:
        return raw_wording if graph == raw else graph

    def read(self, field: str, reply: str, task: Task) -> Any:
        if field == "answer" and "</answer>" not in reply.lower() and any(lead in reply for lead in LEADS):
            reply = f"<answer>{reply}</answer>"  # answered in BBEH's manner, which both scorers read
        return super().read(field, reply, task)

    def read_answer(self, text: str, task: Task) -> list[Any]:
        """A lone answer needs no list around it. Its brackets, if it has any, are phonetic."""
        if len(task.queries) == 1 and not re.fullmatch(r'(?s)(```\w*\s*)?\[\s*".*', text):
            return [text]
        return super().read_answer(text, task)

    def same(self, expected: Any, got: Any) -> bool:
        return is_right(str(got), expected)

    async def candidate(self, text: str, sample: "Sample") -> Outcome:
        return Outcome(predictions=(text,))

    def score(self, problem: Problem, outcome: Outcome) -> Score:
        [target] = problem.answers
        if not outcome.predictions:
            return Score(marks=(False,), reason=outcome.failure or "no plan passed the check", metrics={"bbeh": 0})
        answer = str(outcome.predictions[0])
        right = is_right(answer, target)
        reason = "the answer is right" if right else f"the answer is {target!r}, not {answer[:200]!r}"
        return Score(marks=(right,), reason=reason, metrics={"bbeh": bbeh_is_right(answer, target)})
