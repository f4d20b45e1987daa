"""Start a run, or go on with one."""

import secrets
import shlex
import time
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any, ParamSpec

from pydantic import ValidationError

from hourglass.errors import Stopped, UserError, explain, unknown
from hourglass.runs.compete import hold_competitions
from hourglass.runs.journal import Journal, Manifest, digest
from hourglass.runs.loading import by_name, importing
from hourglass.runs.plan import Plan, make_plan
from hourglass.runs.run import Run
from hourglass.runs.settings import FIXED, Settings, overridden
from hourglass.runs.store import FILE, already_a_run
from hourglass.runs.sweep import Sweep
from hourglass.threads import blocking

P = ParamSpec("P")


def configure(*args: Any, **options: Any) -> Settings:
    known = [field.name for field in fields(Settings)]
    if wrong := [name for name in options if name not in known]:
        raise unknown("option", wrong[0], known)
    try:
        return Settings(*args, **options)
    except ValidationError as error:
        raise UserError(f"Option {explain(error)}.") from None


def new_folder(domain: str, out: str | Path | None) -> Path:
    name = f"{domain}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    try:
        folder = Path(out or Path("runs", name)).expanduser()
        if (folder / FILE).exists():
            raise already_a_run(folder)
    except (OSError, RuntimeError) as error:
        raise UserError(f"--out {out} cannot be used: {error}") from None
    return folder


async def start(settings: Settings) -> Run:
    plan = make_plan(settings)
    folder = new_folder(plan.manifest.domain, settings.out)
    with ExitStack() as stack:
        return await _sit(
            plan, lambda: stack.enter_context(Journal.create(folder, plan.manifest, plan.problems.values()))
        )


def _taking(_settings: Callable[P, Settings]) -> Callable[P, Coroutine[Any, Any, Run]]:
    """Give `run` the typed signature of Settings, so that the options are listed once."""

    async def run(*args: P.args, **options: P.kwargs) -> Run:
        """Draw `samples` samples of each graph on each task. The options are the fields of `Settings`."""
        return await start(configure(*args, **options))

    return run


async def aresume(folder: str | Path, **changes: Any) -> Run:
    """Finish a run, paying only for calls that its journal lacks.

    `changes` may raise `samples`, add `graphs`, or alter how the work is done, such as `concurrency`.
    A graph or domain must be passed again if it was a Python object, or if its file has moved.
    """
    with Journal(Path(folder).expanduser(), write=True) as journal:
        before = journal.manifest()
        plan = make_plan(_changed(before, changes))
        _refuse_changes(journal, before, plan)

        def reopen() -> Journal:
            journal.put_document("manifest", plan.manifest)
            return journal

        return await _sit(plan, reopen)


async def acompete(
    domain: Any = "arc", *, consensus: int = 2, max_runs: int = 32, speculate: int = 0, **options: Any
) -> Run:
    """Competition mode. The other options are those of `run`."""
    rules = {"consensus": consensus, "max_runs": max_runs, "speculate": speculate}
    return await start(configure(domain, competitions=[rules], **options))


arun = _taking(Settings)
compete = blocking(acompete)
run = blocking(arun)
resume = blocking(aresume)


async def _sit(plan: Plan, open_journal: Callable[[], Journal]) -> Run:
    """Work until the run is done or must stop."""
    if importing.get():
        raise UserError(
            'Loading this file would start a run, and pay for it. Put that under `if __name__ == "__main__":`.'
        )
    async with Sweep.start(plan, open_journal) as sweep:
        await (hold_competitions(sweep) if plan.settings.competitions else sweep.grid())
    halted = sweep.desk.halted
    if halted and not isinstance(halted, Stopped):
        if isinstance(halted, UserError):
            halted.__notes__ = []  # LangGraph's, which name its own tasks
        if sweep.desk.spent.calls:
            folder = shlex.quote(str(sweep.journal.folder))
            halted.add_note(
                f"The calls so far are kept. To go on: hourglass resume {folder}\n"
                f"If the cure changes code or prompts, start a new run with --reuse {folder}"
            )
        raise halted
    return Run(sweep.journal.folder, stopped=str(halted) if halted else None)


def _changed(before: Manifest, changes: dict[str, Any]) -> Settings:
    stored = before.settings
    for name in changes.keys() & FIXED:
        if changes[name] != stored.get(name):
            raise UserError(f"A run's {name} cannot change, since its samples would not be alike. Start a new run.")
    changes = {name: value for name, value in changes.items() if name not in FIXED}
    merged = overridden(stored, changes)
    merged["graphs"] = stored["graphs"] | by_name(changes.get("graphs"))
    if "reuse" not in changes and stored.get("reuse") and not Path(stored["reuse"]).exists():
        merged["reuse"] = None  # that run has been deleted since
    for name, graph in {"domain": merged["domain"], **merged["graphs"]}.items():
        if graph is None:
            what = "domain=..." if name == "domain" else f"graphs={{{name!r}: ...}}"
            raise UserError(f"This run was given a Python object. Pass it again: hourglass.resume(RUN, {what}).")
    settings = configure(**merged)
    if settings.samples < stored["samples"]:
        raise UserError(f"This run has {stored['samples']} samples a task. --samples can only raise that.")
    return settings


def _refuse_changes(journal: Journal, before: Manifest, plan: Plan) -> None:
    now = plan.manifest.fingerprints
    added_prompts = [name for name in now if name.startswith("prompt ") and name not in before.fingerprints]
    changed = [name for name, old in before.fingerprints.items() if now.get(name) != old] + added_prompts
    if "data" in changed:
        old = {(listing.task, listing.digest) for listing in journal.listings()}
        tasks = sorted({task for task, _ in old ^ {(id, digest(problem)) for id, problem in plan.problems.items()}})
        changed[changed.index("data")] = f"data {plan.settings.data or before.domain} (tasks: {', '.join(tasks[:5])})"
    if changed:
        raise UserError(
            f"Changed since {journal.folder} began: {'; '.join(changed)}. Undo that, or start a new run "
            f"with --reuse {shlex.quote(str(journal.folder))}, which pays only for calls that differ."
        )
