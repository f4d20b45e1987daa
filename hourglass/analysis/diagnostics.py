"""Why a method scores as it does: its code, its rounds, its overfitting and its bottleneck."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from hourglass.analysis import programs
from hourglass.analysis.findings import Findings, Record, Table, by_title
from hourglass.analysis.series import RunLike, Series, awaitable, notes, opened, runs_of
from hourglass.runs.tables import percent
from hourglass.state import Outcome, Result

CHANGES = ("repaired", "closer", "same", "broken")


def diagnose(*runs: RunLike) -> Findings:
    """The tables are `fit`, `rounds`, `structure` and `bottleneck`. A run on `dfa` has more."""
    with opened(runs) as series:
        return diagnostics(series)


adiagnose = awaitable(diagnose)


def diagnostics(series: Sequence[Series]) -> Findings:
    rounds, means = [], []
    supports = ((task, series[0].run.journal.problem(task).task.support) for task in series[0].tasks)
    outputs = {task: programs.signatures([example.output for example in support]) for task, support in supports}
    for each in series:
        figures, changes = _survey(each, outputs)
        means.append({"method": each.name} | {name: fmean(values) for name, values in figures.items()})
        for round, counts in sorted(changes.items()):
            row = {"method": each.name, "round": round, "samples": sum(counts[change] for change in CHANGES)}
            rounds.append(row | {name: counts[name] for name in (*CHANGES, "repaired_and_right")})
    tables = {"fit": _fit(series), "rounds": _rounds(rounds), "structure": _structure(means)}
    found = Findings(tables | {"bottleneck": _bottleneck(means)}, notes(series))
    return _automata(series) + found if series[0].run.manifest.domain == "dfa" else found


def _automata(series: Sequence[Series]) -> Findings:
    from hourglass.analysis.automata import analyse
    from hourglass.analysis.automata_tables import tables

    names = {(each.run, each.method): each.name for each in series}
    analyses = [
        analysis.model_copy(update={"method": names[run, analysis.method]})
        for run in runs_of(series)
        for analysis in analyse(run)
    ]
    summary = {"automata": [analysis.model_dump() for analysis in analyses]}
    return Findings(by_title(map(Table.printed, tables(analyses))), [], summary)


def _survey(series: Series, outputs: dict[str, set[str]]) -> tuple[dict[str, list[float]], dict[int, Counter[str]]]:
    """One pass over the samples: each figure's values, and what each round did."""
    journal = series.run.journal
    figures, changes = defaultdict(list), defaultdict[int, Counter[str]](Counter)
    for task, results in series.results.items():
        for result in results:
            outcome = journal.outcome(series.method, task, result.sample)
            for name, value in (_code(outcome, outputs[task]) | _state(outcome)).items():
                figures[name].append(value)
            for round, change in _changes(outcome, result):
                changes[round][change] += 1
    return figures, changes


def _code(outcome: Outcome, outputs: set[str]) -> dict[str, float]:
    if not (found := programs.structure(outcome.last("artifact") or "")):
        return {}
    sizes = {"helpers": found.helpers, "longest_function": found.longest_function, "dictionaries": found.dictionaries}
    return sizes | ({"holds_output": programs.holds(found, outputs)} if outputs else {})


def _state(outcome: Outcome) -> dict[str, float]:
    draft = Outcome(steps=tuple(step for step in outcome.steps if step.round == 0))
    first, last = ([each.last(field) or "" for field in ("phi", "rule")] for each in (draft, outcome))
    figures: dict[str, float] = {}
    if any(first):
        figures = {"phi": len(first[0]), "rule": len(first[1]), "final_state": sum(map(len, last))}
        if scaffold := draft.last("scaffold"):
            figures |= {"scaffold": len(scaffold), "copied": programs.copied(scaffold, "\n".join(first))}
    return figures


def _changes(outcome: Outcome, result: Result) -> Iterator[tuple[int, str]]:
    """A sample that passes its check is never revised, so a round can only break what was partly right."""
    checks = [step.wrote["feedback"] for step in outcome.steps if "feedback" in step.wrote]
    for round in range(1, len(checks)):
        before, after = (check["fit"] or 0 for check in checks[round - 1 : round + 1])
        if checks[round]["passed"]:
            yield round, "repaired"
            if result.score == 1:
                yield round, "repaired_and_right"
        else:
            yield round, "closer" if after > before else "broken" if after < before else "same"
    if outcome.failure and checks and not checks[-1]["passed"]:
        yield len(checks), "broken"


def _fit(series: Sequence[Series]) -> Table:
    rows = []
    for each in series:
        kinds = Counter((r.fits, all(r.marks)) for own in each.scored.values() for r in own if r.fits is not None)
        if kinds:
            fits, missed = kinds[True, True] + kinds[True, False], kinds[True, False]
            counts = {"samples": kinds.total(), "fits": fits, "fits_but_misses": missed}
            rows.append({"method": each.name, **counts, "right_without_fitting": kinds[False, True]})

    def show(row: Record) -> dict[str, str]:
        return {
            "method": row["method"],
            "samples": f"{row['samples']:,}",
            "fit the examples": _part(row["fits"], row["samples"]),
            "of those, miss a query": _part(row["fits_but_misses"], row["fits"]),
            "right without fitting": f"{row['right_without_fitting']:,}",
        }

    return Table.of("Fit and generalisation", rows, show, "A sample fits when its last check passes.")


def _rounds(rows: Sequence[Record]) -> Table:
    def show(row: Record) -> dict[str, str]:
        shown = {"method": row["method"], "round": str(row["round"]), "samples": f"{row['samples']:,}"}
        shown |= {change: _part(row[change], row["samples"]) for change in CHANGES}
        return shown | {"repaired and right": f"{row['repaired_and_right']:,}"}

    caption = "Repaired: the check now passes. Broken: fewer examples fit than before, or the replies were invalid."
    return Table.of("What each round of refinement does", rows, show, caption)


def _structure(means: Sequence[Record]) -> Table:
    columns = {
        "helpers": ("helper functions", ".1f"),
        "longest_function": ("longest function, lines", ".1f"),
        "dictionaries": ("dictionary literals", ".1f"),
        "holds_output": ("hold an example's output", ".1%"),
    }
    return _means("Code structure", means, columns, "Means over the final Python programs.")


def _bottleneck(means: Sequence[Record]) -> Table:
    columns = {
        "scaffold": ("scaffold", ",.0f"),
        "phi": ("φ", ",.0f"),
        "rule": ("T", ",.0f"),
        "final_state": ("φ + T at the end", ",.0f"),
        "copied": ("scaffold copied", ".1%"),
    }
    caption = f"Mean characters. Copied: scaffold words found in the first φ or T, {programs.COPIED_RUN} in a row."
    return _means("The bottleneck", means, columns, caption)


def _means(title: str, means: Sequence[Record], columns: dict[str, tuple[str, str]], caption: str) -> Table:
    def show(row: Record) -> dict[str, str]:
        cells = {head: "–" if row[name] is None else format(row[name], form) for name, (head, form) in columns.items()}
        return {"method": row["method"]} | cells

    rows = [{name: row.get(name) for name in ("method", *columns)} for row in means if row.keys() & columns.keys()]
    return Table.of(title, rows, show, caption)


def _part(count: int, whole: int) -> str:
    return f"{count:,} ({percent(count / whole)})" if count else "0"
