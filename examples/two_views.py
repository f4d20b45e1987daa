"""Two inductions side by side, merged by a plain function; and a critic on a model of its own.

hourglass run arc --graph examples/two_views.py:graph --model openai:gpt-5.5 --role critic=openai:gpt-5.4-mini
"""

from dataclasses import replace

from hourglass import Graph, Parallel, Stage, stage
from hourglass.graph.topologies import deduce, implement, refine

parts = Stage("parts", reads=("task", "queries"), writes=("parts",), prompt="Name the parts that the data is made of.")
changes = Stage("changes", reads=("task",), writes=("changes",), prompt="List what changes from input to output.")
critic = Stage(
    "critic",
    reads=("task", "rule", "feedback"),
    writes=("objection",),
    model="critic",
    prompt="This rule failed its check. State its one deepest flaw. Do not mend it.",
)


@stage(writes=("phi", "scaffold"))
def merge(parts, changes):
    return {"phi": parts, "scaffold": changes}


graph = Graph(
    draft=(Parallel(parts, changes), merge, deduce, implement),
    revise=(critic, replace(refine, reads=(*refine.reads, "objection"))),
    transient={"parts", "changes", "scaffold", "objection"},
)
