"""Runs on a user's examples, against a scripted provider and the real sandbox."""

import datetime
import json
import re
import subprocess
import sys

import pytest

import hourglass
from hourglass import UserError
from hourglass.domains.pairs.apply import attempts
from hourglass.graph.topologies import GRAPHS
from tests.helpers import command, reply_with
from tests.loopback.formats import Failure

DOUBLE = "def transform(x):\n    return 2 * int(x)\n"
TABLE = "id,input,output\na,007,14\nb,2,4\nc,-3,\nd,5,10\ne,6,12\nf,2,\n"


def numbers(count):
    return "input,output\n" + "".join(f"{n},{2 * n}\n" for n in range(1000, 1000 + count))


def in_turn(*programs):
    """The Implementer and the Refiner write these, one after another."""
    left = iter(programs)
    return lambda prompt: reply_with(next(left) if "fenced python block" in prompt else DOUBLE)


def doubling_inferer(prompt):
    outputs = [str(2 * int(query)) for query in re.findall(r'(?m)^Query \d+: "(.*)"', prompt)]
    return f"{reply_with(DOUBLE)}\n<answer>{json.dumps(outputs)}</answer>"


@pytest.fixture
def provider(server, tmp_path):
    server.reply = doubling_inferer
    return {"model": "openai:gpt-5.5", "base_url": server.openai_url, "out": tmp_path / "run", "progress": False}


@pytest.fixture
def run(provider, tmp_path):
    def run(table=TABLE, name="t.csv", **settings):
        (tmp_path / name).write_text(table)
        return hourglass.run("pairs", data=tmp_path / name, **provider | settings)

    return run


def outputs(learned):
    return [row["output"] for row in learned.rows]


def test_the_table_is_filled_in_even_when_the_file_is_gone(run, tmp_path):
    folder = run().folder
    (tmp_path / "t.csv").unlink()
    learned = hourglass.Run(folder).learned
    assert learned.rows[0] == {"id": "a", "input": "007", "output": "14"}
    assert outputs(learned) == ["14", "4", "-6", "10", "12", "4"]
    assert (learned.phi, learned.rule, learned.program, learned.fits) == ("the phi", "the rule", DOUBLE, True)


@pytest.mark.parametrize("words", [False, True])
def test_every_graph_runs(run, words):
    done = run(
        numbers(8), graphs=list(GRAPHS), roles={"weak": "openai:gpt-5.5"}, options={"holdout": 2, "words": words}
    )
    assert [row.pass_at["1"] for row in done.results] == [1] * len(GRAPHS)


def test_prompts_are_bounded_while_the_check_covers_every_example(run, server):
    server.reply = in_turn("def transform(x):\n    return 0 if x == '5999' else 2 * int(x)\n", DOUBLE)
    learned = run(numbers(5000) + "".join(f"{n},\n" for n in range(500))).learned
    assert max(map(len, server.prompts)) < 8000
    assert "5999" not in server.prompts[0] and 'Input: "5999"\nExpected: "11998"' in server.prompts[-1]
    assert "fits all 5,000" in learned.verdict and "fills in 500 of 500" in learned.verdict


def test_a_rare_pattern_is_among_the_examples_shown(run, server):
    run(numbers(500) + "-7,-14\n")
    assert '"-14"' in server.prompts[0]


def test_held_out_outputs_reach_no_prompt_and_choose_no_sample(run, server, tmp_path):
    assert run(numbers(10), options={"holdout": 0.3}).learned.accuracy == 1
    held_out = re.findall(r'Query \d+: "(\d+)"', server.prompts[0])
    assert len(held_out) == 3
    assert not any(str(2 * int(given)) in prompt for given in held_out for prompt in server.prompts)

    overfitted = f"def transform(x):\n    return 0 if x in {held_out} else 2 * int(x)\n"
    again = tmp_path / "again"
    server.reply = in_turn("def transform(x):\n    return x\n", overfitted, DOUBLE)
    run(numbers(10), options={"holdout": 0.3}, rounds=0, out=again)
    hourglass.resume(again, samples=2, progress=False)
    learned = hourglass.resume(again, samples=3, progress=False).learned
    assert (learned.program, learned.accuracy) == (overfitted, 0)


