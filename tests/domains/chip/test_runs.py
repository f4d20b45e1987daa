import json

import pytest

import hourglass
from hourglass.domains.chip import RefModel, Verilog
from hourglass.domains.chip.feedback import read_vectors, try_design, try_model
from hourglass.errors import UserError
from hourglass.graph.topologies import GRAPHS
from tests.domains.chip.problems import ADDER, BORROWER, COUNTER, COUNTER_MODEL, variant, write
from tests.helpers import command, reply_with

CYCLES = [
    {"inputs": {"rst_n": 0, "up": 1}},
    {"outputs": {"count": 0}},
    {"inputs": {"rst_n": "1'b1"}, "outputs": {"count": "0x1"}},
    {"outputs": {"count": "4'd2", "invented": 1}},
]
VECTORS = f"<vectors>\n```json\n{json.dumps({'clocks': ['clk'], 'cycles': CYCLES})}\n```\n</vectors>\n"
RIGHT = {"verilog": variant(COUNTER), "refmodel": COUNTER_MODEL}
WRONG = {"verilog": variant(COUNTER, "+ 1", "+ 2"), "refmodel": COUNTER_MODEL.replace('+ inputs["up"]', "+ 2")}
both = pytest.mark.parametrize("domain", ["verilog", "refmodel"])


def reply(domain, artifact):
    return VECTORS + reply_with(artifact).replace("```python", "```verilog" if domain == "verilog" else "```python")


def run(domain, server, folder, triples=(COUNTER,), **options):
    model = {"model": "openai:gpt-5.5", "base_url": server.openai_url}
    data = write(folder / "data", *triples)
    return hourglass.run(domain, data=data, out=folder / "run", progress=False, **model, **options)


def rows(finished):
    return {row["method"]: row for row in finished.to_json()["results"]}


def wrong_until_told(domain):
    """The word passes through the rule, since a strict Implementer sees no feedback."""

    def answer(prompt):
        told = "\n<feedback>" in prompt or "\nmended\n" in prompt
        return reply(domain, RIGHT[domain]).replace("the rule", "mended") if told else reply(domain, WRONG[domain])

    return answer


@both
def test_every_graph_runs_and_no_prompt_holds_the_reference_or_the_testbench(domain, server, tmp_path):
    server.reply = wrong_until_told(domain)
    results = rows(run(domain, server, tmp_path, graphs=list(GRAPHS), roles={"weak": "openai:gpt-5.5"}))
    assert {name: row["pass_at"]["1"] for name, row in results.items()} == {name: name != "raw" for name in GRAPHS}
    assert [results[name]["calls"] for name in ("raw", "self-refine", "codebook-sr", "hourglass")] == [1, 3, 4, 6]
    wire = json.dumps(server.requests)
    assert not [word for word in ("refmarker", "benchmarker", "RefModule", "good1", "differs at") if word in wire]


def test_prompts_do_not_depend_on_the_reference(server, tmp_path):
    server.reply = wrong_until_told("verilog")
    run("verilog", server, tmp_path / "one")
    first, server.prompts = server.prompts, []
    other = COUNTER.model_copy(update={"reference": COUNTER.reference.replace("+ 1", "+ 2")})
    assert rows(run("verilog", server, tmp_path / "two", [other]))["hourglass"]["pass_at"]["1"] == 0
    assert server.prompts == first


def test_each_sample_has_its_own_codebook_and_the_vectors_see_only_the_spec(server, tmp_path):
    numbers = iter(range(100))
    server.reply = lambda prompt: reply("verilog", RIGHT["verilog"]).replace("the codebook", f"book {next(numbers)}")
    run("verilog", server, tmp_path, graphs=["codebook-sr"], samples=3)
    books = [prompt.split("<codebook>\nbook ")[1][:2] for prompt in server.prompts if "<codebook>\nbook" in prompt]
    assert len(set(books)) == len(books) == 3
    assert sum("Write example vectors" in prompt and "codebook" not in prompt for prompt in server.prompts) == 3


@both
def test_feedback_from_the_reference_is_marked(domain, server, tmp_path):
    server.reply = wrong_until_told(domain)
    finished = run(domain, server, tmp_path, options={"feedback": "reference"})
    assert (rows(finished)["hourglass"]["pass_at"]["1"], len(server.prompts)) == (1, 5)
    assert "count, expected:" in server.prompts[-1]
    assert "Oracle-assisted" in json.dumps(finished.to_json())


