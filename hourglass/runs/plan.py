"""From settings to all that a run needs. Every mistake that can be found without a call is found here."""

import inspect
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from hourglass.actors.worker import Kit, Method
from hourglass.domains.base import Domain
from hourglass.domains.contract import check_prompt_names
from hourglass.errors import UserError, blame, blaming, unknown
from hourglass.graph import Graph
from hourglass.graph.code import essence
from hourglass.graph.prompts import Prompts
from hourglass.models import ModelSpec
from hourglass.runs.journal import Manifest, MethodRecord, digest
from hourglass.runs.loading import absolute, by_name, load_domain, load_graph
from hourglass.runs.settings import DECISIVE, Settings, listed, models_of
from hourglass.state import Problem, State

REPLAYED = "Replayed: the replies come from a recording, so these scores measure no model."


@dataclass(frozen=True)
class Plan:
    settings: Settings
    kit: Kit
    problems: Mapping[str, Problem]
    manifest: Manifest


@blaming()
def make_plan(settings: Settings) -> Plan:
    domain = load_domain(settings.domain, settings.options)
    if "seed" in type(domain).model_fields and settings.seed:
        domain = domain.model_copy(update={"seed": settings.seed})
    loaded = load_problems(domain, settings.data)
    problems = select(loaded, settings.tasks, settings.limit)
    given = by_name(settings.graphs or list(domain.default_graphs(has_model=bool(settings.model))))
    given |= {name: name for name in domain.companions(list(given)) if name not in given}
    graphs = {name: load_graph(graph, domain) for name, graph in given.items()}
    methods = _methods(graphs, settings, domain)
    kit = Kit(domain, domain.prompt_files(), {name: method for name, (_, method) in methods.items()})
    _check_competitions(settings, kit, problems)
    _rehearse(kit, next(iter(problems.values())))

    records = {
        name: MethodRecord(graph=graph, topology=method.graph.describe(), models=dict(method.models))
        for name, (graph, method) in methods.items()
    }
    fingerprints = {
        "data": digest([_digest_of(problem) for problem in problems.values()]),
        "domain": digest([domain, essence(type(domain))]),
        **{f"prompt {name}": digest(text) for name, text in kit.prompts.items()},
        **{f"graph {name}": digest([graph.describe(), essence(*graph.stages)]) for name, graph in graphs.items()},
        **{
            f"model {role} of {name}": digest(model.model_dump(include={"name", *DECISIVE}))
            for name, method in kit.methods.items()
            for role, model in method.models.items()
        },
    }
    replayed = any(model.provider == "replay" for model in kit.models)
    manifest = Manifest(
        settings=_storable(replace(settings, graphs=given)),
        domain=domain.name,
        options=domain.model_dump(mode="json"),
        language=domain.language,
        methods=records,
        fingerprints=fingerprints,
        caveats=(*domain.caveats(list(graphs)), *_left_out({} if settings.tasks else loaded), *[REPLAYED] * replayed),
    )
    return Plan(settings, kit, problems, manifest)


def _digest_of(problem: Problem) -> str:
    try:
        return digest(problem)
    except PydanticSerializationError as error:
        raise UserError(f"The data of task {problem.task.id}: every value must be JSON. {error}.") from None


def load_problems(domain: Domain, data: str | Path | None) -> dict[str, Problem]:
    try:
        problems = list(domain.load(None if data is None else Path(data).expanduser()))
    except UserError:
        raise
    except Exception as error:
        raise blame(error, f"loading {data or domain.name}", inspect.getsourcefile(domain.load)) from error
    if not problems or not all(isinstance(problem, Problem) for problem in problems):
        raise UserError(f"{data or domain.name}: found no task. A domain's `load` returns a list of Problem.")
    id, count = Counter(problem.task.id for problem in problems).most_common(1)[0]
    if count > 1:
        raise UserError(f"{data or domain.name}: {count} tasks have the id {id!r}.")
    return {problem.task.id: problem for problem in problems}


def select(problems: dict[str, Problem], tasks: Sequence[str] | str | None, limit: int | None) -> dict[str, Problem]:
    ids = [id.strip() for id in tasks.split(",") if id.strip()] if isinstance(tasks, str) else tasks
    if ids is not None and not ids:
        raise UserError("--tasks names no task.")
    if wrong := [id for id in ids or () if id not in problems]:
        raise unknown("task", wrong[0], list(problems))
    if wrong := [id for id in ids or () if problems[id].skipped]:
        raise UserError(f"Task {wrong[0]} cannot be run: {problems[wrong[0]].skipped}. Leave it out of --tasks.")
    if not (ids := ids or [id for id, problem in problems.items() if not problem.skipped]):
        raise UserError(" ".join(["No task can be run.", *_left_out(problems)]))
    return {id: problems[id] for id in list(dict.fromkeys(ids))[:limit]}


def _left_out(problems: Mapping[str, Problem]) -> list[str]:
    reasons: dict[str, list[str]] = {}
    for id, problem in problems.items():
        if problem.skipped:
            reasons.setdefault(problem.skipped, []).append(id)
    return [f"Left out for every method ({reason}): {', '.join(ids)}." for reason, ids in reasons.items()]


