"""What one Python packs, another unpacks after the user's files are gone."""

import operator
import shutil
import subprocess
import sys
from typing import Annotated

import pytest
from langgraph.graph import START, StateGraph

from hourglass.actors.pickling import pack, unpack
from tests.actors.project import write_project

PACK = """
from hourglass.actors.pickling import pack
from hourglass.runs.loading import load_domain, load_graph
graph, domain = load_graph("project/mine.py"), load_domain("project/mine.py")
def typed_at_the_prompt():
    return graph.stages[0].run(None), graph.stages[1].prompt, domain.same(1, 2)
open("packed", "wb").write(pack(typed_at_the_prompt))
assert domain.load(None)
"""
UNPACK = "from hourglass.actors.pickling import unpack; print(unpack(open('packed', 'rb').read())())"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pickling")
    write_project(folder / "project")
    subprocess.run([sys.executable, "-c", PACK], cwd=folder, check=True)
    shutil.rmtree(folder / "project")
    return folder


def test_a_users_code_arrives_with_all_that_it_imports_and_has_read(folder):
    printed = subprocess.check_output([sys.executable, "-c", UNPACK], cwd=folder, text=True)
    assert printed == "('late LOUD 55 apart', 'My own brief.', True)\n"


def test_answers_that_only_load_refers_to_stay_behind(folder):
    assert b"the-hidden-answer" not in (folder / "packed").read_bytes()


def test_a_compiled_langgraph_still_runs():
    builder = StateGraph(Annotated[list, operator.add]).add_node("twice", lambda items: items).add_edge(START, "twice")
    assert unpack(pack(builder.compile())).invoke([1]) == [1, 1]
