"""On the wire, each request holds exactly the fields that its stage declares."""

import json
import re

import pytest

from hourglass.domains.arc.grids import show
from hourglass.graph.topologies import GRAPHS
from tests.helpers import mirror_task, run_arc
from tests.loopback import Answer

TAGS = ("scaffold", "phi", "rule", "plan", "codebook")

# For each call of a sample that fails twice: the marks that it must hold, as field and the call that wrote it.
# "Q" is the query's input. Feedback quotes the program's error, which is marked too.
DRAFT = ["Q", "phi0 scaffold0", "Q phi0 rule1"]
HOURGLASS = [*DRAFT, "phi0 rule1 artifact2 feedback2", "phi3 rule3 artifact3 feedback3"]
SEEN = {
    "hourglass": HOURGLASS,
    "plain": HOURGLASS,
    "unstructured": HOURGLASS,
    "weak-init": HOURGLASS,
    "code-only": [*DRAFT, "artifact2 feedback2", "artifact3 feedback3"],
    "hourglass-strict": [*HOURGLASS[:4], "Q phi3 rule3", "phi3 rule3 artifact4 feedback4", "Q phi5 rule5"],
    "self-refine": ["Q", "artifact0 feedback0", "artifact1 feedback1"],
    "struct-sr": ["Q", "phi0 rule0 artifact0 feedback0", "phi1 rule1 artifact1 feedback1"],
    "codebook-sr": ["", "Q codebook0", "codebook0 artifact1 feedback1", "codebook0 artifact2 feedback2"],
    "raw": ["Q"],
}


def marked_reply(n):
    tags = "".join(f"MARK_prose{n} <{tag}>MARK_{tag}{n}</{tag}>\n" for tag in TAGS)
    program = f"# MARK_artifact{n}\ndef transform_puzzle(grid):\n    raise ValueError('MARK_' + 'feedback{n}')\n"
    think = f"<think>MARK_think{n} <phi>MARK_think{n}</phi></think>"
    return Answer(f"{think}{tags}<answer>[[[1]]]</answer>\n```python\n{program}```\nMARK_prose{n}", f"MARK_thinking{n}")


def test_every_shipped_graph_is_covered():
    assert SEEN.keys() == GRAPHS.keys()


@pytest.mark.parametrize("wire", ["chat", "responses", "gemini"])
@pytest.mark.parametrize("graph", SEEN)
def test_a_request_holds_exactly_the_declared_fields(server, tmp_path, graph, wire):
    server.reply = lambda prompt: marked_reply(len(server.prompts) - 1)
    model = server.model(wire)
    roles = {"weak": model} if graph == "weak-init" else {}
    run_arc(server, tmp_path, graphs=graph, rounds=2, model=model, roles=roles)

    task = mirror_task(0)
    seen = []
    for prompt, body in zip(server.prompts, server.requests, strict=True):
        marks = set(re.findall(r"MARK_(\w+)", json.dumps(body)))
        seen.append(marks | ({"Q"} if show(task["test"][0]["input"]) in prompt else set()))
        assert show(task["test"][0]["output"]) not in prompt
        assert show(task["train"][1]["output"]) in prompt
        assert len(body.get("messages") or body.get("contents") or body["input"]) == 1
    assert seen == [set(marks.split()) for marks in SEEN[graph]]


def test_ablations_change_only_their_own_part_of_the_prompt(server, tmp_path):
    run_arc(server, tmp_path, graphs=["hourglass", "plain", "unstructured"], concurrency=1)
    full, plain, unstructured = (server.prompts[start : start + 3] for start in (0, 3, 6))
    assert all("Advice:" in prompt for prompt in full + unstructured)
    assert not any("Advice:" in prompt for prompt in plain)
    assert all("Use these headings" in prompt for prompt in full[:2] + plain[:2])
    assert not any("Use these headings" in prompt for prompt in unstructured)
    assert len({prompt.split("# Queries")[0].split("# Your part")[0] for prompt in server.prompts}) == 1


def test_weak_init_drafts_on_the_weak_model_and_refines_on_the_main_one(server, tmp_path):
    server.reply = lambda prompt: marked_reply(0)
    run_arc(server, tmp_path, graphs="weak-init", roles={"weak": "openai:gpt-4o-mini"}, rounds=1)
    assert [body["model"] for body in server.requests] == ["gpt-4o-mini"] * 3 + ["gpt-5.5"]