def _methods(graphs: Mapping[str, Graph], settings: Settings, domain: Domain) -> dict[str, tuple[str, Method]]:
    """Every graph on every model, by the method's name, with the graph's."""
    mains, others = models_of(settings)
    mains, others = list(map(_pinned, mains)), {role: _pinned(model) for role, model in others.items()}
    opaque = _opaque(graphs, domain)
    if wrong := unused_roles(others, graphs, domain):
        raise unknown("role", wrong[0], sorted({"main"}.union(*(graph.roles for graph in graphs.values()))))
    if "main" in others:
        raise UserError("The role main is filled by --model, not --role.")
    choices: list[tuple[str, ModelSpec | None]] = list(zip(_labels(mains), mains, strict=True))

    methods = {}
    for name, graph in graphs.items():
        for label, main in choices or [("", None)]:
            models = {"main": main, **others} if main else others
            for role in sorted(graph.roles - models.keys()):
                option = "--model " if role == "main" else f"--role {role}="
                raise UserError(
                    f"The graph {name} needs a model, and none is chosen for you because calls cost money. "
                    f"Add {option}PROVIDER:NAME, such as {option}openai:gpt-5.5 (with OPENAI_API_KEY set). "
                    "`hourglass demo` needs no key."
                )
            several = len(mains) > 1 and (graph.roles or name in opaque)
            used = {role: model for role, model in models.items() if role in {"main", *graph.roles} or name in opaque}
            methods[f"{name} on {label}" if several else name] = name, Method(graph, used, name in opaque)
    return methods


def _opaque(graphs: Mapping[str, Graph], domain: Domain) -> set[str]:
    """A user's function that holds the context may call any model, and no one can tell which."""
    holding = {name for name, graph in graphs.items() if any(stage.holds_context for stage in graph.stages)}
    return holding - domain.graphs().keys()


def unused_roles(roles: Iterable[str], graphs: Mapping[str, Graph], domain: Domain) -> list[str]:
    needed = {"main"}.union(*(graph.roles for graph in graphs.values()))
    return [] if _opaque(graphs, domain) else [role for role in roles if role not in needed]


def _labels(models: Sequence[ModelSpec]) -> list[str]:
    """The shortest names that tell the models apart."""
    for labels in ([m.model for m in models], [f"{m.name} ({m.effort or 'default'})" for m in models]):
        if len(set(labels)) == len(labels):
            return labels
    return [f"{model.name} ({number})" for number, model in enumerate(models, 1)]


def _pinned(model: Any) -> Any:
    """A recording's path, made absolute."""
    name = model if isinstance(model, str) else model.name
    if name.startswith("replay:"):
        name = f"replay:{Path(name.removeprefix('replay:')).expanduser().absolute()}"
    return name if isinstance(model, str) else model.model_copy(update={"name": name})


def _check_competitions(settings: Settings, kit: Kit, problems: Mapping[str, Problem]) -> None:
    for contest in settings.competitions:
        if contest.consensus > contest.max_runs:
            raise UserError(f"{contest.consensus} runs cannot agree within --max-runs {contest.max_runs}.")
        if settings.samples > 1:
            raise UserError("A competition decides how many samples to draw. Use --max-runs, not --samples.")
        if not all(problem.task.queries for problem in problems.values()):
            raise UserError(
                f"A competition votes on the outputs for queries, and tasks of {kit.domain.name} have none."
            )
        if not all(problem.answers is None or problem.is_answered_by_query for problem in problems.values()):
            raise UserError(f"A competition is scored query by query, and {kit.domain.name} is not. Use --samples.")
        if not all("main" in method.models for method in kit.methods.values()):
            raise UserError("A competition needs --model, for its Ranker.")


def _rehearse(kit: Kit, problem: Problem) -> None:
    """Render every prompt file that a run will need, so that a broken one costs nothing."""
    prompts = Prompts(kit.prompts, kit.domain)
    prompts.proofread()
    stages = [stage for method in kit.methods.values() for stage in method.graph.stages if not stage.run]
    check_prompt_names(kit.domain, stages)
    given = dict(State.of(problem.task))
    for stage in stages:
        prompts.request(stage, {field: given.get(field) or "" for field in stage.reads})


def _storable(settings: Settings) -> dict[str, Any]:
    """The settings as JSON, with absolute paths. An object built in Python has no name to store, and becomes null."""

    def spec(given: Any) -> str | None:
        return absolute(given) if isinstance(given, str) else None

    data = Path(settings.data).expanduser() if settings.data else None
    stored: dict[str, Any] = to_jsonable_python(
        vars(settings)
        | {
            "domain": spec(settings.domain),
            "graphs": {name: spec(graph) for name, graph in settings.graphs.items()},
            "data": data.absolute() if data and data.exists() else data,
            "reuse": settings.reuse and Path(settings.reuse).expanduser().absolute(),
            "model": [_pinned(model) for model in listed(settings.model)],
            "roles": {role: _pinned(model) for role, model in settings.roles.items()},
        }
    )
    return {
        name: value for name, value in stored.items() if name not in ("out", "workers", "ray", "progress", "replies")
    }
