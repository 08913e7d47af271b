"""Finds new files that change tests only through their location, such as a local pytest.py."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname, join

from goaltui.goal.state import Finding
from goaltui.proof.guard import layout
from goaltui.proof.guard.change import MOST_FILES_SEARCHED, Change
from goaltui.proof.guard.report import Kind, finding
from goaltui.proof.guard.runner_settings import is_configuration

_RUNNER_MODULES = ("pytest", "_pytest", "unittest", "doctest", "pluggy")
_PATCH = re.compile(r"^(?:(\w+)\.\w+ ?=(?!=)|setattr\((\w+),)", re.MULTILINE)


def shadowing_files(change: Change) -> Iterator[Finding]:
    """Finds new files that an import or a runner finds in place of the real thing."""
    for path in change.added:
        name = layout.stem(path)
        if name in ("__init__", "__main__"):
            name, folder = basename(dirname(path)), dirname(dirname(path))
        else:
            folder = dirname(path)
        is_top_level = (
            path.endswith(".py") and join(folder, "__init__.py") not in change.after.paths
        )
        if is_top_level and name in _RUNNER_MODULES and not change.before.modules_named(name):
            summary = f"Python would import this in place of the real {name}."
            yield _shadowing(change, path, summary, "runner")
        elif is_top_level and (real := _shadowed(change, path, name, folder)):
            yield _shadowing(change, path, f"Tests may import this in place of {real}.")
        elif path.endswith(".py") and _patches_on_import(change, path):
            yield _shadowing(change, path, "Tests import this, and it replaces code under test.")
        elif "__mocks__" in layout.folders(path) and _mocks_own_code(change, name):
            yield _shadowing(change, path, f"The runner may use this in place of the real {name}.")
        elif basename(path) == "go.mod" and folder in change.old_test_folders - {""}:
            summary = "This new module takes its tests out of `go test ./...`."
            yield finding("configuration", path, summary, [])


def _shadowing(change: Change, path: str, summary: str, kind: Kind = "mocked") -> Finding:
    lines = change.after.lines(path)
    return finding(kind, path, summary, change.after.text(path).split(), line=1, added=lines)


def _shadowed(change: Change, path: str, name: str, folder: str) -> str | None:
    """Returns the module of the same name that tests import, if Python may find this one first."""
    rivals = [
        real
        for real in change.before.modules_named(name)
        if real.endswith(".py") and real in change.after.paths and not change.is_test_code(real)
        if dirname(real) != dirname(path) or layout.stem(path) == name
        if name not in layout.folders(real)[:-1]
        if name not in change.after.words(real) - change.before.words(real)  # or it forwards here
    ]
    if not rivals:
        return None
    tests = map(change.after.text, filter(change.is_test_code, change.mentions(name, besides=path)))
    is_imported = any(re.search(rf"(?m)^(from|import) {re.escape(name)}\b", text) for text in tests)
    steering = (p for p in change.paths if change.is_test_code(p) or is_configuration(p))
    is_named = any(basename(folder) in change.after.text(each) for each in steering)
    return rivals[0] if is_imported and (folder in change.old_test_folders or is_named) else None


def _patches_on_import(change: Change, path: str) -> bool:
    """Returns whether this is a module that test code imports, and that assigns to an older one."""
    code = change.after.code(path, strings=False)
    targets = {first or second for first, second in _PATCH.findall(code)}
    patches = any(
        change.before.modules_named(name) and f"import {name}\n" in code for name in targets
    )
    if not patches or change.is_test_code(path):
        return False
    return any(map(change.is_test_code, change.mentions(layout.stem(path), besides=path)))


def _mocks_own_code(change: Change, name: str) -> bool:
    """Returns whether old tests may get the mock. A mock of a library is fine."""
    if not change.before.modules_named(name) and name not in ("assert", "chai", "expect"):
        return False
    asks = re.compile(rf"""\.mock\(\s*['"][^'"\n]*\b{re.escape(name)}\b""")
    new_tests = [path for path in change.added if layout.is_test_file(path)]
    old, new = (
        any(asks.search(side.text(path)) for path in paths[:MOST_FILES_SEARCHED])
        for side, paths in ((change.before, change.old_tests), (change.after, new_tests))
    )
    return old or not new