@pytest.mark.isolated
def test_designs_are_simulated_on_ray_workers(server, tmp_path):
    server.reply = wrong_until_told("verilog")
    row = rows(run("verilog", server, tmp_path, workers=2, samples=2))["hourglass"]
    assert (row["pass_at"]["1"], row["calls"], row["errors"]) == (1, 12, 0)


def test_unreadable_vectors_cost_no_sample(server, tmp_path):
    server.reply = lambda prompt: reply("verilog", RIGHT["verilog"]).replace('"cycles"', "cycles")
    row = rows(run("verilog", server, tmp_path))["hourglass"]
    assert (row["pass_at"]["1"], row["calls"]) == (1, 5)


@both
def test_a_reply_with_no_code_scores_zero(domain, server, tmp_path):
    server.reply = lambda prompt: "I cannot."
    row = rows(run(domain, server, tmp_path, graphs=["raw"]))["raw"]
    assert (row["pass_at"]["1"], row["errors"]) == (0, 0)


@both
def test_a_broken_reference_stops_a_run_before_any_call(domain, server, tmp_path):
    broken = ADDER.model_copy(update={"reference": ADDER.reference.replace("a + b", "a +")})
    with pytest.raises(UserError, match=r"adder_ref\.sv:3"):
        run(domain, server, tmp_path, [COUNTER, broken])
    assert not server.prompts


def test_a_miswired_problem_is_left_out_of_runs_and_can_still_be_checked(tmp_path):
    miswired = ADDER.model_copy(update={"testbench": ADDER.testbench.replace(".sum(", ".total(")})
    assert [bool(problem.skipped) for problem in Verilog().load(write(tmp_path, miswired, COUNTER))] == [True, False]
    assert hourglass.check("verilog", [{"task": "adder", "artifact": variant(ADDER)}], data=tmp_path)[0].passed


@both
def test_the_command_checks_candidates(domain, tmp_path):
    lines = [json.dumps({"task": "counter", "artifact": kind[domain]}) for kind in (RIGHT, WRONG)]
    (tmp_path / "c.jsonl").write_text("\n".join(lines))
    done = command("check", domain, "--candidates", tmp_path / "c.jsonl", "--data", write(tmp_path, COUNTER), "--json")
    right, wrong = map(json.loads, done.stdout.splitlines())
    assert (right["passed"], wrong["passed"]) == (True, False)
    assert "`count` differs at cycle" in wrong["reason"]


@pytest.mark.parametrize("kind", [Verilog(), RefModel()], ids=lambda kind: kind.name)
def test_the_default_check_tries_the_vectors(kind):
    right, wrong = (kind.try_out(code[kind.name], COUNTER.spec, read_vectors(VECTORS)) for code in (RIGHT, WRONG))
    assert (right.passed, right.fit) == (True, 1)
    assert wrong.disagreements[0] == "Cycle 3: `count` should be 1, and is 2."


def test_the_default_check_finds_what_the_spec_alone_shows():
    vectors = read_vectors(VECTORS)
    assert "syntax error" in try_design("module TopModule(", COUNTER.spec, vectors).faults[0]
    assert try_design(variant(ADDER), COUNTER.spec, vectors).faults[0] == "TopModule has no port `clk`."
    assert try_design(variant(COUNTER, "count <= 0", ""), COUNTER.spec, vectors).unknown == {"count": 3}
    assert "never returns" in try_model(COUNTER_MODEL.replace('"count"', '"n"'), COUNTER.spec, vectors).faults[0]
    assert "Cycle 3" in try_model(WRONG["refmodel"], "A spec with no list of ports.", vectors).disagreements[0]


def test_a_submodule_in_a_block_of_its_own_joins_the_design():
    top, helper = variant(BORROWER).split("module invert")
    text = f"```verilog\nmodule invert{helper}```\n```systemverilog\n{top}```\n```verilog\nmodule tb;\nendmodule\n```"
    design = Verilog().read_program(text)
    assert "module tb" not in design
    assert try_design(design, BORROWER.spec, None).passed
