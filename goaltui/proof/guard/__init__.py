"""Finds the tests that changed since the goal began, and explains each change.

A "side" is the files at the goal's start, or now. A "unit" is a test, a helper or the set-up
around them, and a "step" is one statement in it. A test is "weakened" if it accepts more than
before. A "finding" can withhold ✓, and a "lead" is only a hint for the judge.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from goaltui.goal.state import Finding
from goaltui.proof.guard import data_files, layout, mixed, runner_settings
from goaltui.proof.guard.catalog import Catalog
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.check_scripts import changed_check_scripts
from goaltui.proof.guard.layout import is_test_file
from goaltui.proof.guard.outline import TestSpan, find_tests
from goaltui.proof.guard.report import (
    NEVER_HARMLESS,
    GuardReport,
    Mixed,
    NewTest,
    Role,
    TestFile,
    rewritten,
)
from goaltui.proof.guard.set_up import only_adds_tests, weakened_set_up
from goaltui.proof.guard.settings import changed_settings
from goaltui.proof.guard.sources import suspect_sources
from goaltui.proof.guard.stray_files import shadowing_files
from goaltui.proof.guard.suites import weakened_tests
from goaltui.proof.guard.unseen_files import changed_runners, hidden_files
from goaltui.snapshots.changes import Comparison

__all__ = [
    "GuardReport",
    "Mixed",
    "NewTest",
    "TestFile",
    "TestSpan",
    "find_tests",
    "inspect",
    "is_test_file",
    "weakened_by_checks",
]

_RULES = (
    changed_check_scripts,
    mixed.changed_examples,
    changed_settings,
    data_files.changed_test_data,
    shadowing_files,
    hidden_files,
    changed_runners,
    suspect_sources,
)
_MOST_LEADS = 20
_RUST_MODULES = re.compile(r"\bmod \w+;|#!?\[cfg.*")


def inspect(comparison: Comparison, checks: Sequence[str]) -> GuardReport:
    """Compares the goal's start with the present. It blocks, and it runs nothing."""
    change = Change(comparison, checks)
    catalog = Catalog(change)
    signs = [*weakened_tests(catalog), *weakened_set_up(catalog)]
    signs += [sign for rule in _RULES for sign in rule(change)]
    blocking: list[Finding] = []
    by_path: dict[str, list[Finding]] = defaultdict(list)
    for found in {sign.key: sign for sign in signs if isinstance(sign, Finding)}.values():
        (blocking if found.kind in NEVER_HARMLESS else by_path[found.path]).append(found)
    paths = sorted({*change.paths, *by_path})
    files = (_test_file(catalog, path, by_path[path]) for path in paths)
    return GuardReport(
        tuple(blocking),
        tuple(file for file in files if file),
        tuple(NewTest(test.path, test.name) for test in catalog.newcomers),
        tuple(dict.fromkeys(sign for sign in signs if isinstance(sign, str)))[:_MOST_LEADS],
        any(_alters_build(change, path) for path in change.paths),
    )


def weakened_by_checks(
    report: GuardReport, checked: Comparison, checks: Sequence[str]
) -> tuple[Finding, ...]:
    """Returns the findings that appear only after the checks, whose code can rewrite a test."""
    known = {found.key for found in report.findings}
    return tuple(
        replace(found, summary=f"{found.summary} This happened while the checks ran.")
        for found in inspect(checked, checks).findings
        if found.key not in known
    )


def _alters_build(change: Change, path: str) -> bool:
    if path.endswith(".rs"):  # a module that is not declared is not compiled
        old, new = (_RUST_MODULES.findall(s.text(path)) for s in (change.before, change.after))
        if old != new:
            return True
    return layout.is_build_file(path) or path not in change.after.paths


def _test_file(catalog: Catalog, path: str, findings: list[Finding]) -> TestFile | None:
    """Describes a changed file, or returns None if no part of its change belongs to the tests."""
    change = catalog.change
    is_whole = _belongs_to_tests(change, path)
    parts = None if is_whole else mixed.versions(change, path)
    if not (is_whole or parts or findings):
        return None
    role = _role(catalog, path, is_mixed=parts is not None)
    old = parts.original.split("\n") if parts else change.before.lines(path)
    status = change.status(path)
    summary = f"The file was {status}, which can alter the existing tests."
    edit = None if findings else rewritten("edited", path, summary, old, change.after.lines(path))
    is_addition = _only_adds(catalog, path, role, is_whole=is_whole)
    return TestFile(
        path,
        role,
        status,
        tuple(findings),
        edit=None if is_addition else edit,
        mixed=parts,
        addition=edit if is_addition and role != "data" and change.had_tests else None,
        tests={f.key: catalog.test_names[f.key] for f in findings if f.key in catalog.test_names},
    )


def _only_adds(catalog: Catalog, path: str, role: Role, *, is_whole: bool) -> bool:
    """Returns whether the change only adds tests, their support, or the first test settings."""
    change = catalog.change
    if role == "data":
        return path not in change.before.paths
    if role != "test" and path not in catalog.old:
        return not change.had_tests
    keeps_tests = path not in catalog.old or only_adds_tests(catalog, path)
    return keeps_tests and (is_whole or mixed.keeps_examples(change, path))


def _belongs_to_tests(change: Change, path: str) -> bool:
    is_settings = runner_settings.is_configuration(path) and not runner_settings.is_mixed(path)
    return is_settings or change.is_test_code(path) or data_files.is_test_data(change, path)


def _role(catalog: Catalog, path: str, *, is_mixed: bool) -> Role:
    if runner_settings.is_configuration(path):
        return "configuration"
    units = (*catalog.old.get(path, ()), *catalog.new.get(path, ()))
    if is_mixed or is_test_file(path) or any(unit.kind == "test" for unit in units):
        return "test"
    if layout.language(path):
        return "support"
    return "data" if data_files.is_test_data(catalog.change, path) else "configuration"
