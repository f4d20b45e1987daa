"""The automata analyses in the terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean

from rich.table import Table

from hourglass.analysis.automata import Analysis, Figures
from hourglass.runs.tables import dollars, percent, table

STEP_GROUPS = 6


def tables(analyses: Sequence[Analysis]) -> Iterator[Table]:
    """Those on failures and on cost appear only if there are any."""
    if not analyses:
        return
    bands = list(dict.fromkeys(band for analysis in analyses for band in analysis.bands))

    def by_band(title: str, cell: Callable[[Figures], str]) -> Table:
        rows = ([a.method, *(cell(a.bands[band]) if band in a.bands else "–" for band in bands)] for a in analyses)
        return _titled(title, ["method", *bands], rows)

    yield by_band("Queries beyond TTT, on successes", _beyond_ttt)
    if any(analysis.overall.success < 1 for analysis in analyses):
        yield by_band("Failures: planning / reasoning", lambda f: f"{f.planning_failures} / {f.reasoning_failures}")
        yield by_band("Best hypothesis's similarity", lambda f: percent(f.best_similarity))
    if any(analysis.overall.usage.calls for analysis in analyses):
        yield by_band("Tokens and cost of a sample", _spending)
    yield _by_step(analyses)

    shares = (0.25, 0.5, 0.75, 1.0)
    rows = ([a.method, *(percent(dict(a.success_by_budget)[share]) for share in shares)] for a in analyses)
    yield _titled("Success within a share of the budget", ["method", *(f"{share:.0%}" for share in shares)], rows)

    header = ["method", "same as L* or TTT", "more hypotheses than states", "not growing"]
    checks = ("same_as_classical", "more_hypotheses_than_states", "not_growing")
    rows = ([a.method, *(percent(getattr(a.overall, check)) for check in checks)] for a in analyses)
    yield _titled("Imitation: shares of samples", header, rows)


def _titled(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    made = table(header, rows, f"  {title}")
    made.min_width = len(title) + 4
    return made


def _beyond_ttt(figures: Figures) -> str:
    return "–" if figures.beyond_ttt is None else f"{figures.beyond_ttt:+.1f} ({figures.relative_to_ttt:.2f}×)"


def _spending(figures: Figures) -> str:
    usage, samples = figures.usage, figures.samples
    cost = None if usage.cost_usd is None else usage.cost_usd / samples
    return f"{(usage.input_tokens + usage.output_tokens) / samples:,.0f}  {dollars(cost)}"


def _by_step(analyses: Sequence[Analysis]) -> Table:
    longest = max(len(analysis.non_informative_by_step) for analysis in analyses)
    width = 10 * (longest // (10 * STEP_GROUPS) + 1)
    starts = range(0, longest, width)

    def cell(analysis: Analysis, start: int) -> str:
        shares = analysis.non_informative_by_step[start : start + width]
        return percent(fmean(shares) if shares else None)

    rows = ([a.method, percent(a.overall.non_informative), *(cell(a, start) for start in starts)] for a in analyses)
    header = ["method", "all", *(f"{start + 1}-{start + width}" for start in starts)]
    return _titled("Non-informative queries, by step", header, rows)
