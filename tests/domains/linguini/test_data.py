import hashlib
import os
import runpy
import socket
import threading
import unicodedata
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from hourglass.domains.linguini.data import SHA256, fetch, load
from hourglass.domains.linguini.scoring import bbeh_is_right, is_right
from hourglass.errors import UserError

BBEH = os.environ.get("HOURGLASS_TEST_BBEH")
real = pytest.mark.skipif(not BBEH, reason="set HOURGLASS_TEST_BBEH to a checkout of BBEH")


@pytest.fixture
def server(task_json, monkeypatch):
    monkeypatch.setenv("HOURGLASS_CACHE", str(task_json.parent / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=task_json.parent)) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        http.url = f"http://127.0.0.1:{http.server_port}/task.json"
        yield http
        http.shutdown()


def test_the_data_is_fetched_once(server, task_json):
    content = task_json.read_bytes()
    digest = hashlib.sha256(content).hexdigest()
    fetch(server.url, digest)
    task_json.unlink()
    assert fetch(server.url, digest).read_bytes() == content


def test_a_file_that_is_not_the_pinned_one_is_refused(server, task_json):
    with pytest.raises(UserError, match="not the pinned file"):
        fetch(server.url)
    assert not list((task_json.parent / "cache").iterdir())


def test_offline_the_message_says_what_to_do(server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # held, so that no other test can listen there
        with pytest.raises(UserError, match=r"ConnectionError.*Download http.* pass it with --data"):
            fetch(f"http://127.0.0.1:{deaf.getsockname()[1]}/task.json")


def test_items_are_named_by_index_and_clustered_by_puzzle(task_json):
    problems = load(task_json.parent)
    assert [problem.task.id for problem in problems] == [str(n) for n in range(12)]
    assert problems[0].cluster == problems[1].cluster != problems[2].cluster
    assert [problem.task.id for problem in problems if problem.skipped] == ["9", "10", "11"]


def test_another_file_is_refused_with_the_place(task_json):
    task_json.write_text('{"examples": [{"input": "x"}]}')
    with pytest.raises(UserError, match=r"examples\[0\].target"):
        load(task_json)


@real
def test_the_real_items_split_verbatim():
    path = Path(BBEH, "bbeh/benchmark_tasks/bbeh_linguini/task.json")
    assert hashlib.sha256(path.read_bytes()).hexdigest() == SHA256
    problems = load(Path(BBEH))
    unsplit = [problem for problem in problems if problem.skipped]
    assert (len(problems), len(unsplit), len({problem.cluster for problem in problems})) == (200, 40, 47)
    for task in (problem.task for problem in problems):
        for value in [*task.queries, *(side for pair in task.support for side in (pair.input, pair.output))]:
            assert all(
                cell in task.facts["wording"] for cell in (value.values() if isinstance(value, dict) else [value])
            )
        assert "|" not in task.statement
        assert not any(pair.input in task.queries for pair in task.support)


@real
def test_the_real_targets_pass_and_the_second_scorer_is_bbehs():
    theirs = runpy.run_path(str(Path(BBEH, "bbeh/evaluate.py")))["evaluate_correctness"]
    targets = [problem.answers[0] for problem in load(Path(BBEH))]
    forms = [
        "{}",
        "{}.",
        "[{}]",
        "{}?",
        "({})",
        "**{}**\nWhy",
        "The answer is: {}",
        "The final answer is $\\text{{{}}}$.",
    ]
    for target, other in zip(targets, targets[1:] + targets[:1], strict=True):
        spellings = [unicodedata.normalize(form, target) for form in ("NFC", "NFD")]
        assert all(is_right(spelling, target) for spelling in spellings)
        for answer in (form.format(text) for form in forms for text in [*spellings, other, target.replace("'", "")]):
            assert bbeh_is_right(answer, target) == theirs(answer, target)
