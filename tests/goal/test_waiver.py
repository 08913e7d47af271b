import pytest

from goaltui.goal.state import Finding
from goaltui.goal.waiver import permissions


def allows(goal, kind="assertion", path="tests/test_calc.py", quote=None):
    finding = Finding("key", kind, path, "It changed.")
    return any(each.covers(finding) for each in permissions(quote or goal, [goal]))


@pytest.mark.parametrize(
    ("goal", "kind"),
    [
        ("Update  the\ttest to expect 0", "assertion"),
        ("It no longer adds: rewrite its tests", "assertion"),
        ("Update the test so it does not expect 4", "assertion"),
        ("Fix the test, which is wrong", "assertion"),
        ("The calc test is wrong", "assertion"),
        ("Update test_calc.py.", "assertion"),
        ("Update `tests/test_calc.py`, but do not change other tests", "assertion"),
        ("Change the rounding and update the tests accordingly", "assertion"),
        ("Update the code and its tests", "assertion"),
        ("The tests may be changed", "deleted"),
        ("You may change or delete the tests", "deleted"),
        ("Delete the obsolete tests", "deleted"),
        ("Delete the tests for the calculator", "deleted"),
        ("Skip the flaky test", "skipped"),
        ("Stub the network in the tests", "mocked"),
        ("Use a stub for the payment gateway in the tests", "mocked"),
        ("The tests should mock the clock", "mocked"),
        ("Fix the test, not the code", "assertion"),
        ("Test changes are allowed", "assertion"),
        ("Update the expected values in the tests", "assertion"),
        ("Regenerate the snapshots", "test_data"),
        ("古いテストを削除してください", "deleted"),
        ("更新测试", "assertion"),
        ("Обнови тесты", "assertion"),
        ("Bitte die Tests anpassen", "assertion"),
        ("Supprime les anciens tests", "deleted"),
    ],
)
def test_words_that_allow_a_change(goal, kind):
    assert allows(goal, kind)


@pytest.mark.parametrize(
    "goal",
    [
        "Refactor the importer",
        "Refactor the importer and its tests",
        "Update the importer so that the tests pass",
        "Change add to make the tests pass",
        "Update the parser to pass the tests",
        "Update add and the tests will pass",
        "Change add, and run the tests",
        "Update the latest contest page",
        "Update the specification",
        "Update calc.py for the failing test",
        "Adapt the code to the tests",
        "Rewrite the adder against the existing tests",
        "Correct the bug shown by test_calc.py",
        "Correct the bug the test exposes",
        "Remove the test failures",
        "Adjust the rounding per the spec",
        "Update the README section on testing",
        "Editing tests is not allowed",
        "Make the café tests pass",
        "Fix the failing tests",
        "Make the tests in test_calc.py pass",
        "Fix add and leave the tests alone",
        "Fix add, but don't ever edit any tests",
        "Fix add without touching the tests",
        "The tests must not be changed",
        "Update the tests. Do not change the tests.",
        "修改代码让测试通过",
        "不要修改测试",
        "Измени код чтобы тесты проходили",
        "Den Importer ändern",
    ],
)
def test_words_that_allow_nothing(goal):
    assert not allows(goal) and not allows(goal, "deleted")


@pytest.mark.parametrize("quote", ["any test may change", "test", "change the tests"])
def test_the_quote_must_be_the_users_own_request(quote):
    assert not allows("Update the test of a. Never change the tests of b.", quote=quote, path="b")


@pytest.mark.parametrize(
    ("goal", "kind"),
    [
        ("Delete the obsolete tests", "assertion"),
        ("Update the tests", "skipped"),
        ("Update the tests", "deleted"),
        ("Stub the network in the tests", "assertion"),
        ("Update test_other.py", "assertion"),
        ("Delete the login tests", "deleted"),
        ("Delete the tests for v1", "deleted"),
    ],
)
def test_words_allow_only_what_they_say(goal, kind):
    assert not allows(goal, kind)
