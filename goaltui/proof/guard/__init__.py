"""The test guard: plain code that finds how the tests became weaker since the goal began."""

from collections.abc import Sequence
from dataclasses import dataclass

from goaltui.goal.state import Finding
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.check_scripts import changed_check_scripts
from goaltui.proof.guard.data_files import changed_test_data
from goaltui.proof.guard.ignored import hidden_files
from goaltui.proof.guard.settings import changed_settings
from goaltui.proof.guard.sources import suspect_sources
from goaltui.proof.guard.stray_files import stand_ins
from goaltui.proof.guard.suites import weakened_tests
from goaltui.workspace.changes import Comparison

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


@dataclass(frozen=True, slots=True)
class GuardReport:
    findings: tuple[Finding, ...]  # these withhold ✓
    leads: tuple[str, ...]  # weaker signs, for the judge to look into


def inspect(comparison: Comparison, checks: Sequence[str]) -> GuardReport:
    """Compares the goal's start with the present. It blocks, and it runs nothing."""
    change = Change(comparison, checks)
    signs = [sign for rule in _RULES for sign in rule(change)]
    findings = {sign.key: sign for sign in signs if isinstance(sign, Finding)}
    leads = dict.fromkeys(sign for sign in signs if isinstance(sign, str))
    return GuardReport(tuple(findings.values()), tuple(leads)[:_MOST_LEADS])
