"""The report: one HTML file that needs no network.

What came from a user or a model is in the page as compressed JSON, which its script shows as text nodes alone.
"""

import gzip
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from string import Template
from typing import Any

from pydantic_core import to_json

from hourglass.analysis.page.contents import overview, problem, samples
from hourglass.analysis.saving import replacing
from hourglass.analysis.series import RunLike, awaitable, opened, runs_of

STYLES = ("base", "drawings", "samples")
SCRIPTS = ("dom", "charts", "diffs", "automata", "results", "sample", "main")


def report(*runs: RunLike, out: str | Path = "report.html", baseline: str | None = None) -> Path:
    """Write the page for these runs, finished or not, and return its path."""
    out = Path(out).expanduser()
    with opened(runs) as series, replacing(out, runs_of(series)) as path, path.open("wb") as file:
        # The overview comes first, so that it is on screen while the browser still reads the samples.
        file.write(_head(_block("overview", overview(series, baseline))).encode())
        for row, task in enumerate(series[0].clusters):
            file.write(_block(f"task-{row}", problem(series[0], task)).encode())
            for column, each in enumerate(series):
                file.write(_block(f"samples-{row}-{column}", samples(each, task)).encode())
        file.write(b"</body>\n</html>\n")
    return out


areport = awaitable(report)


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
