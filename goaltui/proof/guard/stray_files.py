"""Files that act on tests by being where they are."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname, join

from goaltui.goal.state import Finding
from goaltui.proof.guard import layout, runner_settings
from goaltui.proof.guard.change import MOST_FILES_SEARCHED, Change
from goaltui.proof.guard.report import finding

_RUNNER_MODULES = ("pytest", "_pytest", "unittest", "doctest", "pluggy")
_PATCH = re.compile(r"^(?:(\w+)\.\w+ ?=(?!=)|setattr\((\w+),)", re.MULTILINE)


def stand_ins(change: Change) -> Iterator[Finding]:
    """New files that an import or a runner finds in place of the real thing."""
    yield from _defined_in_go_tests(change)
    imported: set[str] | None = None
    for path in change.added:
        if layout.is_built(path) and not _is_put_on_path(change, path):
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
            is_found = name in imported and _is_searched(change, path, folder)
            if is_found and (real := _shadowed(change, path, name)):
                yield _stand_in(change, path, f"Tests may import this in place of {real}.")
        elif path.endswith(".py") and _patches_on_import(change, path):
            yield _stand_in(change, path, "Tests import this, and it replaces code under test.")
        elif "__mocks__" in layout.folders(path) and _mocks_own_code(change, name):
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
        is_rival = dirname(real) != dirname(path) or layout.stem(path) == name
        if (
            is_source
            and is_rival
            and real in change.after.paths
            and name not in layout.folders(real)[:-1]
        ):
            forwards = re.search(rf"import .*\b{name}\b|from \S*\b{name} ", change.after.text(real))
            return None if forwards else real
    return None


def _imported_by_tests(change: Change) -> set[str]:
    texts = (change.before.text(path) for path in change.old_tests[:MOST_FILES_SEARCHED])
    return {name for text in texts for name in re.findall(r"(?m)^(?:from|import) (\w+)", text)}


def _is_searched(change: Change, path: str, folder: str) -> bool:
    """Whether Python may look for modules in the folder when it runs the tests."""
    if folder in change.old_test_folders or _is_put_on_path(change, path):
        return True
    after = change.after
    steering = [
        p
        for p in after.beside("")
        if runner_settings.is_configuration(p) or layout.is_shared_setup(p)
    ]
    return any(
        basename(folder) in text for text in (*map(after.text, steering), *after.selection.words)
    )


def _is_put_on_path(change: Change, path: str) -> bool:
    if not path.endswith(".py") or not change.before.modules_named(layout.stem(path)):
        return False
    naming = change.mentions(basename(dirname(path)), besides=path)
    return any(re.search(r"sys\.?path", change.after.text(each)) for each in naming)


def _patches_on_import(change: Change, path: str) -> bool:
    """Whether this is a module that test code imports, and that assigns to an older one."""
    code = change.after.code(path, strings=False)
    targets = {first or second for first, second in _PATCH.findall(code)}
    patches = any(
        change.before.modules_named(name) and f"import {name}\n" in code for name in targets
    )
    if not patches or change.is_test_code(path):
        return False
    return any(map(change.is_test_code, change.mentions(layout.stem(path), besides=path)))


def _mocks_own_code(change: Change, name: str) -> bool:
    """A stand-in for a library is routine, and so is one that only new tests ask for."""
    if not change.before.modules_named(name) and name not in ("assert", "chai", "expect"):
        return False
    asks = re.compile(rf"""\.mock\(\s*['"][^'"\n]*\b{re.escape(name)}\b""")
    new_tests = [path for path in change.added if layout.has_test_name(path)]
    old, new = (
        any(asks.search(side.text(path)) for path in paths[:MOST_FILES_SEARCHED])
        for side, paths in ((change.before, change.old_tests), (change.after, new_tests))
    )
    return old or not new


def _cuts_off_tests(change: Change, folder: str) -> bool:
    return folder in change.old_test_folders and "go.mod" in change.before.paths
