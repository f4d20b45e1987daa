"""The report, in a real browser."""

import base64
import gzip
import json
import re
from itertools import cycle

import pytest

import hourglass
from hourglass.state import Outcome, Problem, Score, Task
from tests.analysis.browser import CHROMIUM, chromium
from tests.analysis.journals import new_journal, write_run
from tests.helpers import RIGHT, ROOT, WRONG, command, mirror_task, reply_with, run_arc, write_tasks

HOSTILE = (
    "</script><!--<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">${x} $style &lt;"
)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("no chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a run's report, and fails the test if the page errs or asks for anything else."""
    page, troubles = browser.new_page(), []
    page.set_default_timeout(300_000)  # only so that a broken page cannot hang the suite
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))

    def visit(run, link=""):
        page.goto(hourglass.report(run, out=tmp_path / "report.html").as_uri() + link)
        page.wait_for_selector("[data-showing]")
        return page

    yield visit
    page.close()
    assert not troubles


def choose(page, id):
    page.click(f"[data-id={id}]")
    page.wait_for_selector(f"[data-showing={id}]")


def model(server, tmp_path):
    return {"model": "openai:gpt-5.5", "base_url": server.openai_url, "out": tmp_path / "run", "progress": False}


def test_a_sample_shows_exactly_what_each_stage_saw_and_wrote_and_how_the_rule_changed(visit, server, tmp_path):
    replies = [reply_with(WRONG)] * 3 + [reply_with(RIGHT).replace("the rule", "the mirror rule")]
    server.reply = lambda prompt: replies[len(server.prompts) - 1]
    page = visit(run_arc(server, tmp_path))
    assert page.locator(".node b").all_text_contents() == ["induce", "deduce", "implement", "check", "refine"]
    for stage, prompt, reply in zip(["induce", "deduce", "implement", "refine"], server.prompts, replies, strict=True):
        page.click(f".step:has-text('{stage}')")
        assert (page.text_content(".saw"), page.text_content(".replied")) == (prompt, reply)
    assert page.locator("ins").all_text_contents() == ["mirror "]


def test_wrong_cells_are_crossed(visit, server, tmp_path):
    server.reply = lambda prompt: reply_with(RIGHT.replace("row[::-1]", "[*row[:0:-1], row[1]]"))
    page = visit(run_arc(server, tmp_path, rounds=0))
    prediction = page.locator("figure:has-text('Prediction')")
    assert "3 wrong cells" in prediction.text_content()
    assert re.findall(r"M(\d)\.2 (\d)", prediction.locator(".cross").get_attribute("d")) == [("5", r) for r in "012"]


def test_text_from_models_and_users_stays_text(visit, server, tmp_path):
    server.reply = lambda prompt: reply_with(f"# {HOSTILE}\n{RIGHT}").replace("the rule", HOSTILE)
    (data := tmp_path / "set.json").write_text(json.dumps({HOSTILE: mirror_task(0)}))
    page = visit(run_arc(server, tmp_path, data=data, graphs={HOSTILE: "hourglass", "__proto__": "plain"}))
    page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
    for place in (".stack td", ".board tbody th", ".viewer h3", ".replied", ".legend", "details pre"):
        assert any(HOSTILE in text for text in page.locator(place).all_text_contents())
    assert (page.title(), page.locator("main :is(img, script)").count()) == ("run · Hourglass report", 0)


def test_the_grid_filters_and_answers_to_keys_and_links(visit, tmp_path):
    page = visit(write_run(tmp_path / "run", {"a": ["11", "10", "0f"], "b": ["01", "00", "00"]}), "#s-1-1-0")
    assert "b, sample 0" in page.text_content(".viewer .facts")
    choose(page, "s-1-0-1")
    page.keyboard.press("ArrowDown")
    assert "fits, but wrong" in page.text_content("[data-showing=s-2-0-1] h3")
    for kind, tasks in {"methods disagree": ["t1"], "never solved": ["t2"], "all tasks": ["t0", "t1", "t2"]}.items():
        page.select_option("[aria-label=Tasks]", kind)
        assert page.locator(".board tbody th").all_text_contents() == tasks
    page.fill("[type=search]", "T2")
    page.select_option("[aria-label=Method]", "b")
    assert page.locator(".board .cell").count() == 2
    assert page.locator(".card:has-text('Accuracy against cost') circle").count() == 4
    page.hover(".card:has(.chart) .legend span")
    page.wait_for_selector(".line:not(.faint) + .line.faint", state="attached")


def test_a_run_still_going_is_marked_and_shows_its_calls_so_far(visit, server, tmp_path):
    def reply(prompt):
        if len(server.prompts) == 2:
            hourglass.report(tmp_path / "run", out=tmp_path / "early.html")
        return reply_with(RIGHT)

    server.reply = reply
    page = visit(run_arc(server, tmp_path))
    assert "incomplete" not in page.text_content("h1")
    page.goto((tmp_path / "early.html").as_uri())
    assert "not finished" in page.text_content("[data-showing] h3")
    assert "incomplete" in page.text_content("h1")
    assert page.locator(".step").all_text_contents() == ["induce"]


