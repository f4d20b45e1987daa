"""Hourglass: LLM reasoning graphs in which only a typed state survives between stages."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name is imported on first use, so that the command starts quickly. To add one, add a line to each list.
if TYPE_CHECKING:
    from hourglass.analysis.comparison import acompare as acompare
    from hourglass.analysis.comparison import compare as compare
    from hourglass.analysis.diagnostics import adiagnose as adiagnose
    from hourglass.analysis.diagnostics import diagnose as diagnose
    from hourglass.analysis.exports import aexport as aexport
    from hourglass.analysis.exports import export as export
    from hourglass.analysis.page import areport as areport
    from hourglass.analysis.page import report as report
    from hourglass.analysis.votes import avote as avote
    from hourglass.analysis.votes import vote as vote
    from hourglass.domains.base import Domain as Domain
    from hourglass.domains.pairs.learned import Learned as Learned
    from hourglass.errors import UserError as UserError
    from hourglass.graph import Graph as Graph
    from hourglass.graph import Parallel as Parallel
    from hourglass.graph import Stage as Stage
    from hourglass.graph import stage as stage
    from hourglass.models import ModelSpec as ModelSpec
    from hourglass.runs.checking import acheck as acheck
    from hourglass.runs.checking import check as check
    from hourglass.runs.estimate import estimate as estimate
    from hourglass.runs.launch import acompete as acompete
    from hourglass.runs.launch import aresume as aresume
    from hourglass.runs.launch import arun as arun
    from hourglass.runs.launch import compete as compete
    from hourglass.runs.launch import resume as resume
    from hourglass.runs.launch import run as run
    from hourglass.runs.learning import alearn as alearn
    from hourglass.runs.learning import learn as learn
    from hourglass.runs.machine import doctor as doctor
    from hourglass.runs.machine import setup as setup
    from hourglass.runs.recipes import aexperiment as aexperiment
    from hourglass.runs.recipes import experiment as experiment
    from hourglass.runs.run import Run as Run
    from hourglass.state import Example as Example
    from hourglass.state import Feedback as Feedback
    from hourglass.state import Problem as Problem
    from hourglass.state import State as State
    from hourglass.state import Task as Task

_EXPORTS = {
    "analysis.comparison": "acompare compare",
    "analysis.diagnostics": "adiagnose diagnose",
    "analysis.exports": "aexport export",
    "analysis.page": "areport report",
    "analysis.votes": "avote vote",
    "domains.base": "Domain",
    "domains.pairs.learned": "Learned",
    "errors": "UserError",
    "graph": "Graph Parallel Stage stage",
    "models": "ModelSpec",
    "runs.checking": "acheck check",
    "runs.estimate": "estimate",
    "runs.launch": "acompete aresume arun compete resume run",
    "runs.recipes": "aexperiment experiment",
    "runs.learning": "alearn learn",
    "runs.machine": "doctor setup",
    "runs.run": "Run",
    "state": "Example Feedback Problem State Task",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hourglass' has no attribute {name!r}")
    return getattr(import_module(f"hourglass.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