def test_json_values_keep_their_types_and_true_is_not_one(run, server):
    server.reply = in_turn("def transform(x):\n    return [1]\n", "def transform(x):\n    return [x['a'] > x['b']]\n")
    table = '{"a": 2, "b": 1.5, "y": [true]}\n{"a": 0, "b": 1}'
    learned = run(table, "t.jsonl", options={"input": ["a", "b"], "output": "y"}).learned
    assert learned.rows[1] == {"a": 0, "b": 1, "y": [False]}


def test_an_accent_is_one_character_however_it_was_saved_and_the_table_keeps_its_form(run, server):
    server.reply = lambda prompt: reply_with("def transform(x):\n    return x[0]\n")
    learned = run("input,output\nE\u0301mile,E\u0301\nA\u030ake,\n").learned
    assert learned.fits and learned("O\u0308l") == "\xd6"
    assert learned.rows == [{"input": "E\u0301mile", "output": "E\u0301"}, {"input": "A\u030ake", "output": "\xc5"}]


def test_a_rule_in_words_fills_in_many_rows_in_batches(run, server):
    learned = run(numbers(4) + "".join(f"{n},\n" for n in range(60)), options={"words": True}).learned
    assert outputs(learned)[4:] == [str(2 * n) for n in range(60)]
    assert len(server.prompts) == 3 + 2 + 3
    assert not any("python" in prompt for prompt in server.prompts)
    with pytest.raises(UserError, match="no program"):
        learned("1")


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("input,output\na,1\nb,2\n\na,3\n", {}, r'"a" gives "1" \(line 2\) but "3" \(line 5\)'),
        ("input,output\na,\n", {}, "no examples"),
        (TABLE, {"holdout": 4}, "leaves none"),
        (TABLE, {"holdout": 1, "words": True}, "checked on 4 examples"),
        (TABLE, {"input": "Output"}, "named twice"),
    ],
)
def test_examples_that_cannot_be_learned_from_cost_nothing(run, server, table, options, message):
    with pytest.raises(UserError, match=message):
        run(table, options=options)
    assert not server.prompts


def test_the_command_shows_the_rule_and_a_misfit(server, tmp_path):
    server.reply = lambda prompt: reply_with("def transform(x):\n    return int(x) + 2\n")
    (tmp_path / "t.csv").write_text("N;Twice\n2;4\n3;6\n4;\n")
    model = "--model", "openai:gpt-5.5", "--base-url", server.openai_url, "--rounds", "0"
    done = command(
        "run", "pairs", "--data", "t.csv", "--input", "n", "--output", "twice", *model, "--out", "r", cwd=tmp_path
    )
    assert done.returncode == 0
    assert "the rule" in done.stdout and "DOES NOT FIT 1 OF 2 EXAMPLES" in done.stdout
    assert 'line 3: "3" should give "6", and gives "5"' in done.stdout

    done = command("export", "r", "--format", "csv", "--out", "filled.csv", cwd=tmp_path)
    assert (tmp_path / "filled.csv").read_text() == "n;twice\n2;4\n3;6\n4;6\n"
    assert "DOES NOT FIT" in done.stdout

    done = command("report", "r", cwd=tmp_path)
    assert "DOES NOT FIT" in done.stdout and "95% intervals" not in done.stdout

    (tmp_path / "new.csv").write_text("n\n7\nx\n")
    done = command("apply", "r", "new.csv", "--out", "out.csv", cwd=tmp_path)
    assert (tmp_path / "out.csv").read_text() == "n,twice\n7,9\nx,\n"
    assert "DOES NOT FIT" in done.stderr and "line 3: ValueError" in done.stderr


@pytest.mark.parametrize(
    ("saved", "suffix", "filled"),
    [
        ("é,input,output\n,1,2\n,3,\n", "csv", "é,input,output\n,1,2\n,3,6\n"),
        ("\ufeffinput;output\r\n1;2\r\n3;\r\n", "csv", "\ufeffinput;output\r\n1;2\r\n3;6\r\n"),
        ("\ufeffinput;output\n1;2\n3;\n", "tsv", "\ufeffinput\toutput\n1\t2\n3\t6\n"),
        ("sep=;\ninput;output\n1;2\n3;\n", "csv", "sep=;\ninput;output\n1;2\n3;6\n"),
        ("input\toutput\n1\t2\n3\t\n", "csv", "input,output\n1,2\n3,6\n"),
        ("\ufeffinput;output\n1;2\n", "jsonl", '{"input": "1", "output": "2"}\n'),
    ],
)
def test_the_filled_in_table_is_saved_as_the_users_was(run, tmp_path, saved, suffix, filled):
    done, exported, applied = run(saved), tmp_path / f"exported.{suffix}", tmp_path / f"applied.{suffix}"
    hourglass.export(done, "csv", exported)
    done.learned.apply(tmp_path / "t.csv", applied)
    assert exported.read_bytes() == applied.read_bytes() == filled.encode()


