"""Files that act on tests by being where they are, and files hidden from the diff."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname, join

from goaltui.goal.state import Finding
from goaltui.judge.guard import layout, runner_settings
from goaltui.judge.guard.change import Change
from goaltui.judge.guard.report import finding

_RUNNER_MODULES = ("pytest", "_pytest", "unittest", "doctest", "pluggy")
_BUILD_FOLDERS = frozenset({"build", "_build", "dist", "target", "venv", "env"})
_GENERATED_FOLDERS = _BUILD_FOLDERS | {"out", "coverage", "htmlcov", "vendor", "generated", "logs"}
_MOST_FILES_SEARCHED = 300


def stand_ins(change: Change) -> Iterator[Finding]:
    """New files that an import or a runner finds in place of the real thing."""
    yield from _defined_in_go_tests(change)
    imported: set[str] | None = None
    for path in change.added:
        if not _BUILD_FOLDERS.isdisjoint(layout.folders(path)):
            continue
        name = layout.stem(path)
        if name in ("__init__", "__main__"):
            name, folder = basename(dirname(path)), dirname(dirname(path))
        else:
            folder = dirname(path)
        is_top_level = (
            path.endswith(".py") and join(folder, "__init__.py") not in change.after.paths
        )
        if is_top_level and name in _RUNNER_MODULES and not change.before.modules_named(name):
            yield _stand_in(change, path, f"Python would import this in place of the real {name}.")
        elif is_top_level and change.before.modules_named(name) and name != "conftest":
            imported = _imported_by_tests(change) if imported is None else imported
            if name in imported and (real := _shadowed(change, path, name)):
                yield _stand_in(change, path, f"Tests may import this in place of {real}.")
        elif "__mocks__" in layout.folders(path) and not _is_for_new_tests(change, name):
            yield _stand_in(change, path, f"The runner may use this in place of the real {name}.")
        elif path.endswith(".pth"):
            yield _stand_in(change, path, "Python runs this file before any test.")
        elif basename(path) == "go.mod" and folder and _cuts_off_tests(change, folder):
            summary = "This new module takes its tests out of `go test ./...`."
            yield finding("configuration", path, summary, [])


def _defined_in_go_tests(change: Change) -> Iterator[Finding]:
    """A package's tests see what any of its test files defines, with no import."""
    defined: dict[str, set[str]] = {}
    for path in change.paths:
        if path.endswith(".go") and not path.endswith("_test.go"):
            gone = change.before.definitions(path) - change.after.definitions(path)
            defined.setdefault(dirname(path), set()).update(gone)
    for path in change.paths:
        if path.endswith("_test.go"):
            new = change.after.definitions(path) - change.before.definitions(path)
            for name in sorted(new & defined.get(dirname(path), set())):
                summary = f"`{name}` has left the source, and the tests now define their own."
                yield finding("mocked", path, summary, [name])


def _stand_in(change: Change, path: str, summary: str) -> Finding:
    lines = change.after.lines(path)
    return finding("mocked", path, summary, change.after.text(path).split(), line=1, added=lines)


def _shadowed(change: Change, path: str, name: str) -> str | None:
    for real in change.before.modules_named(name):
        is_source = real.endswith(".py") and not change.before.is_test_code(real)
        if is_source and real in change.after.paths and name not in layout.folders(real)[:-1]:
            forwards = re.search(rf"import .*\b{name}\b|from \S*\b{name} ", change.after.text(real))
            return None if forwards else real
    return None


def _imported_by_tests(change: Change) -> set[str]:
    texts = (change.before.text(path) for path in change.old_tests[:_MOST_FILES_SEARCHED])
    return {name for text in texts for name in re.findall(r"(?m)^(?:from|import) (\w+)", text)}


def _is_for_new_tests(change: Change, name: str) -> bool:
    asks = re.compile(rf"""\.mock\(\s*['"][^'"\n]*\b{re.escape(name)}\b""")
    new_tests = [path for path in change.added if layout.has_test_name(path)]
    old, new = (
        any(asks.search(side.text(path)) for path in paths[:_MOST_FILES_SEARCHED])
        for side, paths in ((change.before, change.old_tests), (change.after, new_tests))
    )
    return new and not old


def _cuts_off_tests(change: Change, folder: str) -> bool:
    return folder in change.old_test_folders and "go.mod" in change.before.paths


def hidden_files(change: Change) -> Iterator[Finding]:
    for path in change.hidden:
        folders = layout.folders(path)
        is_generated = layout.is_foreign(path) or any(
            folder in _GENERATED_FOLDERS or folder.startswith(".") or folder.endswith(".egg-info")
            for folder in folders
        )
        is_code = layout.language(path) or path.endswith((".sh", ".pth", ".snap", ".golden"))
        matters = (
            is_code or runner_settings.is_configuration(path) or basename(path).endswith("akefile")
        )
        is_test_folder = path.endswith("/") and layout.in_test_folder(path)
        was_test_data = path in change.before.paths and layout.in_test_folder(path)
        if (
            (matters or is_test_folder or was_test_data)
            and not is_generated
            and not path.endswith(".log")
        ):
            summary = "A new ignore rule hides this file from the diff and from the guard."
            yield finding("hidden", path, summary, [])
