"""Building a graph proves its flow."""

import pickle
from dataclasses import replace

import pytest

from hourglass import Graph, Parallel, Stage, UserError, stage
from hourglass.graph.compiler import Compiled
from hourglass.graph.topologies import GRAPHS, deduce, hourglass, implement, induce, refine, solve


def writer(name, writes, reads=()):
    return Stage(name, reads=reads, writes=writes, prompt="Do it.")


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Graph(draft=(deduce, implement)), "'deduce' reads 'phi' before"),
        (lambda: Graph(draft=(writer("a", "artifact", "feedback"),)), "'a' reads 'feedback' before"),
        (lambda: Graph(draft=(writer("a", "artifact", "answers"),)), "'a' reads 'answers' before"),
        (
            lambda: hourglass.edit("implement", reads=("task", "scaffold")),
            "'implement' reads the transient .*'scaffold'",
        ),
        (lambda: hourglass.edit("refine", reads=("task", "scaffold")), "'refine' reads the transient .*'scaffold'"),
        (
            lambda: Graph((writer("a", ("x", "artifact")),), (writer("b", "artifact", "x"),), {"x"}),
            "'b' reads the transient field 'x' in every round",
        ),
        (lambda: Graph((Parallel(writer("a", "x"), writer("b", "x")), solve)), "'a' writes 'x' while 'b'"),
        (lambda: Graph((Parallel(induce, deduce), implement)), "'deduce' reads 'phi' before"),
        (lambda: Graph((solve,), transient={"scafold"}), "'scafold' is written by no stage"),
        (lambda: Graph((induce, deduce)), "predicts nothing"),
        (lambda: Graph((solve,), (replace(refine, writes=("rule",)),)), "must write 'artifact'"),
        (lambda: Graph((solve, solve)), "'solve' needs another name"),
        (lambda: Graph((writer("check", "artifact"),)), "'check' needs another name"),
        (lambda: Graph((writer("a", ("task", "artifact")),)), "'a' writes 'task'"),
        (lambda: Graph((solve, len)), "made of Stage and Parallel"),
        (lambda: writer("a", "model_copy"), "cannot write 'model_copy'"),
        (lambda: writer("a", "think"), "cannot write 'think'"),
        (lambda: Graph((solve, writer("a", "answer", "artifact"))), "'a' writes 'answer', which would be ignored"),
        (lambda: hourglass.edit("refine", model="openai:gpt-5.5"), "'refine': `model` is a role"),
        (lambda: hourglass.edit("refine", prompt=("One.", "Two.")), "'refine': `prompt` is one string"),
        (lambda: Stage("a", reads="rule", writes="plan", run=lambda phi: phi), "'a': `run` must take the fields"),
        (lambda: hourglass.edit("refin", guidance=False), "Did you mean 'refine'"),
        (lambda: hourglass.edit(without={"rules"}), "Did you mean 'rule'"),
        (lambda: hourglass.edit(guide=False), "Did you mean 'guidance'"),
    ],
)
def test_an_unsound_graph_is_refused_by_stage_and_field(build, words):
    with pytest.raises(UserError, match=words):
        build()


def test_a_transient_field_may_be_written_anew_for_another_reader():
    graph = Graph((induce, deduce, implement), (induce, deduce, implement), transient={"scaffold"})
    assert len(graph.stages) == 6


def test_an_edit_leaves_the_original_as_it_was():
    edited = hourglass.edit("refine", without={"phi"}, model="other")
    assert "phi" not in edited.stages[-1].reads + edited.stages[-1].writes
    assert edited.roles == {"main", "other"}
    assert hourglass.stages[-1] == refine


def test_a_function_stage_reads_its_parameters():
    @stage(writes="artifact")
    def copy(rule, context):
        return rule

    assert (copy.name, copy.reads, copy.writes) == ("copy", ("rule",), ("artifact",))


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_pickles_and_compiles_to_a_langgraph_with_a_node_for_each_stage(name):
    graph = pickle.loads(pickle.dumps(GRAPHS[name]))
    assert graph == GRAPHS[name]
    assert set(graph.flow.stages) <= set(Compiled(graph).langgraph.get_graph().nodes)


def test_an_edit_that_leaves_no_writer_of_a_transient_field_drops_it():
    assert not GRAPHS["hourglass"].edit("induce", "deduce", without="scaffold").transient


def test_a_branch_cannot_be_empty():
    with pytest.raises(UserError, match="each branch a stage"):
        Parallel(GRAPHS["hourglass"].draft, ())


def test_a_files_name_is_not_sent_as_the_brief():
    with pytest.raises(UserError, match=r"use Path\('briefs/mine.md'\)"):
        GRAPHS["hourglass"].edit("deduce", prompt="briefs/mine.md")