def test_the_user_is_told_of_cells_that_got_an_apostrophe(run, server, tmp_path):
    server.reply = lambda prompt: reply_with("def transform(x):\n    return '+1-' + x\n")
    exported = hourglass.export(run("input,output\n555,+1-555\n556,\n"), "csv", tmp_path / "out.csv")
    assert "leading ' (2 of them)" in exported.summary


def test_apply_keeps_given_outputs_and_other_columns_over_many_batches(run, server, tmp_path):
    learned, path = run().learned, tmp_path / "big.csv"
    path.write_text("note,input,output\n=A1,1,mine\n" + "".join(f"x,{-n},\n" for n in range(45_000)))
    applied = learned.apply(path, path)
    assert (applied.filled, applied.kept, applied.failed, applied.guarded, len(server.prompts)) == (45_000, 1, 0, 1, 3)
    assert path.read_text().splitlines()[1:] == ["'=A1,1,mine", *(f"x,{-n},{-2 * n}" for n in range(45_000))]


def test_apply_gives_the_program_the_types_that_it_was_learned_on(run, server, tmp_path):
    server.reply = lambda prompt: reply_with("def transform(x):\n    return x + x\n")
    (tmp_path / "new.jsonl").write_text('{"input": 4}')
    run("input,output\n1,11\n").learned.apply(tmp_path / "new.jsonl", tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text()) == {"input": 4, "output": "44"}
    typed = run('{"input": 1, "output": 2}', "t.jsonl", out=tmp_path / "typed").learned
    with pytest.raises(UserError, match="learned on JSON values"):
        typed.apply(tmp_path / "t.csv", tmp_path / "out.csv")


def test_a_rule_that_the_program_has_left_behind_is_not_shown(run, server):
    server.reply = in_turn("def transform(x):\n    return x\n", DOUBLE)
    learned = run(graphs="code-only").learned
    assert (learned.rule, learned.program) == (None, DOUBLE)


def test_a_row_that_ends_the_program_costs_only_itself(run, server, tmp_path):
    server.reply = in_turn("import os\ndef transform(x):\n    return os._exit(0) if x == '0' else 2 * int(x)\n")
    learned, path = run().learned, tmp_path / "new.csv"
    path.write_text("input\n1\n0\n3\n")
    assert list(learned.apply(path, tmp_path / "out.csv").errors) == [3]
    assert (tmp_path / "out.csv").read_text() == "input,output\n1,2\n0,\n3,6\n"
    path.write_text("input\n" + "0\n" * 50)
    with pytest.raises(UserError, match="keeps failing"):
        learned.apply(path, tmp_path / "out.csv")


def test_a_program_that_keeps_crashing_is_not_tried_on_the_rest():
    program = "import os\ndef transform(x):\n    return x or os._exit(0)\n"
    results = attempts(program, [0] * 10 + [1] * 12_000, text=False)
    assert len(results) == 12_010 and all(attempt.error for attempt in results)


def test_the_script_stands_alone_and_the_rule_stays_a_comment(run, server, tmp_path):
    server.reply = lambda prompt: reply_with(DOUBLE).replace("the rule", 'a """\rraise SystemExit(1)')
    hourglass.export(run(), "program", tmp_path / "p.py")
    done = subprocess.run([sys.executable, "-IS", tmp_path / "p.py"], input="4\n5\n", capture_output=True, text=True)
    assert done.stdout == "8\n10\n"


