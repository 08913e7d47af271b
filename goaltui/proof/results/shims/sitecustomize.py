"""Python runs this at start-up. It waits for a test runner to be imported, and then joins it."""

import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow down every Python that the check starts
if TYPE_CHECKING:
    from typing import Any

HERE = os.path.dirname(__file__)
PACKAGE = "_goaltui_shims"
SHIMS = {"_pytest.config": "for_pytest", "unittest.main": "for_unittest", "tox.run": "for_tox"}


class Finder:
    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in SHIMS:
            return None
        from importlib.util import find_spec

        shim = SHIMS.pop(name)
        spec: Any = find_spec(name)
        if spec and hasattr(spec.loader, "exec_module"):
            execute = spec.loader.exec_module

            def execute_and_join(module: "Any") -> None:
                del spec.loader.exec_module
                execute(module)
                __import__(PACKAGE + "." + shim, fromlist=["join"]).join(module)

            spec.loader.exec_module = execute_and_join
        return spec

    def invalidate_caches(self) -> None:
        pass


if __name__ == "sitecustomize":
    sys.path[:] = [path for path in sys.path if path != HERE]
    if sys.version_info[:2] >= (3, 8):  # noqa: UP036
        sys.modules[PACKAGE] = type(sys)(PACKAGE)
        sys.modules[PACKAGE].__path__ = [HERE]
        sys.meta_path.insert(0, Finder())
    # This file has taken the place of any other `sitecustomize`, so it loads that.
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this
