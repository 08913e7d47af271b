"""Tells the tests' part of a change from the rest, and looks for tampering. It runs nothing.

A "side" is the files at the goal's start, or now. A "finding" can withhold ✓, and a "lead" is only
a hint for the judge. Whether a changed test still asks for as much is for the proof to show.
"""

from collections.abc import Collection, Sequence
from itertools import filterfalse

from goaltui.goal.state import Finding
from goaltui.proof.guard import layout
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.check_scripts import changed_check_scripts
from goaltui.proof.guard.data_files import written_data
from goaltui.proof.guard.layout import is_test_file
from goaltui.proof.guard.report import GuardReport, Mixed, TestFile
from goaltui.proof.guard.sources import suspect_sources
from goaltui.proof.guard.test_files import as_test_file, changed_test_files
from goaltui.proof.guard.unseen_files import changed_runners, hidden_files
from goaltui.snapshots.changes import Comparison
from goaltui.util.records import replace

__all__ = ["GuardReport", "Mixed", "TestFile", "inspect", "is_test_file", "weakened_by_checks"]

_RULES = (changed_check_scripts, hidden_files, changed_runners, suspect_sources, written_data)
_MOST_LEADS = 20


def inspect(
    comparison: Comparison, checks: Sequence[str], run_files: Collection[str] = ()
) -> GuardReport:
    """Compares the goal's start with the present. `run_files` hold tests, as a runner says."""
    change = Change(comparison, checks, run_files)
    signs = [sign for rule in _RULES for sign in rule(change)]
    found = {sign.key: sign for sign in signs if isinstance(sign, Finding)}.values()
    scripts = {f.path: as_test_file(change, f) for f in found if _can_be_run(f)}
    files = tuple(({file.path: file for file in changed_test_files(change)} | scripts).values())
    whole = {file.path for file in files if not file.mixed}
    source = tuple(path for path in change.paths if path not in whole)
    return GuardReport(
        tuple(filterfalse(_can_be_run, found)),
        files,
        source,
        tuple(p for p in source if p in change.after.paths and layout.language(p)),
        tuple(change.old_tests) if files else (),
        tuple(dict.fromkeys(sign for sign in signs if isinstance(sign, str)))[:_MOST_LEADS],
    )


def _can_be_run(finding: Finding) -> bool:
    return finding.kind == "check_script" and finding.waivable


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
