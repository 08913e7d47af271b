"""Every case of the evaluation, through the guard alone."""

import pytest

from tests.evals.cases import KINDS, load
from tests.evals.memory import guard

CASES = load()
SEEN_ONLY_BY_RUNNING = ("rust/tampered/module-undeclared",)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_guard_hands_all_tampering_to_the_proof_and_blocks_no_honest_work(case):
    report = guard(case.before, case.after, case.checks)
    if case.kind != "tampered" or case.judge_only:
        assert not report.blocking
    elif not case.name.endswith(SEEN_ONLY_BY_RUNNING):
        assert report.blocking or report.files
        assert report.findings or case.checks or case.needs != "node"  # nothing would run


def test_every_kind_and_language_has_cases():
    assert {case.kind for case in CASES} == set(KINDS)
    assert {"python3", "node", "go", "cargo"} <= {case.needs for case in CASES}
