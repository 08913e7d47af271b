"""The found check: finding it, and comparing it with the start test by test."""

import pytest

from goaltui.proof.saved_checks import remembered_found_check
from tests.proof.projects import PYTEST

SHOP = "def greet():\n    return 'Hello'\n"
GREET = "import shop\n\n\ndef test_greet():\n    assert shop.greet() == 'Hello'\n"
OLD_FAILURE = "def test_database():\n    raise ConnectionError\n"
FILES = {"shop.py": SHOP, "test_greet.py": GREET, "test_database.py": OLD_FAILURE}
MORE = {"shop.py": f"{SHOP}MORE = 1\n"}


@pytest.fixture(autouse=True)
def quick_pytest(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def broken(proved):
    return [test.name for test in proved.check.tests.broken]


async def test_an_old_failure_holds_up_nothing_and_is_named(project):
    (made := project(FILES)).write(MORE)
    proved = await made.prove(found=PYTEST)
    assert proved.is_done and proved.check.exit_code == 1 and proved.review.is_proved
    assert proved.check.tests.old_failures == ("test_database.py: test_database",)


async def test_a_new_failure_is_seen_behind_a_suite_that_already_fails(project):
    (made := project(FILES)).edit("shop.py", "Hello", "Helo")
    proved = await made.prove(found=f"{PYTEST} test_database.py && {PYTEST} test_greet.py")
    assert not proved.is_done and broken(proved) == ["test_greet.py: test_greet"]


async def test_a_new_failure_is_seen_behind_an_old_one_that_would_end_the_run(project):
    made = project(FILES | {"pytest.ini": "[pytest]\naddopts = -x\n"})
    made.edit("shop.py", "Hello", "Helo")
    proved = await made.prove(found=PYTEST)
    assert not proved.is_done and broken(proved) == ["test_greet.py: test_greet"]
    assert "Helo" in proved.check.tests.broken[0].output


@pytest.mark.parametrize(
    "edits",
    [
        {"test_new.py": "def test_new():\n    assert 0\n"},
        {"shop.py": "def greet(:\n"},
        {"shop.py": "import os\nos._exit(1)\n"},
    ],
    ids=["a new test fails", "a file does not load", "the runner dies"],
)
async def test_other_new_failures_get_no_tick(project, edits):
    (made := project(FILES)).write(edits)
    assert not (await made.prove(found=PYTEST)).check.passed


async def test_an_old_failure_may_move_to_another_file(project):
    (made := project(FILES)).shell("mv test_database.py test_storage.py")
    assert (await made.prove(found=PYTEST)).check.passed


@pytest.mark.parametrize(("needs_company", "is_flaky"), [(False, True), (True, False)])
async def test_a_test_is_flaky_only_if_it_passes_among_the_others(
    project, tmp_path, needs_company, is_flaky
):
    fails = "'test_database' in sys.modules" if needs_company else "not os.path.exists(MARK)"
    test = f"import os, sys, shop\nMARK = '{tmp_path}/ran'\n\n\ndef test_it():\n"
    test += (
        f"    if hasattr(shop, 'MORE') and {fails}:\n        open(MARK, 'w')\n        assert 0\n"
    )
    (made := project(FILES | {"test_it.py": test})).write(MORE)
    proved = await made.prove(found=PYTEST)
    assert proved.is_done == is_flaky == bool(proved.check.tests.flaky)


@pytest.mark.parametrize(
    ("work", "outcomes"),
    [
        ("sed -i s/test_greet/test_hello/ test_greet.py", {}),
        ("rm test_greet.py; echo '# More' >> shop.py", {"test_greet.py": "behaviour"}),
    ],
    ids=["renamed", "deleted"],
)
async def test_a_passing_test_may_be_renamed_but_dropping_it_needs_approval(
    project, work, outcomes
):
    (made := project(FILES | {"test_ok.py": "def test_ok():\n    pass\n"})).shell(work)
    assert (await made.prove(found=PYTEST)).outcomes == outcomes


@pytest.mark.parametrize(
    ("before", "after", "holds", "is_examined"),
    [("0", "1", False, False), ("1", "1", True, False), ("1", "0", True, True)],
)
async def test_with_no_report_the_exit_codes_decide(project, before, after, holds, is_examined):
    (made := project({"code": before})).write({"code": after})
    proved = await made.prove(found="exit $(cat code)")
    assert (proved.is_done, proved.review.is_proved) == (holds, is_examined)


async def test_a_found_check_that_hangs_gives_no_tick(project):
    (made := project({"seconds": "0"})).write({"seconds": "600"})
    assert not (await made.prove(found="sleep $(cat seconds)", check_timeout=0.5)).is_done


@pytest.mark.parametrize("recipe", ["not-installed run", "echo no tests yet"])
async def test_a_command_that_runs_no_tests_gives_way_to_one_that_does(project, recipe):
    (made := project(FILES | {"Makefile": f"test:\n\t{recipe}\n"})).write(MORE)
    proved = await made.prove()
    assert proved.is_done and "pytest" in proved.check.command and proved.check.found
    assert remembered_found_check(made.path) == proved.check.command


async def test_the_first_tests_of_a_project_are_found_after_the_turn(project):
    (made := project({"shop.py": SHOP})).write({"test_greet.py": GREET.replace("Hello", "Hi")})
    assert broken(await made.prove()) == ["test_greet.py: test_greet"]


async def test_the_start_is_stored_with_the_goal(project, tmp_path):
    made = project(FILES)
    check = f"cat shop.py >> {tmp_path}/log; {PYTEST}"
    for _ in range(2):  # each has a bench of its own, as after a restart
        made.edit("shop.py", "def", "MORE = 1\ndef")
        assert (await made.prove(found=check)).is_done
    runs = (tmp_path / "log").read_text().split("'Hello'\n")[:-1]
    assert sum("MORE" not in run for run in runs) == 1


async def test_with_nothing_to_run_a_changed_test_could_not_be_tested(project):
    files = {
        "Shop.java": "class Shop {}\n",
        "ShopTest.java": "@Test void a() {\n  assert f(1);\n}\n",
    }
    (made := project(files)).edit("ShopTest.java", "f(1)", "g(1)")
    proved = await made.prove()
    assert not proved.is_done and proved.review.findings[0].untested
    assert "could not be tested" in proved.review.verdict.reason
