"""`--dry-run`: what a run would take, from its real prompts and the paper's token counts or an earlier run's."""

from collections.abc import Iterator, Sequence
from math import prod, sqrt
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from rich.console import RenderableType

from hourglass.actors.worker import Method
from hourglass.errors import UserError
from hourglass.graph.prompts import Prompts
from hourglass.models import ModelSpec
from hourglass.models.prices import cost
from hourglass.models.providers import check_name
from hourglass.runs import tables
from hourglass.runs.journal import Journal
from hourglass.runs.launch import configure
from hourglass.runs.plan import Plan, make_plan
from hourglass.runs.replay import Reuse
from hourglass.runs.settings import Settings
from hourglass.state import Problem, State, Usage, Value

MOST_TASKS_RENDERED = 200
FIELD_TOKENS = 1000
"""Assumed for each field that an earlier stage wrote."""


class Range(NamedTuple):
    low: float
    likely: float
    high: float


# The paper's ARC runs average 14,000 to 17,000 tokens a call on GPT-5.5 and 28,000 to 36,000 on Gemini, of which
# about 8,000 are the prompt, and 0.4 to 1.4 rounds of refinement.
OUTPUT = {"google": Range(10_000, 22_000, 35_000)}
USUAL_OUTPUT = Range(3_000, 8_000, 20_000)
USUAL_ROUNDS = 1.0


class Habits(NamedTuple):
    calls: Range
    """For each sample. The others are tokens for each call."""
    input: Range
    output: Range
    cached_share: float = 0.0


class Forecast(Value):
    """Each figure is `[low, likely, high]`."""

    method: str
    tasks: int
    samples: int
    calls: tuple[int, int, int]
    input_tokens: tuple[int, int, int]
    output_tokens: tuple[int, int, int]
    cost_usd: tuple[float, float, float] | None


class Estimate(Value):
    results: tuple[Forecast, ...]
    notes: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {"status": "dry-run"} | self.model_dump(mode="json")

    def __rich_console__(self, *_: object) -> Iterator[RenderableType]:
        def spread(figures: Sequence[Any] | None, show: Any) -> str:
            return "{1} ({0} to {2})".format(*map(show, figures)) if figures else "unknown"

        rows = [
            [
                row.method,
                row.tasks,
                *(spread(counts, tables.short) for counts in (row.calls, row.input_tokens, row.output_tokens)),
                spread(row.cost_usd, tables.dollars),
            ]
            for row in self.results
        ]
        header = ["method", "tasks", "calls", "tokens in", "tokens out", "cost"]
        yield tables.table(header, rows, "  Dry run: likely (low to high). No call was made.")
        yield from map(tables.plain, self.notes)

    def __repr__(self) -> str:
        return tables.as_text(self)


def estimate(domain: Any, *, like: str | Path | None = None, **options: Any) -> Estimate:
    """Takes the options of `run`, makes no call and needs no key. `like` is an earlier run to learn from."""
    return foresee(configure(domain, **options), like)


def foresee(settings: Settings, like: str | Path | None = None) -> Estimate:
    plan = make_plan(settings)
    for model in plan.kit.models:
        check_name(model)
    earlier = Reuse(settings.reuse, plan.manifest) if settings.reuse else None
    most = round(_runs(settings).low)
    copied = {name: earlier.finished(name, plan.problems, most) if earlier else [] for name in plan.kit.methods}
    is_sure = bool(earlier and earlier.is_alike)
    rows = tuple(_forecast(plan, name, like, len(copied[name]), is_sure=is_sure) for name in plan.kit.methods)
    source = like or "the paper's ARC runs. For a closer estimate, run a few tasks and add --like RUN"
    notes = [f"Reply lengths and rounds are from {source}."]
    stages = [stage for method in plan.kit.methods.values() for stage in method.graph.stages]
    if not like and plan.manifest.domain != "dfa" and any(stage.holds_context for stage in stages):
        notes.append("Calls that a function stage makes itself are not counted.")
    if any(row.cost_usd is None for row in rows):
        notes.append("A price is unknown. Give --price, or cap the run with --token-budget.")
    likely = sum(row.cost_usd[1] for row in rows if row.cost_usd)
    usages = [usage for samples in copied.values() for usage in samples]
    if is_sure:
        likely += sum(usage.cost_usd or 0 for usage in usages)
        notes.append(
            f"Samples copied from {settings.reuse}: {len(usages):,}. They are left out, but count in --budget."
        )
    elif earlier:
        notes.append(f"Prompts, code or rounds differ from {settings.reuse}: only the low figures assume any copying.")
    if likely > settings.budget:
        notes.append(f"At {tables.dollars(likely)} in all, the run would stop at its --budget of ${settings.budget:g}.")
    return Estimate(results=rows, notes=tuple(notes))


def _runs(settings: Settings) -> Range:
    """Samples of a task. Competitions share theirs, and the paper's took about two for each vote."""
    if not (contests := settings.competitions):
        return Range(*[settings.samples] * 3)
    agree, most = max(rules.consensus for rules in contests), max(rules.max_runs for rules in contests)
    return Range(agree, min(most, 2.25 * agree), most)


