"""A domain of your own: find the function behind lists of numbers. It runs with every graph.

hourglass run examples/sequences.py:domain --model openai:gpt-5.5 --set examples=6
"""

import random
from itertools import accumulate

from hourglass import Domain, Example, Problem, Task

RULES = {
    "reverse": lambda xs: xs[::-1],
    "running-maximum": lambda xs: list(accumulate(xs, max)),
    "gaps": lambda xs: [abs(xs[i] - xs[i - 1]) for i in range(1, len(xs))],
}


class Sequences(Domain):
    name = "sequences"
    examples: int = 4  # a field is an option

    def load(self, data):
        return [self.problem(name, rule) for name, rule in RULES.items()]

    def problem(self, name, rule):
        rng = random.Random(name)
        query, *inputs = (rng.choices(range(20), k=rng.randint(4, 8)) for _ in range(1 + self.examples))
        task = Task(
            id=name,
            statement="Inputs and outputs are lists of integers.",
            support=tuple(Example(input=xs, output=rule(xs)) for xs in inputs),
            queries=(query,),
        )
        return Problem(task=task, answers=[rule(query)])

    def clean(self, output):
        if not isinstance(output, list):
            raise ValueError("it must be a list")
        return output


domain = Sequences()
