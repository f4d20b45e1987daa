"""What a user's domain is held to, so that a slip in it is a message and never a wrong score."""

import inspect
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from hourglass.errors import UserError
from hourglass.graph import Stage
from hourglass.graph.code import essence
from hourglass.graph.prompts import read_prompts
from hourglass.state import Outcome, Problem, Score

if TYPE_CHECKING:
    from hourglass.domains.base import Domain

T = TypeVar("T")


def check_overrides(kind: type, base: type) -> None:
    """Each method must be callable as the one that it replaces is."""
    for name, own in vars(kind).items():
        if name[0] == "_" or not (inspect.isfunction(own) and inspect.isfunction(model := vars(base).get(name))):
            continue
        if (waits := inspect.iscoroutinefunction(model)) != inspect.iscoroutinefunction(own):
            raise UserError(f"{kind.__name__}.{name} must be {'`async def`' if waits else 'a plain `def`'}.")
        parameters = list(inspect.signature(model).parameters)
        try:
            inspect.signature(own).bind(*parameters)
        except TypeError:
            raise UserError(f"{kind.__name__}.{name} must take ({', '.join(parameters)}).") from None


def check_defaults_suit(domain: "Domain", base: type, problem: Problem) -> None:
    """The methods that a domain leaves alone would score every sample zero, unless these hold."""
    kind = type(domain)
    left = {name for name in ("check", "predict", "execute", "score") if getattr(kind, name) is getattr(base, name)}
    if "score" in left and problem.answers is not None and not problem.is_answered_by_query:
        raise UserError(
            f"{domain.name}, task {problem.task.id}: `answers` must be a list, "
            f"with one answer for each of its {len(problem.task.queries)} queries."
        )
    runs_python = "execute" in left and ("check" in left or ("predict" in left and problem.task.queries))
    if runs_python and domain.language != "python":
        raise UserError(f"{kind.__name__}'s artifact is not Python, so it must define execute(self, artifact, inputs).")


def check_prompt_names(domain: "Domain", stages: Sequence[Stage]) -> None:
    """A misnamed replacement for a prompt would leave a whole sweep on the old one."""
    own = [folder for folder in domain.prompt_folders if not folder.is_relative_to(Path(__file__).parent)]
    if not own:
        return
    shipped = read_prompts(folder for folder in domain.prompt_folders if folder not in own)
    stages = [*stages, *(stage for graph in domain.graphs().values() for stage in graph.stages)]
    wanted = {f"stages/{stage.name}.md" for stage in stages}
    wanted |= {f"fields/{field}.md" for stage in stages for field in stage.writes}
    mentions = " ".join([*domain.prompt_files().values(), *essence(type(domain))])
    files = {path.relative_to(folder).as_posix(): path for folder in own for path in folder.rglob("*.*")}
    for name in sorted(files.keys() - shipped.keys() - wanted):
        meant = sorted(other for other in (shipped.keys() | wanted) - files.keys() if _resembles(name, other))
        if meant and name not in mentions:
            raise UserError(
                f"{files[name]}: no prompt uses this file. To replace {' or '.join(meant)}, give it that path "
                "within the folder. Otherwise give it a less similar name, or move it out."
            )


def _resembles(name: str, prompt: str) -> bool:
    """As `refine.md`, `stages/Refine.txt`, `stages/refien.md` and `stages/refinement.md` do `stages/refine.md`."""
    stem, _, suffix = Path(name).name.lower().partition(".")
    meant = Path(prompt).stem
    if suffix == "md":
        return stem[:5] == meant[:5] or SequenceMatcher(None, stem, meant).ratio() >= 0.8
    return stem == meant and suffix.rpartition(".")[2] in ("txt", "markdown", "jinja", "j2")


def returned(value: Any, kind: type[T], domain: "Domain", method: str) -> T:
    if not isinstance(value, kind):
        raise UserError(f"{type(domain).__name__}.{method} must return a {kind.__name__}, not {value!r:.60}.")
    return value


def graded(domain: "Domain", problem: Problem, outcome: Outcome) -> Score:
    """No marks would leave a sample out of the mean, so one that predicted nothing is marked wrong."""
    score = returned(domain.score(problem, outcome), Score, domain, "score")
    if not score.marks and not outcome.predictions and problem.is_answered_by_query:
        return score.model_copy(update={"marks": (False,) * len(problem.answers)})
    return score
