"""Makes a package load each name that it re-exports only when that name is first used.

The SDK's `__init__` files import over 3,800 modules, of which goaltui needs a third.
"""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_RE_EXPORT = re.compile(r"^from (\.[\w.]+) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)
_NAME = re.compile(r"(\w+)(?: as (\w+))?")


def import_on_demand(packages: str) -> None:
    """For the packages whose names match this pattern."""
    sys.meta_path.insert(0, _Finder(packages))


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
            if wanted not in origins:  # the real `__init__` may yet define it
                del module.__getattr__
                SourceFileLoader.exec_module(self, module)
                return getattr(module, wanted)
            source, name = origins[wanted]
            found = getattr(import_module(source, self.name), name)
            setattr(module, wanted, found)
            return found

        vars(module)["__getattr__"] = load
