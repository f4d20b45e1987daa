"""A user's folder, with most of the ways in which their code leans on their files."""

FILES = {
    "mine.py": """
from functools import cache
from pathlib import Path

import eager
from hourglass import Domain, Example, Graph, Problem, Stage, Task, stage

HERE = Path(__file__).parent
ANSWERS = {"q": "the-hidden-answer"}

@cache
def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)

@stage(writes="hint")
def hint(task):
    from lazy.words import word
    return f"{word()} {eager.Shout('loud')} {fib(10)} {'shared' if HERE.joinpath('mine.py').exists() else 'apart'}"

class Mine(Domain):
    prompts = HERE / "prompts"
    costly = True

    def load(self, data):
        task = Task(id="only", support=[Example(input="q", output="q")], queries=list(ANSWERS))
        return [Problem(task=task, answers=list(ANSWERS.values()))]

    def same(self, expected, got):
        from lazy.words import word
        return word() == "late"

domain = Mine
graph = Graph(draft=(hint, Stage("implement", reads=("task", "hint"), writes=("artifact",), prompt=HERE / "brief.md")))
""",
    "eager.py": "class Shout(str):\n    def __str__(self):\n        return self.upper()\n",
    "lazy/__init__.py": "",
    "lazy/words.py": "from .parts import LA\nimport ending\n\ndef word():\n    return LA + ending.TE\n",
    "lazy/parts.py": "LA = 'la'\n",
    "ending.py": "TE = 'te'\n",
    "brief.md": "My own brief.",
    "prompts/closing.md": "My own closing.",
}


def write_project(folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder
