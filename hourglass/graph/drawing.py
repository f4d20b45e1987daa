"""A graph as text, with what each stage can see."""

from collections.abc import Iterator

from hourglass.graph.graph import Graph, Steps
from hourglass.graph.stage import Stage


def draw(graph: Graph) -> str:
    rows = list(_rows(graph, graph.draft, ""))
    if graph.flow.writers("artifact"):
        rows.append(("◆ check", "tries the artifact, and writes feedback"))
    if graph.revise:
        rows += [("╭ while the check fails, for at most --rounds rounds", ""), *_rows(graph, graph.revise, "│ ")]
        rows.append(("╰ check again", ""))
    width = max(len(left) for left, right in rows if right)
    return "\n".join(f"{left:{width}}  {right}".rstrip() for left, right in rows)


def _rows(graph: Graph, steps: Steps, margin: str) -> Iterator[tuple[str, str]]:
    for step in steps:
        if isinstance(step, Stage):
            yield from _stage(graph, step, margin)
            continue
        for index, branch in enumerate(step.branches):
            yield margin + ("├ and" if index else "┌ side by side"), ""
            yield from _rows(graph, branch, margin + "│ ")
        yield margin + "└ wait for all", ""


def _stage(graph: Graph, stage: Stage, margin: str) -> Iterator[tuple[str, str]]:
    traits = ["function" if stage.run else f"{stage.model} model"]
    traits += [f"no {part}" for part in ("guidance", "template") if not getattr(stage, part) and not stage.run]
    sees = [f"{field} (then erased)" if field in graph.transient else field for field in stage.reads]
    yield f"{margin}● {stage.name} ({', '.join(traits)})", f"sees    {', '.join(sees) or 'nothing'}"
    yield f"{margin}↓", f"writes  {', '.join(stage.writes)}"
