"""Inspect AI's side of overhead.py: Induction, Deduction and Implementation, then the program, once."""

import json
import re
import sys

from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.model import get_model
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver
from inspect_ai.util import sandbox

HARNESS = "\nimport json, sys\nprint(json.dumps([transform_puzzle(grid) for grid in json.load(sys.stdin)]))"


def field(reply, name):
    return re.search(f"<{name}>.*?</{name}>", reply, re.DOTALL)[0]


@solver
def three_stages():
    async def solve(state, generate):
        async def ask(*parts):
            return (await get_model().generate("\n\n".join([state.input_text, *parts]))).completion

        queries, (induce, deduce, implement) = state.metadata["queries"], state.metadata["briefs"]
        induced = await ask(queries, induce)
        deduced = await ask(deduce, field(induced, "phi"), field(induced, "scaffold"))
        implemented = await ask(queries, implement, field(induced, "phi"), field(deduced, "rule"))
        program = implemented.split("```python")[-1].split("```")[0]
        ran = await sandbox().exec([sys.executable, "-c", program + HARNESS], input=state.metadata["grids"])
        state.output.completion = ran.stdout
        return state

    return solve


@scorer(metrics=[mean()])
def share_of_queries():
    async def score(state, target):
        answers = json.loads(target.text)
        predictions = json.loads(state.output.completion)[-len(answers) :]
        return Score(value=sum(got == answer for got, answer in zip(predictions, answers, strict=True)) / len(answers))

    return score


@task
def arc(dataset):
    return Task(dataset=json_dataset(dataset), solver=three_stages(), scorer=share_of_queries(), sandbox="local")