def _forecast(plan: Plan, name: str, like: str | Path | None, copied: int, *, is_sure: bool) -> Forecast:
    method, samples = plan.kit.methods[name], plan.settings.samples
    stages = [stage for stage in method.graph.stages if not stage.run]
    models = [method.models[stage.model] for stage in stages] or list(method.models.values())
    habits = _from_paper(plan, name, models)
    if like and habits.calls.high:
        habits = _from_run(plan, name, Path(like).expanduser())
    spared = Range(copied, copied, copied) if is_sure else Range(copied, 0, 0)
    drawn = [len(plan.problems) * runs - old for runs, old in zip(_runs(plan.settings), spared, strict=True)]
    calls = [round(prod(pair)) for pair in zip(drawn, habits.calls, strict=True)]
    costs = []
    for count, prompt, output in zip(calls, habits.input, habits.output, strict=True):
        cached = round(prompt * habits.cached_share)
        usage = Usage(input_tokens=round(prompt), cached_tokens=cached, output_tokens=round(output))
        prices = [cost(model, usage, model.tier) for model in models] if count else [0.0]
        costs.append(None if None in prices else count * fmean(price or 0 for price in prices))
    return Forecast(
        method=name,
        tasks=len(plan.problems),
        samples=samples,
        calls=calls,
        input_tokens=[round(prod(pair)) for pair in zip(calls, habits.input, strict=True)],
        output_tokens=[round(prod(pair)) for pair in zip(calls, habits.output, strict=True)],
        cost_usd=None if None in costs else costs,
    )


def _from_paper(plan: Plan, name: str, models: Sequence[ModelSpec]) -> Habits:
    method, problems = plan.kit.methods[name], _spread(list(plan.problems.values()))
    prompt = _prompt_tokens(plan, method, problems)
    output = OUTPUT.get(models[0].provider, USUAL_OUTPUT) if models else USUAL_OUTPUT
    most = min((model.max_tokens or output.high for model in models), default=0)
    calls = _calls(plan, name, problems) if models else Range(0, 0, 0)
    return Habits(calls, Range(0.6 * prompt, prompt, 1.3 * prompt), Range(*(min(most, n) for n in output)))


def _calls(plan: Plan, name: str, problems: Sequence[Problem]) -> Range:
    """For one sample: from no refinement to all that is allowed."""
    from hourglass.domains.inferer import InWords

    domain, graph, allowed = plan.kit.domain, plan.kit.methods[name].graph, plan.settings.rounds
    again = set(filter(graph.flow.in_loop, graph.flow.stages))
    draft, revise = (
        sum(not stage.run for node, stage in graph.flow.stages.items() if (node in again) == side)
        for side in (False, True)
    )
    rounds = Range(0, min(USUAL_ROUNDS, allowed), allowed) if again else Range(0, 0, 0)
    if plan.manifest.domain == "dfa" and (again or plan.manifest.methods[name].graph.startswith("agent")):
        from hourglass.domains.dfa.scoring import baseline_of

        queries = fmean(baseline_of(problem).budget for problem in problems)  # The oracle's budget ends the loop.
        return Range(*(draft + max(revise, 1) * share * queries for share in (0.1, 0.5, 1)))
    infers = isinstance(domain, InWords) and not domain.language and bool(graph.flow.writers("artifact"))
    return Range(*(draft + revise * count + 2 * infers * (count + 1) for count in rounds))


def _from_run(plan: Plan, name: str, folder: Path) -> Habits:
    with Journal(folder) as journal:
        graph, earlier = plan.manifest.methods[name].graph, journal.manifest()
        alike = [name] if name in earlier.methods else [m for m, own in earlier.methods.items() if own.graph == graph]
        used = [result.usage for method in alike for result in journal.results(method) if result.usage.calls]
        if not used or earlier.domain != plan.manifest.domain:
            raise UserError(f"--like {folder}: it has no finished sample of {graph} on {plan.manifest.domain}.")
        theirs = [journal.problem(listing.task) for listing in _spread(journal.listings())]
    method, total = plan.kit.methods[name], sum(used, Usage())
    ours = _spread(list(plan.problems.values()))
    longer = (_prompt_tokens(plan, method, ours) or 1) / (_prompt_tokens(plan, method, theirs) or 1)
    prompt = _interval([usage.input_tokens / usage.calls for usage in used], total.input_tokens / total.calls)
    return Habits(
        _interval([usage.calls for usage in used], total.calls / len(used)),
        Range(*(longer * tokens for tokens in prompt)),
        _interval([usage.output_tokens / usage.calls for usage in used], total.output_tokens / total.calls),
        total.cached_tokens / max(total.input_tokens, 1),
    )


def _interval(values: Sequence[float], mean: float) -> Range:
    """Two standard errors each way. One sample says little, so it gets half its size."""
    error = 2 * stdev(values) / sqrt(len(values)) if len(values) > 1 else mean / 2
    return Range(max(min(*values, mean / 2), mean - error), mean, mean + error)


def _prompt_tokens(plan: Plan, method: Method, problems: Sequence[Problem]) -> float:
    """The mean over tasks and stages of the real prompts."""
    prompts, sizes = Prompts(plan.kit.prompts, plan.kit.domain), []
    for problem in problems:
        given = {field: value for field, value in State.of(problem.task) if field in ("task", "queries")}
        for stage in method.graph.stages:
            if not stage.run:
                request = prompts.request(stage, {field: given.get(field, "") for field in stage.reads})
                sizes.append(request.tokens + FIELD_TOKENS * len(set(stage.reads) - given.keys()))
    return fmean(sizes) if sizes else 2 * FIELD_TOKENS


def _spread(items: list[Any]) -> list[Any]:
    return items[:: -(-len(items) // MOST_TASKS_RENDERED)]
