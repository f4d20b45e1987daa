"""The docs' examples run, and their links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import typer

from hourglass.cli import app
from tests.helpers import COMMAND, ROOT, run_arc

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# These need a download, a cluster, a server of the user's or minutes of CPU. Their options are still checked.
NEEDS_MORE = re.compile(r"base[-_]url|--ray|--workers|local:|--replies|\bRUN\b|setup|linguini|verilog|refmodel")


def examples(page):
    """In order: ("python", source), or ("sh", one line that calls hourglass)."""
    for language, code in re.findall(r"(?ms)^```(python|sh|console)\n(.*?)^```", page.read_text()):
        if language == "python":
            yield language, code
        else:
            yield from (("sh", line) for line in re.findall(r"(?m)^(?:\$ )?(hourglass .*)", code.replace("\\\n", "")))


@each_page
def test_every_command_has_only_real_options(page):
    commands = typer.main.get_command(app).commands
    for name, *words in (shlex.split(line, comments=True)[1:] for kind, line in examples(page) if kind == "sh"):
        options = {option for parameter in commands[name].params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options


@each_page
def test_the_examples_run(page, server, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(ROOT / "experiments", tmp_path / "experiments")
    shutil.copy(ROOT / "examples/names.csv", tmp_path / "more.csv")
    reply = server.reply("").replace("def transform_puzzle(", "def transform(")
    server.reply = lambda prompt: f"<objection>none</objection>{reply}"
    if "runs/ablation" in page.read_text():
        run_arc(server, tmp_path, tasks=3, graphs=["hourglass", "plain"], out=tmp_path / "runs/ablation")
    env = os.environ | {"OPENAI_BASE_URL": server.openai_url}
    for kind, code in examples(page):
        if NEEDS_MORE.search(code):
            continue
        words = [sys.executable, "-c", code] if kind == "python" else [COMMAND, *shlex.split(code, comments=True)[1:]]
        if words[1] == "run" and "--limit" not in words:
            words += ["--limit", "1"]
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == (3 if "--tier files" in code else 0), f"{code}\n{done.stderr}"


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
