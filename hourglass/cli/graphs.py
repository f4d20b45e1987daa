"""`hourglass graphs`."""

from typing import Annotated

from typer import Argument, Option

from hourglass.cli.options import Json
from hourglass.cli.output import show, show_json


def graphs(
    name: Annotated[str | None, Argument(help="A graph to draw: its name, or FILE.py:OBJECT.")] = None,
    domain: Annotated[str | None, Option(help="Show graphs as this domain runs them.")] = None,
    json: Json = False,
) -> None:
    """List the graphs, or draw one with what each stage can see."""
    from hourglass.graph.topologies import GRAPHS
    from hourglass.runs.loading import load_domain, load_graph
    from hourglass.runs.tables import table

    kind = load_domain(domain) if domain else None
    names = [name] if name else [*GRAPHS, *(kind.graphs() if kind else ["agent"])]
    found = {each: load_graph(each, kind or (load_domain("dfa") if each == "agent" else None)) for each in names}
    if json:
        show_json({each: graph.describe() for each, graph in found.items()})
    elif name:
        show(str(found[name]))
    else:
        rows = [
            (
                each,
                *(" → ".join(s.name for n, s in g.flow.stages.items() if g.flow.in_loop(n) == loop) for loop in (0, 1)),
            )
            for each, g in found.items()
        ]
        show(table(["graph", "draft", "revision"], rows, labels=3), "Draw one with `hourglass graphs NAME`.")
