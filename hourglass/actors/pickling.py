"""Values as bytes for another machine, which has Hourglass and its libraries but none of the user's files.

The user's functions and classes travel by value, so their files are not run again there: what a file read as it
loaded, such as a prompt, need not exist. A module that a function imports only when called travels as source.
"""

import dis
import io
import marshal
import pickle
import pkgutil
import sys
from collections.abc import Callable, Iterator
from functools import _lru_cache_wrapper, cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from pydantic import BaseModel

from hourglass.domains.base import Domain
from hourglass.errors import is_users

Sources = dict[str, tuple[str, bytes]]
"""The path and text of modules, by name."""


def pack(value: Any) -> bytes:
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    try:
        pickler.dump(value)
    finally:
        for module in pickler.registered:
            cloudpickle.unregister_pickle_by_value(module)
    return pickle.dumps((pickler.sources, buffer.getvalue()))


def unpack(packed: bytes) -> Any:
    sources, pickled = pickle.loads(packed)
    if sources:
        _importer().sources.update(sources)
    return pickle.loads(pickled)


class _Pickler(cloudpickle.Pickler):
    """It meets the user's modules as it goes, and has cloudpickle take each by value until it is done."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.sources: Sources = {}
        self.registered: list[ModuleType] = []
        self._loaders: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would drop the file's name, which error messages need
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is object and (sentinel := _langgraphs_name_for(value)):
            return pkgutil.resolve_name, (sentinel,)
        if isinstance(value, type | FunctionType | ModuleType | _lru_cache_wrapper):
            name = value.__name__ if isinstance(value, ModuleType) else value.__module__
            module = sys.modules.get(name)
            if module is None or name == "__main__" or is_users(getattr(module, "__file__", None)):
                if isinstance(value, _lru_cache_wrapper):  # which would go by name
                    return _cached, (value.__wrapped__, value.cache_parameters())
                if value in self._loaders:  # what a domain's `load` refers to may well be the answers
                    return getattr, (Domain, "load")
                self._take_by_value(value, module)
        reduced = super().reducer_override(value)
        if reduced is not NotImplemented and isinstance(value, type) and issubclass(value, BaseModel):
            # Pydantic keeps every local variable of the function in which a class was defined.
            reduced[2][0]["__pydantic_parent_namespace__"] = None
        return reduced

    def _take_by_value(self, value: Any, module: ModuleType | None) -> None:
        if isinstance(value, type) and issubclass(value, Domain):
            self._loaders.append(value.load)
        elif isinstance(value, FunctionType):
            self.sources |= _imported_by(value.__code__, value.__globals__.get("__package__") or "")
        if module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self.registered.append(module)


def _langgraphs_name_for(sentinel: object) -> str | None:
    """A compiled LangGraph holds markers that it tests with `is`, so a copy of one would not do."""
    modules = [module for name, module in sys.modules.copy().items() if name.startswith("langgraph.")]
    return next((f"{m.__name__}:{name}" for m in modules for name, value in vars(m).items() if value is sentinel), None)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


@lru_cache(maxsize=4096)
def _imported_by(code: CodeType, package: str) -> Sources:
    """The user's modules that this code imports when it runs, and those that they import."""
    sources: Sources = {}
    waiting = list(_imports(code))
    if waiting and package:  # an import may be relative
        waiting.append(package.partition(".")[0])
    while waiting:
        for name, file in _files(waiting.pop()):
            if name not in sources and is_users(str(file)):
                sources[name] = str(file), file.read_bytes()
                waiting += _imports(compile(sources[name][1], file, "exec", dont_inherit=True))
    return sources


def _imports(code: CodeType) -> Iterator[str]:
    yield from (op.argval.partition(".")[0] for op in dis.get_instructions(code) if op.opname == "IMPORT_NAME")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _imports(inner)


def _files(name: str) -> Iterator[tuple[str, Path]]:
    """The file of a top-level module, or every file of a package."""
    spec = PathFinder.find_spec(name)
    if spec and spec.origin and not spec.submodule_search_locations:
        yield name, Path(spec.origin)
    elif spec:
        for folder in map(Path, spec.submodule_search_locations or ()):
            if is_users(str(folder / "__init__.py")):
                for file in folder.rglob("*.py"):
                    yield ".".join((name, *file.relative_to(folder).with_suffix("").parts)), file


class _Importer:
    """Imports the sources that have arrived. It is asked last, so it hides nothing that is installed."""

    def __init__(self) -> None:
        self.sources: Sources = {}

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        is_package = any(other.startswith(f"{name}.") for other in self.sources)
        return ModuleSpec(name, self, is_package=is_package) if is_package or name in self.sources else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if found := self.sources.get(module.__name__) or self.sources.get(f"{module.__name__}.__init__"):
            module.__file__, text = found
            exec(compile(text, module.__file__, "exec", dont_inherit=True), vars(module))


@cache
def _importer() -> _Importer:
    sys.meta_path.append(importer := _Importer())
    return importer
