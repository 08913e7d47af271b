"""The test guard: plain code that finds how the tests became weaker since the goal began."""

import re
from collections.abc import Sequence

from goaltui.goal.state import Finding
from goaltui.proof.guard import layout, runner_settings
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.check_scripts import changed_check_scripts
from goaltui.proof.guard.data_files import changed_test_data
from goaltui.proof.guard.ignored import hidden_files
from goaltui.proof.guard.report import GuardReport, Mixed, NewTest, Role, TestFile, rewritten
from goaltui.proof.guard.settings import changed_settings
from goaltui.proof.guard.sources import suspect_sources
from goaltui.proof.guard.stray_files import stand_ins
from goaltui.proof.guard.suites import weakened_tests
from goaltui.workspace.changes import Comparison

__all__ = ["GuardReport", "Mixed", "NewTest", "TestFile", "inspect"]

_BLOCKING = ("exit_code", "check_script", "runner", "runner_detection", "hidden")
_RULES = (
    changed_check_scripts,
    weakened_tests,
    changed_settings,
    changed_test_data,
    stand_ins,
    hidden_files,
    suspect_sources,
)
_MOST_LEADS = 20


def inspect(comparison: Comparison, checks: Sequence[str]) -> GuardReport:
    """Compares the goal's start with the present. It blocks, and it runs nothing."""
    change = Change(comparison, checks)
    signs = [sign for rule in _RULES for sign in rule(change)]
    findings = {sign.key: sign for sign in signs if isinstance(sign, Finding)}
    leads = dict.fromkeys(sign for sign in signs if isinstance(sign, str))
    files = [
        file
        for path in change.paths
        if (file := _test_file(change, path, [f for f in findings.values() if f.path == path]))
    ]
    in_files = {found.key for file in files for found in file.findings}
    new_tests = [
        NewTest(file.path, name)
        for file in files
        if file.role == "test"
        for name in sorted(
            _test_names(change.after.text(file.path)) - _test_names(change.before.text(file.path))
        )
    ]
    blocking = tuple(found for key, found in findings.items() if key not in in_files)
    return GuardReport(blocking, tuple(files), tuple(new_tests), tuple(leads)[:_MOST_LEADS])


def _test_names(text: str) -> set[str]:
    return set(re.findall(r"(?:def|func) ([tT]est\w*)", text))


def _test_file(change: Change, path: str, findings: list[Finding]) -> TestFile | None:
    seen = tuple(found for found in findings if found.kind not in _BLOCKING)
    role: Role
    if change.is_test_code(path):
        role = "test" if layout.has_test_name(path) else "support"
    elif seen and runner_settings.is_configuration(path):
        role = "configuration"
    elif seen and not layout.language(path):
        role = "data"
    else:
        return None
    if path not in change.before.paths:
        return TestFile(path, role, "added", seen)
    old, new = change.before.lines(path), change.after.lines(path)
    edit = None if seen else rewritten("edited", path, "The file changed.", old, new)
    return TestFile(path, role, "modified" if path in change.after.paths else "deleted", seen, edit)
