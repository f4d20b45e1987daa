"""From a Graph to a LangGraph `StateGraph`."""

from collections.abc import Awaitable, Callable
from typing import Any

from langgraph.graph import END, StateGraph
from langgraph.runtime import Runtime
from pydantic import create_model

from hourglass.graph.flow import AGAIN, CHECK
from hourglass.graph.graph import Graph
from hourglass.graph.stage import Context, Stage
from hourglass.state import State, Task

OWN_STEPS = 100
"""The steps a round of a hand-written LangGraph, which inherits the recursion limit of the graph around it."""


async def check(state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
    """The domain's check, as a LangGraph node. It writes `feedback` and counts `round`."""
    context: Context = runtime.context
    if not isinstance(state, State):
        state = State.model_construct(**state)
    feedback = await context.check(state)
    wrote = {"feedback": feedback, "round": context.round}
    if feedback.learned:
        wrote["task"] = state.task.model_copy(update={"support": state.task.support + feedback.learned})
    return wrote


class Compiled:
    """A graph ready to walk. It needs no checkpoints: on a second walk, journaled calls return at once."""

    def __init__(self, graph: Graph) -> None:
        flow = graph.flow
        added: dict[str, Any] = {field: (Any, None) for stage in graph.stages for field in stage.writes}
        own = {field: spec for field, spec in added.items() if field not in State.model_fields}
        self.state: type[State] = create_model("State", __base__=State, **own)
        self.nodes = len(flow.order)
        self.computes_answer = any(stage.run and "answer" in stage.writes for stage in graph.stages)

        builder: StateGraph[Any, Any] = StateGraph(self.state)
        for node, stage in flow.stages.items():
            spent = [field for field in stage.reads if field in graph.transient]
            builder.add_node(node, _erasing(stage, spent) if spent else stage)
        checked = bool(flow.writers("artifact"))
        if checked:
            builder.add_node(CHECK, check)
        for node in flow.order:
            before = list(flow.order.predecessors(node))
            if before and before != [CHECK] and (checked or node != CHECK):
                builder.add_edge(before if len(before) > 1 else before[0], CHECK if node == AGAIN else node)

        if revision := list(flow.order.successors(CHECK)):

            async def revise_or_end(state: Any, runtime: Runtime[Any]) -> list[str]:
                done = state.feedback.passed or state.feedback.final or state.round > runtime.context.rounds
                return [END] if done else revision

            builder.add_conditional_edges(CHECK, revise_or_end, [*revision, END])
        self.langgraph = builder.compile(checkpointer=False)

    async def walk(self, task: Task, context: Context) -> State:
        limit = max(self.nodes, OWN_STEPS) * (context.rounds + 1)
        fields = await self.langgraph.ainvoke(self.state.of(task), {"recursion_limit": limit}, context=context)
        return self.state(**fields)


def _erasing(stage: Stage, spent: list[str]) -> Callable[..., Awaitable[dict[str, Any]]]:
    """Erase transient fields for real, so that no later stream or check holds them."""

    async def node(state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        return dict.fromkeys(spent) | await stage(state, runtime)

    return node
