"""On the 120 ARC evaluation tasks: the tokens of our grid format, and the share of input that a provider can cache.

pip install bpe-openai  # OpenAI's o200k_base tokenizer, with no download
python -m benchmarks.tokens
"""

import json
import random
from os.path import commonprefix

import bpe_openai

from hourglass.domains.arc import Arc, grids
from hourglass.graph.prompts import Prompts
from hourglass.graph.topologies import hourglass
from hourglass.runs.estimate import FIELD_TOKENS
from hourglass.state import State, Task

encode = bpe_openai.get_encoding("o200k_base").encode
SHORTEST_CACHED = {"OpenAI": 1024, "Gemini Pro": 4096}
BLOCK = 128


def formats(tasks: list[Task]) -> None:
    shown = [grid for task in tasks for example in task.support for grid in (example.input, example.output)]
    shown += [query for task in tasks for query in task.queries]
    for name, show in {
        "ours": grids.show,
        "JSON": json.dumps,
        "JSON, no spaces": lambda grid: json.dumps(grid, separators=(",", ":")),
        "digits run together": lambda grid: "\n".join("".join(map(str, row)) for row in grid),
    }.items():
        print(f"{name:20} {sum(len(encode(show(grid))) for grid in shown) / len(tasks):7,.0f} tokens of grids a task")


def caching(tasks: list[Task], samples: int) -> None:
    """Three drafting calls and one refinement a sample. A field that a model would write is random words."""
    domain, rng = Arc(), random.Random(0)
    prompts = Prompts(domain.prompt_files(), domain)
    total, guessed, shared = 0, 0, []
    for task in tasks:
        given = {"task": State.of(task).task, "queries": task.queries}
        earlier: list[list[int]] = []
        for stage in hourglass.stages * samples:
            words = {field: " ".join(rng.choices(["red", "row", "fill"], k=FIELD_TOKENS)) for field in stage.reads}
            request = prompts.request(stage, words | {field: given[field] for field in given.keys() & stage.reads})
            tokens = encode(request.prompt)
            shared.append(max((len(commonprefix([tokens, other])) for other in earlier), default=0))  # noqa: RUF071
            earlier.append(tokens)
            total, guessed = total + len(tokens), guessed + request.tokens
    for provider, shortest in SHORTEST_CACHED.items():
        cached = sum(length // BLOCK * BLOCK for length in shared if length >= shortest)
        print(f"k={samples}, {provider:10} {cached / total:6.1%} of input can be cached")
    print(f"k={samples}, {total / len(shared):,.0f} tokens a prompt; Request.tokens is {guessed / total:.2f} of that")


if __name__ == "__main__":
    evaluation = [problem.task for problem in Arc().load(None)]
    formats(evaluation)
    for k in (1, 5):
        caching(evaluation, k)
