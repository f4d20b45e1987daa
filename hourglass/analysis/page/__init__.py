"""The report: one HTML file that needs no network.

What came from a user or a model is in the page as compressed JSON, which its script shows as text nodes alone.
"""

import gzip
from base64 import b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from string import Template
from typing import Any

from pydantic_core import to_json

from hourglass.analysis.page.contents import overview, problem, samples
from hourglass.analysis.saving import destination
from hourglass.analysis.series import RunLike, Series, awaitable, opened, runs_of
from hourglass.files import replacing

STYLES = ("base", "drawings", "samples")
SCRIPTS = ("dom", "charts", "diffs", "automata", "results", "sample", "submission", "main")


def report(*runs: RunLike, out: str | Path = "report.html", baseline: str | None = None) -> Path:
    """Write the page for these runs, finished or not, and return its path."""
    with opened(runs) as series:
        out = destination(out, runs_of(series))
        with replacing(out) as path, path.open("wb") as file:
            file.writelines(part.encode() for part in _parts(series, baseline))
    return out


areport = awaitable(report)


def _parts(series: Sequence[Series], baseline: str | None) -> Iterator[str]:
    """The overview comes first, so that it is on screen while the browser still reads the samples."""
    yield _head(_block("overview", overview(series, baseline)))
    for row, task in enumerate(series[0].tasks):
        yield _block(f"task-{row}", problem(series[0], task))
        for column, each in enumerate(series):
            yield _block(f"samples-{row}-{column}", samples(each, task))
    yield "</body>\n</html>\n"


def _head(first_block: str) -> str:
    def read(name: str) -> str:
        return Path(__file__).with_name(name).read_text(encoding="utf-8")

    script = "\n".join(read(f"{name}.js") for name in SCRIPTS)
    allowed = b64encode(sha256(script.encode()).digest()).decode()
    return Template(read("head.html")).substitute(
        style="".join(read(f"{name}.css") for name in STYLES), script=script, script_hash=allowed, overview=first_block
    )


def _block(name: str, value: Any) -> str:
    packed = gzip.compress(to_json(value, inf_nan_mode="null"), compresslevel=4, mtime=0)
    return f'<script type="text/plain" id="{name}">{b64encode(packed).decode()}</script>\n'
