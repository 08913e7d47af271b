"""Finds names that old tests use, and that now mean something else."""

import re
from collections.abc import Collection, Iterator
from posixpath import dirname, join

from goaltui.goal.state import Finding
from goaltui.proof.guard import layout
from goaltui.proof.guard.additions import bound_names
from goaltui.proof.guard.catalog import Catalog, of_kind, steps_of
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.imports import imported, redirected
from goaltui.proof.guard.outline import Unit
from goaltui.proof.guard.project import words
from goaltui.proof.guard.report import finding

_ATTRIBUTE_OR_KEYWORD = re.compile(r"(?<!self)(?<!this)\.\w+|\w+[=:](?![=:])")


def redefined_names(catalog: Catalog, scopes: Collection[Unit]) -> Iterator[Finding]:
    """`scopes` are the files and suites that hold old tests or set them up."""
    change, newcomers = catalog.change, set(catalog.newcomers)
    helpers = {unit.name for unit in of_kind(catalog.old, "helper")}  # these may move between files
    for path, new in catalog.new.items():
        if new[0] not in scopes:
            continue
        old = catalog.old[path]
        used = _used_names(change, path, old)
        imports = imported(steps_of(unit for unit in new if unit not in newcomers))
        offsets = dict.fromkeys(redirected(change, imported(steps_of(old)), imports), 0)
        known = {name for name, _ in _definitions(old, set(old))}
        known |= {name for step in steps_of(old) for name in bound_names(step)}
        for name, start in _definitions(new, scopes):
            if name not in known and name not in helpers:
                offsets[name] = start
        for name in sorted(used & offsets.keys()):
            summary = f"`{name}` is now redefined or imported from elsewhere."
            identity = [name, imports[name].module if name in imports else ""]
            line = change.after.line_at(path, offsets[name])
            yield finding("mocked", path, summary, identity, line=line)


def _definitions(units: list[Unit], scopes: Collection[Unit]) -> Iterator[tuple[str, int]]:
    """Returns the names that are defined directly in the scopes, each with its offset."""
    for unit in units:
        is_class = unit.kind == "suite" and unit.path.endswith(".py")
        if (unit.kind == "helper" or is_class) and unit.parent in scopes:
            yield unit.name, unit.start
        for step in unit.steps if unit in scopes else ():
            yield from ((name, step.start) for name in bound_names(step) if not step.frames)


def _used_names(change: Change, path: str, old: list[Unit]) -> set[str]:
    before = change.before
    codes = (step.code for step in steps_of(old) if step.kind != "import")
    used = {word for code in codes for word in words(_ATTRIBUTE_OR_KEYWORD.sub(" ", code))}
    if path.endswith("_test.go"):  # every test of the package sees what this file defines
        for each in change.paths:
            if dirname(each) == dirname(path) and not layout.is_test_file(each):
                used |= before.definitions(each) - change.after.definitions(each)
    elif path.endswith("conftest.py"):  # its fixtures override those of the folders above
        folders = layout.folders(path)
        for depth in range(len(folders)):
            used |= before.definitions(join("", *folders[:depth], "conftest.py"))
    elif path.endswith(".py"):
        used |= {unit.name for unit in old if unit.kind == "test"}
    elif layout.language(path) == "javascript":
        used |= {"it", "test", "describe"} & before.words(path)
    return used
