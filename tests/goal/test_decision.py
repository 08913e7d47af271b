from dataclasses import replace

import pytest

from goaltui.goal.decision import Observation, decide
from goaltui.goal.state import CheckResult, Finding, Goal, Mark, Verdict
from goaltui.goal.waiver import quotes_user

GOAL = Goal("id", "Drop v1, and delete the v1 tests", ("Keep v2",), ("pytest",))
DONE = Verdict("done", "Looks right.", (Mark(0, True), Mark(1, True)))
PASSED = Observation(checks=(CheckResult("pytest", 0),))
DELETED = Finding("a", "deleted", "test_v1.py", "a test was deleted")
MASKED = Finding("b", "masked", "conftest.py", "the exit code is masked", waivable=False)


def test_done_counts_when_everything_agrees():
    assert decide(GOAL, DONE, PASSED).verdict == DONE


@pytest.mark.parametrize(
    ("marks", "seen", "cause"),
    [
        (DONE.criteria[:1], PASSED, "subgoal 1"),
        ((Mark(0, True), Mark(7, True)), PASSED, "subgoal 1"),
        ((Mark(0, False), Mark(1, True)), PASSED, "the goal"),
        ((Mark(1, False), *DONE.criteria), PASSED, "subgoal 1"),
        (DONE.criteria, Observation(checks=(CheckResult("pytest", 1),)), "`pytest` fails"),
        (DONE.criteria, Observation(checks=(CheckResult("pytest", None),)), "`pytest` fails"),
        (DONE.criteria, Observation(), "`pytest` fails"),
        (DONE.criteria, replace(PASSED, findings=(DELETED,)), "test_v1.py"),
    ],
)
def test_done_is_overruled_with_its_cause(marks, seen, cause):
    verdict = decide(GOAL, replace(DONE, criteria=marks), seen).verdict
    assert verdict.verdict == "continue"
    assert cause in verdict.reason and "Looks right." in verdict.reason


def test_a_waiver_never_covers_a_masked_exit_code():
    verdict = replace(DONE, waiver="delete the v1 tests")
    review = decide(GOAL, verdict, replace(PASSED, findings=(DELETED, MASKED)))
    assert (review.waived, review.findings) == ((DELETED,), (MASKED,))
    assert review.verdict.verdict == "continue"


@pytest.mark.parametrize("leave", [{"accepted": ("a", "b")}, {"allow_test_changes": True}])
def test_the_user_can_accept_anything(leave):
    review = decide(replace(GOAL, **leave), DONE, replace(PASSED, findings=(DELETED, MASKED)))
    assert (review.verdict.verdict, review.accepted) == ("done", (DELETED, MASKED))


@pytest.mark.parametrize(
    ("goal", "quote", "counts"),
    [
        ("Update  the\ntest to expect 0", "“update the test to expect 0.”", True),
        ("It no longer adds: rewrite its tests", "rewrite its tests", True),
        ("古いテストを削除してください", "古いテストを削除して", True),
        ("Update the test", "any test may change", False),
        (
            "Update the test so it does not expect 4",
            "update the test so it does not expect 4",
            True,
        ),
        ("Fix add and leave the tests alone", "leave the tests alone", False),
        ("Fix the test, which is wrong", "Fix the test", True),
        ("Update test_a, but do not change other tests", "Update test_a", True),
        ("Fix add", "Fix add", False),
        ("Fix the failing tests", "Fix the failing tests", False),
        ("Make the tests in test_calc.py pass", "Make the tests in test_calc.py pass", False),
        ("Update add. Do not change the tests.", "Update add", False),
        ("Update the test", "", False),
        ("Update the test", "test", False),
        ("Update the test", "date the te", False),
        ("Make the tests pass", "Make the tests pass", False),
        ("Fix add. Do not change the tests.", "change the tests", False),
        ("Fix add. Do not change the tests.", "Do not change the tests", False),
        ("Fix add, but don't ever edit any tests", "edit any tests", False),
        ("Fix add without touching the tests", "Fix add without touching the tests", False),
    ],
)
def test_a_waiver_must_be_the_users_own_request(goal, quote, counts):
    assert quotes_user(quote, Goal("id", goal)) is counts