def test_a_competition_shows_its_scores_its_two_attempts_and_the_ranker(visit, server, tmp_path):
    programs = cycle([RIGHT, WRONG, WRONG.replace("n grid", "n grid[::-1]")])
    server.reply = lambda prompt: reply_with(next(programs)) + "<ranking>2, 1, 3</ranking>"
    options = {"graphs": "self-refine", "rounds": 0, "consensus": 3, "max_runs": 3}
    page = visit(hourglass.compete("arc", data=write_tasks(tmp_path / "tasks"), **options, **model(server, tmp_path)))
    assert "pass@2" in page.text_content(".stack")
    assert "two attempts, pass@2: 100%" in page.text_content(".chart")
    assert (page.locator(".board .cell").count(), page.locator(".board .submitted.right").count()) == (4, 1)
    first, second = page.locator(".figures > div").all_text_contents()
    assert re.fullmatch(r"Attempt 1: sample \d, by the Ranker.*wrong cells", first)
    assert re.fullmatch(r"Attempt 2: sample \d, by the RankerPrediction · 3×6", second)
    assert page.text_content(".saw") == server.prompts[-1]
    page.click(".figures > div:last-child a")
    assert page.text_content(".viewer:has(.graph) .badge") == "right"


def test_a_competition_on_texts_shows_the_attempts_it_has_and_waits_for_the_others(visit, server, tmp_path):
    server.reply = lambda prompt: reply_with("def transform(x):\n    return x[::-1]\n")
    domain, options = f"{ROOT}/examples/sequences.py", {"tasks": "reverse", "rounds": 0, **model(server, tmp_path)}
    page = visit(hourglass.compete(domain, **options | {"budget": 0}))
    assert page.text_content(".viewer .badge") == "not finished"
    page.goto("about:blank")
    page = visit(hourglass.resume(tmp_path / "run", budget=10, progress=False))
    assert page.locator(".texts td").all_text_contents()[:2] == ["✓", "Attempt 1: sample 0, by consensus"]


def test_automata_are_drawn_with_their_queries_and_the_papers_plots(visit, tmp_path):
    options = {"bands": "2-3,4-5", "per_band": 1}
    run = hourglass.run("dfa", graphs=["lstar", "ttt"], options=options, out=tmp_path / "run", progress=False)
    page = visit(run, "#s-1-1-0")
    episode = run.journal.score("ttt", run.journal.listings()[1].task, 0).detail
    assert page.locator(".state").count() == 2 * len(episode["target"]["transitions"])
    assert page.locator(".queries button").count() == len(episode["queries"])
    page.click(".queries button")
    assert page.locator(".state.walked").count() > 0
    assert {"Success", "Non-informative queries"} <= set(page.locator(".card:has(.chart) h3").all_text_contents())
    assert "Queries beyond TTT" in command("report", run.folder).stdout


def test_a_waveform_marks_where_an_output_differs(visit, tmp_path):
    clock = {"name": "clk", "width": 1, "values": ["0", "1", "x"]}
    output = {"name": "q", "width": 4, "values": [*"334"], "expected": [*"-35"], "differs": [False, False, True]}
    detail = {"waveform": {"mismatch": 2, "cycles": [6, 7, 7], "signals": [clock, output]}}
    with new_journal(tmp_path / "run", ["a"], [Problem(task=Task(id="t"))], 1, domain="verilog") as journal:
        journal.add_result("a", "t", 0, Outcome(), Score(marks=(False,), detail=detail))
    page = visit(tmp_path / "run")
    assert page.locator(".wave g text").all_text_contents() == ["clk", "x", "q", "3", "4", "expected", "-", "3", "5"]
    assert page.locator(".differs").count() == 1
    assert "cycle 7" in page.text_content("figcaption")


@pytest.mark.parametrize(
    ("answer", "prediction", "marked"),
    [
        ("She sang.", "She sings.", ["a", "i", "s"]),
        (10**20 + 1, 10**20 + 2, ["1", "2"]),
        (7, "7", ['"', '"']),
        ([1, 12], [1, 13], ["12", "13"]),
    ],
)
def test_a_text_is_marked_where_it_differs_from_the_answer(visit, tmp_path, answer, prediction, marked):
    problem = Problem(task=Task(id="t", queries=("q",)), answers=[answer])
    with new_journal(tmp_path / "run", ["a"], [problem], 1) as journal:
        journal.add_result("a", "t", 0, Outcome(predictions=(prediction,)), Score(marks=(False,)))
    assert visit(tmp_path / "run").locator(".texts :is(del, ins)").all_text_contents() == marked


def test_a_program_that_misses_a_users_examples_is_shown_with_them(visit, server, tmp_path):
    (data := tmp_path / "rows.csv").write_text("input,output\na,a\nb,B\nc,\n")
    server.reply = lambda prompt: reply_with("def transform(x):\n    return x\n")
    page = visit(hourglass.run("pairs", data=data, rounds=3, **model(server, tmp_path)))
    assert "DOES NOT FIT 1 OF 2" in page.text_content(".notes")
    assert page.locator(".texts tbody tr").all_text_contents() == ["cc", "✗bBb", "aa"]
    assert page.locator(".pair .caption").all_text_contents() == [f"{f} · unchanged up to round 3" for f in "φT"]


def test_a_users_other_columns_stay_out_of_the_page(server, tmp_path):
    (data := tmp_path / "rows.csv").write_text("input,output,salary\n" + "".join(f"{c},{c},secret\n" for c in "abcde"))
    server.reply = lambda prompt: reply_with("def transform(x):\n    return x\n")
    run = hourglass.run("pairs", data=data, options={"holdout": 1}, **model(server, tmp_path))
    assert command("report", run.folder, "--out", tmp_path / "page.html").returncode == 0
    blocks = re.findall(r'id="[\w-]+">([\w+/=]+)</script>', (tmp_path / "page.html").read_text())
    held = b"".join(gzip.decompress(base64.b64decode(block)) for block in blocks)
    assert (b"def transform" in held, b"secret" in held) == (True, False)
