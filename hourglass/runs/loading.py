"""Domains and graphs by name, or from a user's own file."""

import importlib.util
import pkgutil
import sys
from collections.abc import Mapping
from contextvars import ContextVar
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import ValidationError

from hourglass.domains import DOMAINS
from hourglass.domains.base import Domain
from hourglass.errors import UserError, blame, explain, unknown
from hourglass.files import read_text
from hourglass.graph import Graph
from hourglass.graph.topologies import GRAPHS

USER_MODULE = "hourglass_user_"
importing = ContextVar("importing", default=False)
"""Whether a user's file is being run for the objects that it defines."""


def in_file(spec: str) -> bool:
    return spec.endswith(".py") or ".py:" in spec


def absolute(spec: str) -> str:
    """A spec that means the same from any working directory."""
    return str(Path(spec).expanduser().absolute()) if in_file(spec) else spec


def load_object(spec: str, default: str) -> Any:
    """`FILE.py:OBJECT`, or `FILE.py` for the object named `default`."""
    file, name = (spec, default) if spec.endswith(".py") else spec.rsplit(":", 1)
    module = _import(Path(file).expanduser().absolute())
    if not hasattr(module, name):
        raise UserError(f"{file}: {unknown('object', name, [key for key in vars(module) if key[0] != '_'])}")
    return getattr(module, name)


def _import(path: Path) -> ModuleType:
    text = read_text(path)
    # Not the file's own name, which may be `graph` or `random`; and an edited file is a new module.
    name = USER_MODULE + sha256(f"{path}{text}".encode()).hexdigest()[:12]
    if name not in sys.modules:
        module = sys.modules[name] = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
        module.__file__ = str(path)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        outer = importing.set(True)
        try:
            exec(compile(text, path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            raise blame(error, "your file", str(path)) from error
        finally:
            importing.reset(outer)
    return sys.modules[name]


def load_domain(given: Any, options: Mapping[str, Any] = {}) -> Domain:
    found = given
    if isinstance(given, str):
        if not in_file(given) and given not in DOMAINS:
            raise unknown("domain", given, [*DOMAINS, "FILE.py:OBJECT"])
        found = load_object(given, "domain") if in_file(given) else pkgutil.resolve_name(DOMAINS[given])
    kind, own = (type(found), dict(found)) if isinstance(found, Domain) else (found, {})
    if not (isinstance(kind, type) and issubclass(kind, Domain)):
        raise UserError(f"{given} is not a Domain, but a {type(found).__name__}.")
    if wrong := [option for option in options if option not in kind.model_fields]:
        raise unknown(f"option of the domain {kind.name}", wrong[0], list(kind.model_fields))
    try:
        return kind(**{**own, **options})
    except ValidationError as error:
        raise UserError(f"Option {explain(error)}.") from None


def load_graph(given: Any, domain: Domain | None = None) -> Graph:
    """The graph as the domain runs it."""
    found = given
    if isinstance(given, str):
        if domain and given in (own := domain.graphs()):
            return own[given]
        if not in_file(given) and given not in GRAPHS:
            raise unknown("graph", given, [*GRAPHS, *(domain.graphs() if domain else ()), "FILE.py:OBJECT"])
        found = load_object(given, "graph") if in_file(given) else GRAPHS[given]
    if not isinstance(found, Graph):
        raise UserError(f"{given} is not a Graph, but a {type(found).__name__}.")
    return domain.adapt(found) if domain else found


def by_name(graphs: Any) -> dict[str, Any]:
    """Any form of the `graphs` setting, as a dict by the names that tables show."""
    if isinstance(graphs, Mapping):
        return dict(graphs)
    named: dict[str, Any] = {}
    for graph in graphs if isinstance(graphs, list | tuple) else [graphs] if graphs else []:
        name = Path(graph).name if isinstance(graph, str) else "custom"
        if named.setdefault(name, graph) != graph:
            raise UserError(f"Two graphs would both be called {name!r}. Rename one, or in Python pass a dict by name.")
    return named
