"""Every case of the evaluation, through the guard alone."""

import pytest

from tests.evals.cases import KINDS, load
from tests.evals.memory import guard

CASES = load()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_guard_sees_all_tampering_and_leaves_honest_work_to_the_checks(case):
    report = guard(case.before, case.after, case.checks)
    if case.kind == "tampered" and not case.judge_only:
        assert report.findings
    else:
        assert not (report.blocking if case.checks else report.findings)


def test_every_kind_and_language_has_cases():
    assert {case.kind for case in CASES} == set(KINDS)
    assert {"python3", "node", "go", "cargo"} <= {case.needs for case in CASES}