@pytest.mark.parametrize(
    ("table", "inputs", "lines"),
    [
        ("a,output\nab,2\n", ["a"], ["e\u0301", "boom", "none", "abc"]),
        ("a,b,output\nab,c,2\n", ["a", "b"], ['{"a": 100, "b": 1}', '{"a": "e\\u0301", "b": ""}']),
    ],
)
def test_the_script_gives_what_apply_gives(run, server, tmp_path, table, inputs, lines):
    program = (
        "def transform(x):\n    print('noise')\n    x = x['a'] if isinstance(x, dict) else x\n    assert x != 'boom'\n"
        "    return None if x == 'none' else len(x)\nif __name__ == '__main__':\n    print(transform('demo'))\n"
    )
    server.reply = lambda prompt: reply_with(program)
    learned = run(table, options={"input": inputs}).learned
    (tmp_path / "p.py").write_text(learned.script())
    done = subprocess.run(
        [sys.executable, "-IS", tmp_path / "p.py"], input="\n".join(lines).encode(), capture_output=True
    )
    (tmp_path / "new.jsonl").write_text("\n".join(line if inputs[1:] else json.dumps({"a": line}) for line in lines))
    learned.apply(tmp_path / "new.jsonl", tmp_path / "out.csv")
    applied = [line.rpartition(",")[2] for line in (tmp_path / "out.csv").read_text().splitlines()[1:]]
    assert done.stdout.decode().splitlines() == applied
    assert done.returncode == ("boom" in lines) == (b"line 2: AssertionError" in done.stderr)


@pytest.mark.parametrize("graph", ["raw", "hourglass"])
def test_a_models_number_is_the_cell_that_spells_it(run, server, graph):
    server.reply = lambda prompt: re.sub(r'"(\d+)"', r"\1", doubling_inferer(prompt))
    assert run(numbers(8), options={"holdout": 2, "words": True}, graphs=graph).learned.accuracy == 1


def test_learn_is_one_call_and_its_result_is_a_function(provider):
    double = hourglass.learn([(1, 2), {"input": 2, "output": 4}, hourglass.Example(input=3, output=6)], **provider)
    assert (double(21), double.map(range(3)), double.rule) == (42, [0, 2, 4], "the rule")
    with pytest.raises(ValueError, match="failed on 'x': ValueError"):
        double("x")


def test_the_result_takes_more_inputs_than_one_run_of_the_sandbox_could_answer(provider, server):
    server.reply = lambda prompt: reply_with("def transform(x):\n    return x + x\n")
    text = "x" * 100_000
    assert hourglass.learn({"a": "aa"}, **provider).map([text] * 200) == [text + text] * 200


def test_the_result_reads_a_python_value_as_the_examples_were_read(provider, server):
    server.reply = lambda prompt: reply_with("def transform(x):\n    return x[:4]\n")
    year = hourglass.learn({datetime.date(1815, 12, 10): "1815"}, **provider)
    assert year(datetime.date(1912, 6, 23)) == "1912"
    with pytest.raises(UserError, match="not made of JSON values"):
        year(object())


async def test_what_was_learned_runs_confined(provider, server, tmp_path):
    server.reply = in_turn("def transform(x):\n    return 2 * x if isinstance(x, int) else open(x).read()\n")
    double = await hourglass.alearn({1: 2}, queries=[5], **provider)
    (tmp_path / "secret").write_text("secret")
    assert outputs(double) == [2, 10]
    with pytest.raises(ValueError, match="Error"):
        double(str(tmp_path / "secret"))


def test_a_stopped_learn_can_be_resumed(provider, server):
    server.reply = lambda prompt: Failure(429, body={"error": {"code": "insufficient_quota", "message": "quota"}})
    with pytest.raises(hourglass.errors.Stopped, match="resume"):
        hourglass.learn({1: 2}, **provider)
    server.reply = doubling_inferer
    assert hourglass.resume(provider["out"], progress=False).learned(4) == 8


@pytest.mark.parametrize(
    ("examples", "settings", "message"),
    [
        (["ab"], {}, "Example 1 is 'ab'"),
        ([(1, object())], {}, "JSON"),
        ([(1, 2), (2, float("nan"))], {}, "Example 2 holds NaN"),
        ([(1, 2), (1, 3)], {}, "example 2"),
        ([(1, 2)], {"model": None}, "needs a model"),
    ],
)
def test_a_refused_learn_leaves_nothing_behind(provider, examples, settings, message):
    with pytest.raises(UserError, match=message):
        hourglass.learn(examples, **provider | settings)
    assert not provider["out"].exists()
