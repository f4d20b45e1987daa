"""The paper's Figure 2, then its baselines and ablations."""

from dataclasses import replace

from hourglass.graph.graph import Graph
from hourglass.graph.stage import Stage

induce = Stage("induce", reads=("task", "queries"), writes=("scaffold", "phi"))
deduce = Stage("deduce", reads=("task", "phi", "scaffold"), writes=("rule",))
implement = Stage("implement", reads=("task", "queries", "phi", "rule"), writes=("plan", "artifact"))
refine = Stage(
    "refine", reads=("task", "phi", "rule", "artifact", "feedback"), writes=("phi", "rule", "plan", "artifact")
)

hourglass = Graph(draft=(induce, deduce, implement), revise=(refine,), transient={"scaffold"})

# Ablations (Table 6)
code_only = hourglass.edit("refine", without={"phi", "rule", "plan"})
weak_init = hourglass.edit("induce", "deduce", "implement", model="weak")
plain = hourglass.edit(guidance=False)
unstructured = hourglass.edit(template=False)

# The Refiner revises φ and T alone, and a fresh Implementer never sees the old program.
hourglass_strict = replace(hourglass, revise=(replace(refine, writes=("phi", "rule")), implement))

# Baselines: one call does everything that Hourglass spreads over three.
solve = Stage("solve", reads=("task", "queries"), writes=("phi", "rule", "artifact"))
struct_sr = Graph(draft=(solve,), revise=(refine,)).edit(without={"plan"})
self_refine = struct_sr.edit(without={"phi", "rule"})

codebook = Stage("codebook", reads=("task",), writes=("codebook",))
codebook_sr = self_refine.after(codebook)

raw = Graph(draft=(Stage("answer", reads=("task", "queries"), writes=("answer",), guidance=False),))

GRAPHS = {
    "hourglass": hourglass,
    "self-refine": self_refine,
    "struct-sr": struct_sr,
    "code-only": code_only,
    "plain": plain,
    "unstructured": unstructured,
    "weak-init": weak_init,
    "hourglass-strict": hourglass_strict,
    "raw": raw,
    "codebook-sr": codebook_sr,
}
