"""Loads the parts of a package only when they are first used.

Importing the SDK normally loads over 3,800 modules. A request needs few of them.
"""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_RE_EXPORT = re.compile(r"^from (\.[\w.]+) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)
_NAME = re.compile(r"(\w+)(?: as (\w+))?")


def import_on_demand(packages: str) -> None:
    """Makes each package that matches the pattern load a name that it re-exports on first use."""
    sys.meta_path.insert(0, _Finder(packages))


def import_on_call(module: str, function: str) -> None:
    """Lets others import this function at no cost. Its module is loaded at the first call."""
    placeholder = sys.modules[module] = ModuleType(module)

    def load(name: str) -> Any:
        if name.startswith("__"):  # the import system only asks whether it is a package
            raise AttributeError(name)
        if sys.modules.get(module) is placeholder:
            del sys.modules[module]
        return getattr(import_module(module), name)

    def call(*arguments: object, **named: object) -> Any:
        return load(function)(*arguments, **named)

    vars(placeholder).update({function: call, "__getattr__": load})


class _Finder:
    def __init__(self, packages: str) -> None:
        self._packages = re.compile(packages)

    def find_spec(
        self, name: str, path: Sequence[str] | None, _target: ModuleType | None = None, /
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if self._packages.fullmatch(name) else None
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        origins = {
            alias or name: (source, name)
            for source, bracketed, bare in _RE_EXPORT.findall(self.get_source(self.name) or "")
            for name, alias in _NAME.findall(bracketed or bare)
        }

        def load(wanted: str) -> object:
            if wanted not in origins and PathFinder.find_spec(wanted, module.__path__):
                raise AttributeError(wanted)  # a submodule, which `from . import` then loads
            if wanted not in origins:  # the real `__init__` may yet define it
                del module.__getattr__
                SourceFileLoader.exec_module(self, module)
                return getattr(module, wanted)
            source, name = origins[wanted]
            found = getattr(import_module(source, self.name), name)
            setattr(module, wanted, found)
            return found

        vars(module)["__getattr__"] = load
