"""What a program may expect, and what it is told, in either sandbox."""

import random
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import pytest

from hourglass.sandboxes import Attempt, Limits, run_python, sandbox

pytestmark = pytest.mark.usefixtures("each_sandbox")
BRIEF = Limits(seconds=0.3)


def run(source, inputs=(0,), limits=Limits()):  # noqa: B008
    return run_python(dedent(source).lstrip("\n"), ["solve", "transform"], inputs, limits)


def values(attempts):
    assert [attempt.error for attempt in attempts if attempt.error] == []
    return [attempt.value for attempt in attempts]


def any_json(rng, depth=0):
    kind = rng.randrange(7 if depth < 4 else 5)
    text = "".join(rng.choices('a"\\\n\r\0é😀\u2028', k=rng.randrange(5)))
    if kind < 5:
        return [None, rng.random() < 0.5, rng.randint(-(10**30), 10**30), rng.uniform(-1e9, 1e9), text][kind]
    items = [any_json(rng, depth + 1) for _ in range(rng.randrange(4))]
    return items if kind == 5 else {f"{text}{index}": item for index, item in enumerate(items)}


def test_any_json_comes_back_unchanged():
    inputs = [any_json(random.Random(seed)) for seed in range(500)]
    assert values(run("def solve(x): return x", inputs)) == inputs


def test_no_inputs_give_no_attempts():
    assert run("def solve(x): return x", []) == []


def test_the_first_entry_that_is_defined_is_called_and_the_main_block_is_not():
    main = "if __name__ == '__main__': raise ValueError\n"
    assert values(run(f"def transform(x): return 'second'\n{main}")) == ["second"]
    assert values(run("def transform(x): return 'second'\ndef solve(x): return 'first'")) == ["first"]
    assert run("solve = 3")[0].error == "The program defines no function named solve or transform."


def test_a_program_that_mutates_its_input_spoils_no_other():
    row = [0]
    assert values(run("def solve(g):\n  g[0][0] += 1\n  return g", [[row, row]] * 2)) == [[[1], [0]]] * 2


def test_an_exception_shows_the_programs_own_lines_and_spares_the_other_inputs():
    source = """
        import statistics
        def middle(xs):
            return statistics.median(xs)
        def solve(xs):
            return middle(xs)
    """
    error = """\
        Traceback (most recent call last):
          line 5, in solve
            return middle(xs)
          line 3, in middle
            return statistics.median(xs)
        StatisticsError: no median for empty data"""
    assert run(source, [[1], [], [2]]) == [Attempt(1), Attempt(error=dedent(error)), Attempt(2)]


def test_a_syntax_error_answers_every_input():
    first, second = run("def solve(x):\n    return x +* 2", [1, 2])
    assert first == second
    assert "line 2" in first.error and "return x +* 2" in first.error and "SyntaxError" in first.error


def test_errors_hold_no_path_no_address_and_no_flood():
    assert "/lib/" not in run("from collections import nothing")[0].error
    assert run("def solve(x): return {}[object()]")[0].error.endswith("KeyError: <object object>")
    assert len(run("def solve(x): raise ValueError('x' * 10**6)")[0].error) < 1000
    assert "ValueError" in run("def solve(x): raise ValueError('\\ud800')")[0].error


@pytest.mark.parametrize(
    "result", ["{1}", "b'x'", "float('nan')", "(i for i in [])", "{(1, 2): 3}", "'\\ud800'", "10**5000", "nest(300)"]
)
def test_a_result_that_is_not_json_says_so(result):
    nest = "def nest(n): return [nest(n - 1)] if n else []\n"
    bad, good = run(f"{nest}def solve(x): return (1, (2,)) if x else {result}", [0, 1])
    assert "JSON" in bad.error
    assert good == Attempt([1, [2]])


def test_prints_cannot_pass_for_results(capfd):
    source = """
        import os, sys
        def solve(x):
            print("[99]" * 100_000, flush=True)
            print("[99]", file=sys.stderr)
            os.write(1, b"[99]\\n"), os.write(2, b"[99]\\n")
            return x
    """
    assert values(run(source, [1, 2])) == [1, 2]
    assert capfd.readouterr() == ("", "")


def test_the_standard_library_works():
    source = """
        import bisect, collections.abc, csv, datetime, decimal, difflib, fractions, hashlib, heapq, re, sqlite3
        import unicodedata, xml.etree.ElementTree, zlib
        from dataclasses import dataclass
        @dataclass(frozen=True)
        class Cell:
            row: "int"
        def solve(x):
            return [
                Cell(1).row,
                datetime.datetime.strptime("2 Jan 2020", "%d %b %Y").date().isoformat(),
                str(decimal.Decimal("0.1") * 3),
                hashlib.sha256(b"").hexdigest()[:4],
                sqlite3.connect(":memory:").execute("select 1 + 1").fetchone(),
                unicodedata.name("é".encode("cp1252").decode("cp1252")),
                zlib.decompress(zlib.compress(b"z")).decode(),
            ]
    """
    assert values(run(source)) == [[1, "2020-01-02", "0.3", "e3b0", [2], "LATIN SMALL LETTER E WITH ACUTE", "z"]]


