import json
import random

import pytest

import hourglass
from hourglass.analysis import programs
from tests.helpers import RIGHT, WRONG, command, mirror_task, reply_with, run_arc

FIRST, SECOND = mirror_task(0)["train"]
GRID = FIRST["output"]


def memorising(*examples):
    table = {str(example["input"]): example["output"] for example in examples}
    return f"def transform_puzzle(grid):\n    return {table}.get(str(grid), grid)\n"


def refining(server, tmp_path, *versions):
    """A run whose sample writes these programs, one a round."""
    replies = iter([versions[0]] * 2 + list(versions))
    server.reply = lambda prompt: reply_with(next(replies, "not a program"))
    return run_arc(server, tmp_path)


def test_each_round_is_told_by_what_it_did_to_the_fit(server, tmp_path):
    run = refining(server, tmp_path, WRONG, memorising(FIRST), WRONG, WRONG, RIGHT)
    rows = hourglass.diagnose(run).rows("rounds")
    changes = [[name for name in ("repaired", "closer", "same", "broken") if row[name]] for row in rows]
    assert changes == [["closer"], ["broken"], ["same"], ["repaired"]]
    assert rows[-1]["repaired_and_right"] == 1


def test_a_round_of_invalid_replies_breaks_the_sample(server, tmp_path):
    [row] = hourglass.diagnose(refining(server, tmp_path, WRONG)).rows("rounds")
    assert (row["round"], row["samples"], row["broken"]) == (1, 1, 1)


def test_a_program_that_memorises_fits_misses_and_is_caught(server, tmp_path):
    run = refining(server, tmp_path, memorising(FIRST, SECOND))
    found = json.loads(command("report", run.folder, "--json").stdout)
    assert (found["fit"][0]["fits"], found["fit"][0]["fits_but_misses"]) == (1, 1)
    assert (found["structure"][0]["holds_output"], found["structure"][0]["dictionaries"]) == (1, 1)
    assert "Code structure" in command("report", run.folder).stdout


def test_the_bottleneck_is_measured_where_there_is_one(server, tmp_path):
    notes = [f"note{n}" for n in range(40)]
    phi = " ".join(notes[5:15]).upper()
    server.reply = lambda prompt: reply_with(RIGHT).replace("the scaffold", " ".join(notes)).replace("the phi", phi)
    [row] = hourglass.diagnose(run_arc(server, tmp_path, graphs=["hourglass", "self-refine"])).rows("bottleneck")
    assert (row["method"], row["copied"], row["phi"], row["rule"]) == ("hourglass", 0.25, len(phi), len("the rule"))


def test_structure_counts_helpers_lines_and_dictionaries():
    program = "A = {1: {}}\ndef help():\n    pass\ndef transform(g):\n    def inner():\n        pass\n    return {1}\n"
    assert programs.structure(program)[:3] == (2, 4, 2)


@pytest.mark.parametrize("text", ["module top; endmodule", '{"start": 0}', "Add the suffix.", "(" * 500, "\0"])
def test_what_is_no_python_program_has_no_structure(text):
    assert programs.structure(text) is None


@pytest.mark.parametrize(
    ("output", "body", "held"),
    [
        (GRID, f"return {GRID}", True),
        (GRID, f"return np.array({tuple(map(tuple, GRID))})", True),
        (GRID, f"return parse({[''.join(map(str, row)) for row in GRID]})", True),
        (GRID, f"'''Gives {GRID}'''  # {GRID}", False),
        (GRID, f"return {GRID[:2]}", False),
        ([[0, 1], [1, 0]], "steps = [(0, 1), (1, 0)]", False),
        ("Lovelace, A.", "return {'Ada Lovelace': 'Lovelace, A.'}[x]", True),
        ("Lovelace, A.", "return f'{last}, {first}.' * 0x" + "f" * 5000, False),
    ],
    ids=range(8),
)
def test_an_output_is_found_however_it_is_spelled_but_not_by_chance(output, body, held):
    assert programs.holds(programs.structure(f"def f(x):\n    {body}\n"), programs.signatures([output])) is held


@pytest.mark.parametrize("seed", range(10))
def test_copied_words_are_those_inside_a_shared_run(seed):
    rng = random.Random(seed)
    source, target = (rng.choices("ab", k=60) for _ in range(2))
    starts = [n for n in range(53) if "".join(source[n : n + 8]) in "".join(target)]
    covered = {start + offset for start in starts for offset in range(8)}
    assert programs.copied(" ".join(source), " ".join(target)) == len(covered) / 60
