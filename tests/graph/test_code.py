"""Which edits of a user's file make its graph another one."""

import pytest

from hourglass.graph.code import essence
from hourglass.runs.loading import load_graph

FILE = """
import re
from functools import cache
from langgraph.graph import START, StateGraph
from hourglass import Graph, Stage, State, stage

PERSONAS, WEIGHTS, BANNED, WORD = ["owl"], {"owl": 1}, {"eval", "exec"}, re.compile("a+")
LOG, CACHE = [], {}
calls, text = 0, "unrelated"

class Judge:
    def __init__(self, votes):
        self.votes = votes

    def __call__(self, feedback):
        return feedback.text * self.votes

@cache
def shorten(words, most=10):
    return words[:most]

def route(state):
    return "speak"

builder = StateGraph(State)
builder.add_node("speak", Stage("speak", writes="rule", prompt="Speak."))
builder.add_node("tidy", lambda state: {"rule": state.rule.strip()})
builder.add_conditional_edges(START, route)
builder.add_edge("speak", "tidy")
app, judge = builder.compile(), Judge(3)

@stage(writes="artifact")
def mine(task):
    global calls
    calls += 1
    LOG.append(task)
    CACHE[task] = PERSONAS, WEIGHTS, BANNED, WORD, app, judge, shorten
    return "pass"

graph = Graph((mine,))
"""


@pytest.fixture
def load(tmp_path):
    def load(name, text):
        (tmp_path / name).write_text(text)
        return load_graph(str(tmp_path / name)).stages[0]

    return load


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('["owl"]', '["owl", "fox"]'),
        ('"owl": 1', '"owl": 2'),
        ('"exec"', '"open"'),
        ("a+", "b+"),
        ("Judge(3)", "Judge(4)"),
        ("* self.votes", "+ self.votes"),
        ("words[:most]", "words[most:]"),
        ("Speak.", "Shout."),
        ("strip()", "lower()"),
        ('return "speak"', 'return "tidy"'),
        ('("speak", "tidy")', '("tidy", "speak")'),
    ],
)
def test_an_edit_of_what_a_stage_reaches_is_a_change(load, old, new):
    assert essence(load("old.py", FILE)) != essence(load("new.py", FILE.replace(old, new)))


def test_a_global_that_only_shares_its_name_with_an_attribute_is_no_change(load):
    assert essence(load("old.py", FILE)) == essence(load("new.py", "# A note.\n" + FILE.replace("unrelated", "other")))


def test_logs_caches_and_counters_are_no_change(load):
    mine = load("mine.py", FILE)
    before = essence(mine)
    mine.run("a task")
    assert essence(mine) == before
