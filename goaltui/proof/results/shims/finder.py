"""Waits for a test runner to be imported, and then has its shim join it.

The shims are compiled under no file's name, so that coverage tools leave them out of their totals.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow down every Python that the check starts
if TYPE_CHECKING:
    from typing import Any

PACKAGE = "_goaltui_shims"
SHIMS = {"_pytest.config": "for_pytest", "unittest.main": "for_unittest", "tox.run": "for_tox"}


class Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in SHIMS:
            return None
        from importlib.util import find_spec

        shim = SHIMS.pop(name)
        spec: Any = find_spec(name)
        if spec and hasattr(spec.loader, "exec_module"):
            execute = spec.loader.exec_module

            def execute_and_join(module: Any) -> None:
                del spec.loader.exec_module
                execute(module)
                load("record")
                load(shim).join(module)

            spec.loader.exec_module = execute_and_join
        return spec

    def invalidate_caches(self) -> None:
        pass


def load(shim: str) -> Any:
    if (name := f"{PACKAGE}.{shim}") not in sys.modules:
        sys.modules.setdefault(PACKAGE, type(sys)(PACKAGE))
        module = sys.modules[name] = type(sys)(name)
        module.__package__ = PACKAGE
        module.__file__ = os.path.join(os.path.dirname(__file__), f"{shim}.py")
        with open(module.__file__, "rb") as file:
            exec(compile(file.read(), f"<goaltui {shim}>", "exec"), vars(module))
    return sys.modules[name]


if __name__ == PACKAGE:
    sys.meta_path.insert(0, Finder())
