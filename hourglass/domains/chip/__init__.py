"""ChipBench: from a specification to a design in Verilog, or to a reference model in Python."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from hourglass.domains.base import Domain
from hourglass.domains.chip.data import fetch_chipbench, load_triples
from hourglass.domains.chip.feedback import Findings, read_vectors, try_design, try_model
from hourglass.domains.chip.harness.trace import Use, reference_trace
from hourglass.domains.chip.harness.triple import Triple, borrowed_modules
from hourglass.domains.chip.harness.verdict import check_reference, judge_design, judge_model
from hourglass.errors import UserError
from hourglass.graph import Graph, InvalidOutput, Stage
from hourglass.graph.replies import fenced
from hourglass.graph.topologies import codebook
from hourglass.sandboxes.verilog import icarus
from hourglass.state import Feedback, Outcome, Problem, Score, State, Task

if TYPE_CHECKING:
    from hourglass.domains.sample import Sample

# No stage reads what this one writes: only the check does.
vectors = Stage("vectors", reads=("task",), writes=("vectors",))

_PROMPTS = Path(__file__).with_name("prompts")


class Chip(Domain):
    """What the two domains share. The reference and the testbench are a problem's answers, so no sample holds them."""

    prompts = _PROMPTS / "shared"
    costly = True
    direct = False

    feedback: Literal["spec", "reference"] = "spec"
    """What the Refiner's feedback comes from."""

    @abstractmethod
    def judge(self, triple: Triple, artifact: str, use: Use) -> Score: ...

    @abstractmethod
    def try_out(self, artifact: str, spec: str, vectors: Any) -> Findings: ...

    def load(self, data: Path | None) -> list[Problem]:
        return [
            Problem(
                task=Task(id=triple.name, statement=triple.spec.strip()),
                answers=triple.model_dump(),
                skipped="its testbench connects ports that its reference lacks" if triple.miswired else None,
            )
            for triple in load_triples(data or fetch_chipbench())
        ]

    def adapt(self, graph: Graph) -> Graph:
        graph = super().adapt(graph)  # `raw` becomes ChipBench's Native baseline
        written = {field for stage in graph.stages for field in stage.writes}
        if "artifact" not in written:
            raise UserError(f"The domain {self.name} scores an 'artifact', and no stage of this graph writes one.")
        if "phi" in written and "codebook" not in written:
            graph = graph.after(codebook)
        if graph.revise and self.feedback == "spec" and "vectors" not in written:
            graph = graph.after(vectors, shared=False)
        return graph

    def caveats(self, methods: Sequence[str]) -> list[str]:
        assisted = "Oracle-assisted: feedback came from the reference design (--feedback reference)."
        return [assisted] if self.feedback == "reference" else []

    def audit(self, problem: Problem) -> None:
        check_reference(Triple(**problem.answers))

    def oracle(self, problem: Problem, question: str) -> Any:
        return self.judge(Triple(**problem.answers), question, "feedback").model_dump()

    def score(self, problem: Problem, outcome: Outcome) -> Score:
        score = self.judge(Triple(**problem.answers), "" if outcome.failure else outcome.last("artifact"), "scoring")
        return score.model_copy(update={"reason": outcome.failure}) if outcome.failure else score

    def read(self, field: str, reply: str, task: Task) -> Any:
        return read_vectors(reply) if field == "vectors" else super().read(field, reply, task)

    async def check(self, state: State, sample: "Sample") -> Feedback:
        if self.feedback == "reference":
            score = Score(**await sample.consult(state.artifact))
            passed = all(score.marks)
            return Feedback(passed=passed, text=sample.prompts.render("oracle.md", passed=passed, **dict(score)))
        vectors = getattr(state, "vectors", None)
        found = await sample.compute(self.try_out, state.artifact, state.task.statement, vectors)
        return Feedback(passed=found.passed, fit=found.fit, text=sample.prompts.render("feedback.md", found=found))


class Verilog(Chip):
    name = "verilog"
    prompts = _PROMPTS / "verilog"
    language = "verilog"

    def preflight(self) -> None:
        icarus()

    def judge(self, triple: Triple, artifact: str, use: Use) -> Score:
        return judge_design(triple, artifact, use, upstream=use == "scoring")

    def try_out(self, artifact: str, spec: str, vectors: Any) -> Findings:
        return try_design(artifact, spec, vectors)

    def read_program(self, reply: str) -> str:
        """The block with `TopModule`, and any submodules that the reply put in blocks of their own."""
        defines = r"\bmodule\s+TopModule\b"
        code = fenced(reply, "verilog", holding=defines)
        if not re.search(defines, code):
            raise InvalidOutput("the design does not define the module TopModule")
        return code + borrowed_modules(code, reply)


class RefModel(Chip):
    name = "refmodel"
    prompts = _PROMPTS / "refmodel"
    entry = ("TopModule",)

    def audit(self, problem: Problem) -> None:
        super().audit(problem)
        reference_trace(Triple(**problem.answers), "python", "scoring")

    def judge(self, triple: Triple, artifact: str, use: Use) -> Score:
        return judge_model(triple, artifact, use)

    def try_out(self, artifact: str, spec: str, vectors: Any) -> Findings:
        return try_model(artifact, spec, vectors)
