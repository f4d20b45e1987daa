"""Stages, graphs and their compilation to LangGraph. Nothing here knows a domain or a provider."""

from hourglass.errors import InvalidOutput
from hourglass.graph.graph import Graph, Parallel
from hourglass.graph.stage import Context, Stage, stage

__all__ = ["Context", "Graph", "InvalidOutput", "Parallel", "Stage", "stage"]
