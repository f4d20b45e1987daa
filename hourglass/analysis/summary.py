"""Every table of some runs: what `hourglass report` prints, and what its page shows."""

from collections.abc import Sequence
from dataclasses import replace

from rich.table import Table as TerminalTable

from hourglass.analysis.comparison import comparison
from hourglass.analysis.diagnostics import diagnostics
from hourglass.analysis.findings import Findings, Table, by_title
from hourglass.analysis.series import RunLike, Series, opened, runs_of


def summary(*runs: RunLike, baseline: str | None = None) -> Findings:
    with opened(runs) as series:
        return totals(series) + comparison(series, baseline) + diagnostics(series)


def totals(series: Sequence[Series]) -> Findings:
    """The tables with which each run ended."""
    runs = runs_of(series)
    printed = [
        (name, Table.printed(shown))
        for run, name in runs.items()
        for shown in run.__rich_console__()
        if isinstance(shown, TerminalTable)
    ]
    return Findings(by_title(replace(t, title=t.title + f" ({name})" * (len(runs) > 1)) for name, t in printed), [])
