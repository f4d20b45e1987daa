"""Stages as nodes of a hand-written LangGraph, which starts afresh when a program fits no example at all.

hourglass run arc --graph examples/handwritten.py:graph --model openai:gpt-5.5
"""

from langgraph.graph import END, START, StateGraph

from hourglass import Graph, State, stage
from hourglass.graph.compiler import check
from hourglass.graph.topologies import deduce, implement, induce, refine


def next_step(state, runtime):
    if state.feedback.passed or state.round > runtime.context.rounds:
        return END
    return "refine" if state.feedback.fit else "induce"


builder = StateGraph(State)
builder.add_sequence([("induce", induce), ("deduce", deduce), ("implement", implement), ("check", check)])
builder.add_node("refine", refine)
builder.add_edge(START, "induce")
builder.add_edge("refine", "check")
builder.add_conditional_edges("check", next_step, ["induce", "refine", END])


# Inside a function stage, its calls are journaled, budgeted and scored like any other graph's.
@stage(writes="artifact")
async def restarts(task, queries, context):
    state = await builder.compile().ainvoke(State(task=task, queries=queries), context=context)
    return state["artifact"]


graph = Graph(draft=(restarts,))