def test_numpy_works_where_the_sandbox_says_it_has_it():
    source = """
        import numpy as np
        from numpy.lib.stride_tricks import sliding_window_view
        def solve(x):
            big = np.ones((300, 300))
            return [np.linalg.inv(np.eye(2) / 2), np.fft.fft([1, 1]).real, np.unique([2, 2]), np.int64(1), np.True_,
                    np.float32(0.5), (big @ big)[0, 0], np.median([1, 2, 3]), np.ma.array([1]).sum()]
    """
    if sandbox().has_numpy:
        assert values(run(source)) == [[[[2, 0], [0, 2]], [2, 0], [2], 1, True, 0.5, 300, 2, 1]]
    else:
        assert "No module named 'numpy'" in run(source)[0].error


def test_chance_and_set_order_repeat():
    source = "import random\ndef solve(x): return [random.random(), list({'a', 'b', 'c', 'd'})]"
    if sandbox().has_numpy:
        source += " + [np.random.rand(), np.random.default_rng().random()]\nimport numpy as np"
    assert values(run(source, [0, 1])) == values(run(source)) * 2


def test_deep_recursion_works():
    source = """
        from functools import cache
        def plain(n): return n and plain(n - 1) + 1
        @cache
        def cached(n): return n and cached(n - 1) + 1
        def solve(n): return plain(n), cached(n // 100)
    """
    assert values(run(source, [90_000])) == [[90_000, 900]]


@pytest.mark.parametrize("step", ["solve(x)", "any(solve(x) for _ in [0])"])
def test_endless_recursion_is_a_short_error(step):
    endless, fine = run(f"def solve(x): return x or {step}", [0, 1])
    assert "RecursionError" in endless.error and len(endless.error) < 500
    assert fine == Attempt(1)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("while True: pass", "time limit of 0.3 s"),
        ("10 ** 10 ** 8", "time limit of 0.3 s"),
        ("stubborn()", "time limit of 0.3 s"),
        ("os._exit(0)", "exited"),
        ("os.abort()", "crashed"),
        ("return 'x' * 20_000", "output limit of 10,000 bytes"),
    ],
)
@pytest.mark.parametrize("before", [1, 300])
def test_a_program_that_dies_keeps_its_results_so_far(fault, words, before):
    source = f"""
        import os
        def stubborn():
            while True:
                try:
                    while True: pass
                except BaseException: pass
        def solve(x):
            if x: return x
            {fault}
    """
    *done, fatal, skipped = run(source, [1] * before + [0, 1], Limits(seconds=0.3, output_bytes=10_000))
    assert values(done) == [1] * before
    assert words in fatal.error
    assert skipped.error == f"Not run, because of an earlier input. {fatal.error}"


def test_a_hang_before_the_first_input_ends_too():
    assert "time limit" in run("while True: pass", limits=BRIEF)[0].error


def test_a_sleeper_is_ended_by_the_clock():
    awake, asleep = run("import time\ndef solve(x): time.sleep(x)", [0, 600], Limits(wall_seconds=1))
    assert awake == Attempt(None) and "still waiting" in asleep.error


def test_waiting_is_not_charged_as_work():
    assert values(run("import time\ndef solve(x): time.sleep(x)", [0.5], BRIEF)) == [None]


def test_each_input_has_its_own_time():
    source = "import time\ndef solve(x):\n  end = time.monotonic() + x\n  while time.monotonic() < end: pass"
    assert values(run(source, [0.15] * 4, BRIEF)) == [None] * 4


@pytest.mark.parametrize("call", ["exit()", "__import__('sys').exit(1)"])
def test_an_orderly_exit_spares_the_other_inputs(call):
    left, stayed = run(f"def solve(x): return x or {call}", [0, 1])
    assert "exited" in left.error and stayed == Attempt(1)


@pytest.mark.parametrize("greed", ["return bytearray(2**30)", "while True: heap.append([0] * 20)"])
def test_memory_is_limited(greed):
    greedy, modest = run(f"def solve(x):\n  if x: return x\n  heap = []\n  {greed}", [0, 1], Limits(memory_mb=32))
    assert "memory limit" in greedy.error and modest == Attempt(1)


def test_a_hundred_thousand_inputs_fit_in_one_call():
    assert values(run("def solve(n): return n + 1", range(100_000))) == list(range(1, 100_001))


def test_programs_side_by_side_share_nothing():
    source = "import math\ndef solve(x):\n  math.mark = getattr(math, 'mark', 0) + x\n  return math.mark"
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: values(run(source, [n]))[0], range(60))) == list(range(60))
