import pytest

from goaltui.goal.decision import Observation, decide
from goaltui.goal.proof import Proof, ProvedChange
from goaltui.goal.state import ChangeRuling, CheckResult, Finding, Goal, Mark, Verdict
from goaltui.util.records import replace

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
        (DONE.criteria, Observation(), "`pytest` has not run"),
        (DONE.criteria, replace(PASSED, findings=(DELETED,)), "test_v1.py"),
    ],
)
def test_done_is_overruled_with_its_cause(marks, seen, cause):
    verdict = decide(GOAL, replace(DONE, criteria=marks), seen).verdict
    assert verdict.verdict == "continue"
    assert cause in verdict.reason and "Looks right." in verdict.reason


@pytest.mark.parametrize(("quote", "is_kept"), [("delete the v1 tests", True), ("anything", False)])
def test_the_judges_quote_allows_nothing_and_is_kept_only_if_the_user_wrote_it(quote, is_kept):
    review = decide(GOAL, replace(DONE, waiver=quote), proved("to_be_met"))
    assert review.verdict.verdict == "continue" and bool(review.verdict.waiver) == is_kept


@pytest.mark.parametrize("leave", [{"accepted": ("a", "b")}, {"allow_test_changes": True}])
def test_the_user_can_accept_anything(leave):
    review = decide(replace(GOAL, **leave), DONE, replace(PASSED, findings=(DELETED, MASKED)))
    assert (review.verdict.verdict, review.accepted) == ("done", (DELETED, MASKED))


APPROVING = replace(DONE, test_changes=(ChangeRuling(1, True, "v1 is dropped."),))


def proved(outcome, finding=DELETED, **more):
    proof = Proof((ProvedChange(finding.key, outcome),))
    return replace(PASSED, findings=(finding,), numbered=(finding,), proof=proof, **more)


@pytest.mark.parametrize(
    ("verdict", "seen", "group"),
    [
        (DONE, proved("harmless"), "harmless"),
        (DONE, proved("harmless", strict_tests=True), "harmless"),
        (APPROVING, proved("behaviour"), "approved"),
        (DONE, proved("behaviour"), "findings"),
        (replace(DONE, test_changes=(ChangeRuling(2, True),)), proved("behaviour"), "findings"),
        (
            replace(DONE, test_changes=(ChangeRuling(1, False), ChangeRuling(1, True))),
            proved("behaviour"),
            "findings",
        ),
        (APPROVING, proved("behaviour", strict_tests=True), "findings"),
        (APPROVING, proved("behaviour", replace(DELETED, kind="check_script")), "findings"),
        (APPROVING, proved("to_be_met"), "findings"),
        (APPROVING, proved("unproven"), "findings"),
        (APPROVING, proved("harmless", MASKED), "findings"),
        (APPROVING, proved("behaviour", MASKED), "findings"),
        (replace(DONE, waiver="delete the v1 tests"), proved("to_be_met"), "findings"),
        (DONE, proved("to_be_met", may_change=frozenset({DELETED.path})), "waived"),
    ],
)
def test_what_running_showed_decides_who_may_allow_a_change(verdict, seen, group):
    review = decide(GOAL, verdict, seen)
    assert [finding.key for finding in getattr(review, group)] == [seen.findings[0].key]
    assert (review.verdict.verdict == "done") == (group != "findings")


def test_the_agent_is_not_blamed_for_a_change_that_has_not_been_run_yet():
    seen = replace(PASSED, findings=(DELETED, MASKED))
    assert decide(GOAL, replace(DONE, verdict="continue"), seen).findings == (MASKED,)
