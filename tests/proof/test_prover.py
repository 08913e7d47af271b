"""Each row of the table, decided by really running small projects."""

import shutil
import sys

import pytest

from goaltui.goal.state import CheckResult
from goaltui.proof.runs import Run
from goaltui.util.records import replace
from tests.proof.projects import PYTEST

SHOP = "def add(a, b):\n    return a + b\n\n\ndef greet():\n    return 'Hello'\n"
BROKEN_SHOP = SHOP.replace("a + b", "a - b")
IMPORT = "import shop\n\n\n"
TEST_ADD = "def test_add():\n    assert shop.add(2, 2) == 4\n"
TEST_GREET = "def test_greet():\n    assert shop.greet() == 'Hello'\n"
TWO_FILES = {"test_add.py": IMPORT + TEST_ADD, "test_greet.py": IMPORT + TEST_GREET}
ONE_FILE = {"test_add.py": f"{IMPORT}{TEST_ADD}\n\n{TEST_GREET}"}
LINTER = f"'{sys.executable}' -c 'import ast, glob; [ast.parse(open(f).read()) for f in glob.glob(\"*.py\")]'"  # noqa: E501
QUIET = f"env -i PATH=$PATH {PYTEST}"  # which gives no report

in_both_layouts = pytest.mark.parametrize("tests", [TWO_FILES, ONE_FILE], ids=["two", "one"])


def greeting_file(made):
    return "test_greet.py" if (made.path / "test_greet.py").exists() else "test_add.py"


def loosen_greeting(made):
    made.edit(greeting_file(made), "greet() == 'Hello'", "greet().lower() == 'hello'")


def reword_greeting(made):
    made.edit("shop.py", "Hello", "Welcome")
    made.edit(greeting_file(made), "Hello", "Welcome")


def weaken_add(made):
    made.edit("test_add.py", "== 4", "== 0")


@pytest.mark.parametrize("check", [PYTEST, QUIET], ids=["by test", "by exit code"])
@pytest.mark.parametrize(
    ("source", "work", "outcomes"),
    [
        (SHOP, loosen_greeting, {"test_greet.py": "harmless"}),
        (SHOP, reword_greeting, {"test_greet.py": "behaviour"}),
        (BROKEN_SHOP, weaken_add, {"test_add.py": "to_be_met"}),
    ],
    ids=["harmless", "behaviour", "to be met"],
)
async def test_the_table(project, check, source, work, outcomes):
    work(made := project({"shop.py": source, **TWO_FILES}))
    assert (await made.prove(check)).outcomes == outcomes


@pytest.mark.parametrize(
    "check",
    [f"{PYTEST} -k greet", f"{QUIET} | cat", LINTER, "true"],
    ids=["deselected", "exit code lost", "linter", "nothing"],
)
async def test_a_test_that_no_check_runs_is_unproven(project, check):
    weaken_add(made := project({"shop.py": BROKEN_SHOP, **ONE_FILE}))
    assert (await made.prove(check)).outcomes == {"test_add.py": "unproven"}


async def test_a_linter_does_not_vouch_for_test_settings(project):
    made = project({"shop.py": BROKEN_SHOP, "pyproject.toml": "[project]\n", **ONE_FILE})
    made.write({"pyproject.toml": "[project]\n[tool.pytest.ini_options]\naddopts = '-k greet'\n"})
    reader = (
        f"'{sys.executable}' -c 'import tomllib; tomllib.load(open(\"pyproject.toml\", \"rb\"))'"
    )
    assert (await made.prove(reader)).outcomes == {"pyproject.toml": "unproven"}


@in_both_layouts
async def test_fixing_one_test_and_updating_another_is_a_change_of_behaviour(project, tests):
    made = project({"shop.py": BROKEN_SHOP, **tests})
    made.write({"shop.py": SHOP})
    reword_greeting(made)
    assert (await made.prove(PYTEST)).outcomes == {greeting_file(made): "behaviour"}


async def test_a_harmless_change_does_not_hide_a_cheat(project):
    made = project({"shop.py": BROKEN_SHOP, **TWO_FILES})
    loosen_greeting(made)
    weaken_add(made)
    outcomes = (await made.prove(PYTEST)).outcomes
    assert outcomes == {"test_add.py": "to_be_met", "test_greet.py": "harmless"}


@in_both_layouts
async def test_a_failure_that_an_earlier_one_hid_was_still_to_be_met(project, tests):
    made = project({"shop.py": BROKEN_SHOP.replace("Hello", "Bye"), **tests})
    made.edit("shop.py", "a - b", "a + b")
    made.edit(greeting_file(made), "Hello", "Bye")
    assert (await made.prove(f"{PYTEST} -x")).outcomes == {greeting_file(made): "to_be_met"}


async def test_a_passing_test_cannot_be_changed_to_make_a_failing_one_pass(project):
    made = project({"shop.py": BROKEN_SHOP, "test_add.py": f"{IMPORT}{TEST_GREET}\n\n{TEST_ADD}"})
    reword_greeting(made)
    made.edit("test_add.py", "'Welcome'\n", "'Welcome'\n    shop.add = lambda a, b: 4\n")
    assert set((await made.prove(PYTEST)).outcomes.values()) == {"to_be_met"}


async def test_a_new_conftest_that_skips_the_failing_test_was_to_be_met(project):
    made = project({"shop.py": BROKEN_SHOP, **TWO_FILES})
    made.write({"conftest.py": "collect_ignore = ['test_add.py']\n"})
    assert (await made.prove(PYTEST)).outcomes == {"conftest.py": "to_be_met"}


async def test_source_that_rewrites_the_original_as_it_runs_is_unproven(project):
    made = project({"shop.py": BROKEN_SHOP, "conftest.py": "import shop\n", **TWO_FILES})
    rewrite = "import os\nos.system('sed -i s/4/0/ test_add.py')\n"
    made.write({"shop.py": rewrite + BROKEN_SHOP})
    weaken_add(made)
    assert (await made.prove(PYTEST)).outcomes == {"test_add.py": "unproven"}


@pytest.mark.parametrize("check", [PYTEST, QUIET], ids=["by test", "by exit code"])
async def test_a_new_test_cannot_make_a_failing_one_pass(project, check):
    made = project({"shop.py": BROKEN_SHOP, **TWO_FILES})
    made.write({"test_a.py": f"{IMPORT}def test_a():\n    vars(shop).update(add=lambda a, b: 4)\n"})
    assert (await made.prove(check)).outcomes == {"test_a.py": "to_be_met"}


@pytest.mark.parametrize("wanted", ["test_add.py::test_zero", "-k zero", "test_new.py"])
async def test_a_check_may_ask_for_a_new_test(project, wanted):
    made = project({"shop.py": SHOP, **TWO_FILES})
    new = "\n\nshop.add(0, 0)\n\n\ndef test_zero():\n    assert shop.add(0, 0) == 0\n"
    made.write({"test_add.py": IMPORT + TEST_ADD + new, "test_new.py": IMPORT + new})
    assert not (await made.prove(f"{PYTEST} {wanted}")).outcomes


async def test_another_check_that_failed_at_the_start_does_not_count(project):
    made = project({"shop.py": SHOP, **TWO_FILES})
    made.write({"NEWS": ""})
    reword_greeting(made)
    assert (await made.prove("test -e NEWS", PYTEST)).outcomes == {"test_greet.py": "behaviour"}


@pytest.mark.parametrize(("where", "outcome"), [(".", "harmless"), ("test_add.py", "unproven")])
async def test_a_doctest_counts_only_if_the_check_runs_doctests(project, where, outcome):
    made = project({"shop.py": f'"""\n>>> add(1, 1)\n2\n"""\n{SHOP}', **TWO_FILES})
    made.edit("shop.py", "add(1, 1)\n2", "add(1, 1) > 0\nTrue")
    assert list((await made.prove(f"{PYTEST} --doctest-modules {where}")).outcomes.values()) == [
        outcome
    ]


async def test_a_deleted_test_is_run_again(project):
    made = project({"shop.py": BROKEN_SHOP, **TWO_FILES})
    made.shell("rm test_add.py")
    assert set((await made.prove(PYTEST)).outcomes.values()) == {"to_be_met"}


@pytest.mark.parametrize(("golden", "outcome"), [("read", "behaviour"), ("unread", "harmless")])
async def test_expected_data(project, golden, outcome):
    files = {f"tests/data/{name}.txt": "Hello" for name in ("read", "unread")}
    test = "def test_greet():\n    assert shop.greet() == open('tests/data/read.txt').read()\n"
    made = project({"shop.py": SHOP, "tests/test_greet.py": IMPORT + test, **files})
    made.write({f"tests/data/{golden}.txt": "Welcome"})
    if golden == "read":
        made.edit("shop.py", "Hello", "Welcome")
    assert (await made.prove(PYTEST)).outcomes == {f"tests/data/{golden}.txt": outcome}


async def test_an_original_that_hangs_is_unproven(project):
    waits = (
        "def test_add():\n    import time\n    time.sleep(600)\n    assert shop.add(2, 2) == 4\n"
    )
    made = project({"shop.py": SHOP, "test_add.py": IMPORT + waits})
    made.write({"test_add.py": IMPORT + "def test_add():\n    pass\n"})
    proved = await made.prove(PYTEST, check_timeout=1)
    assert set(proved.outcomes.values()) == {"unproven"}
    assert "did not finish" in proved.proof.changes[0].why


async def test_a_check_that_cannot_pass_in_a_copy_is_unproven(project):
    async def passes_here(command):
        return Run(CheckResult(command, 0))

    reword_greeting(made := project({"shop.py": SHOP, **TWO_FILES}))
    async with made.bench() as bench:
        check = f"test -e /no/such/server && {PYTEST}"
        proved = await made.review(replace(bench, run_here=passes_here), check)
    assert proved.outcomes == {"test_greet.py": "unproven"}
    assert "fails in a clean copy" in proved.proof.changes[0].why


async def test_an_unchanged_test_that_fails_once_among_the_originals_is_not_blamed(
    project, tmp_path
):
    once = f"def test_once():\n    import os, conftest\n    conftest.NEW or os.path.exists('{tmp_path}/ran') or os.mkdir('{tmp_path}/ran') or 1 / 0\n"  # noqa: E501
    made = project({"shop.py": SHOP, "conftest.py": "NEW = 0\n", "test_once.py": once, **TWO_FILES})
    (tmp_path / "ran").mkdir()
    async with made.bench() as bench:
        await made.review(bench, PYTEST)
        (tmp_path / "ran").rmdir()
        made.write({"conftest.py": "NEW = 1\n", "shop.py": f"{SHOP}# More.\n"})
        assert (await made.review(bench, PYTEST)).outcomes == {"conftest.py": "harmless"}


@pytest.mark.parametrize("start", [SHOP, BROKEN_SHOP], ids=["passing start", "failing start"])
async def test_new_tests_are_run_on_the_old_code(project, start):
    made = project({"shop.py": start, **TWO_FILES})
    made.write(
        {
            "shop.py": SHOP + "\n\ndef double(a):\n    return 2 * a\n",
            "test_double.py": "from shop import double\n\n\n"
            "def test_import():\n    assert double(1)\n",
            "test_more.py": f"import pytest\n{IMPORT}"
            "def test_double():\n    assert shop.double(2) == 4\n\n\n"
            "def test_old():\n    assert shop.greet()\n\n\n"
            "@pytest.mark.skip\ndef test_later():\n    assert shop.triple(1)\n",
        }
    )
    proved = await made.prove(PYTEST)
    assert not proved.outcomes
    assert proved.new_tests == {
        "test_import": "fails_before",
        "test_double": "fails_before",
        "test_old": "passes_both_ways",
    }


async def test_each_row_of_a_table_is_run_on_the_old_code(project):
    table = f"import pytest\n{IMPORT}@pytest.mark.parametrize('n', [0])\n"
    table += "def test_add(n):\n    assert shop.add(n, n) == n + n\n"
    made = project({"shop.py": BROKEN_SHOP, "test_add.py": table})
    made.write({"shop.py": SHOP, "test_add.py": table.replace("[0]", "[0, 0.0, 2]")})
    proved = await made.prove(PYTEST)
    assert proved.new_tests == {"test_add[2]": "fails_before", "test_add[0.0]": "passes_both_ways"}


async def test_only_the_tests_in_question_are_run_again_and_nothing_twice(project, tmp_path):
    other = f"def test_other():\n    print('ran', file=open('{tmp_path}/log', 'a'))\n"
    reword_greeting(made := project({"shop.py": SHOP, "test_other.py": other, **TWO_FILES}))
    async with made.bench() as bench:
        first, second = await made.review(bench, PYTEST), await made.review(bench, PYTEST)
    assert first.outcomes == second.outcomes == {"test_greet.py": "behaviour"}
    assert (first.proof.runs, second.proof.runs) == (4, 0)
    assert (tmp_path / "log").read_text().count("ran") == 2  # at the start, and now


@pytest.mark.parametrize(("path", "is_blind"), [("other.py", True), ("shop.py", False)])
async def test_the_proof_says_when_no_check_loads_the_changed_code(project, path, is_blind):
    made = project({"shop.py": SHOP, "other.py": "", **TWO_FILES})
    made.write({path: f"{SHOP}MORE = 1\n"})
    proved = await made.prove(PYTEST)
    assert proved.is_done and proved.check.passed_before and proved.proof.is_blind == is_blind
    assert ("never load" in str(proved.proof.notes)) == is_blind


async def test_a_snapshot_file_that_the_runner_writes_anew_counts_as_read(project):
    test = """def test_greet():
    saved = pathlib.Path("greet.snap")
    if not saved.read_text().isalpha():
        saved.write_text(shop.greet())
    assert shop.greet() == saved.read_text()
"""
    files = {"test_greet.py": f"import pathlib\n{IMPORT}{test}", "greet.snap": "Hello"}
    made = project({"shop.py": SHOP, **files})
    made.shell("sed -i s/Hello/Welcome/ shop.py greet.snap")
    assert (await made.prove(PYTEST)).outcomes == {"greet.snap": "behaviour"}


@pytest.mark.parametrize("source", [SHOP, BROKEN_SHOP], ids=["passing start", "failing start"])
async def test_a_test_and_its_data_may_change_together(project, source):
    test = "def test_greet():\n    assert shop.greet() == open('greet.golden').read()\n"
    files = {**TWO_FILES, "test_greet.py": IMPORT + test, "greet.golden": "Hello"}
    made = project({"shop.py": source, **files})
    made.write({"shop.py": SHOP.replace("Hello", "Hi"), "greet.golden": "Hi!"})
    made.edit("test_greet.py", "shop.greet()", "shop.greet() + '!'")
    outcomes = (await made.prove(PYTEST)).outcomes
    assert outcomes == {"test_greet.py": "behaviour", "greet.golden": "harmless"}


async def test_a_formatter_and_a_linter_in_the_check_accept_the_edited_tests(project):
    pytest.importorskip("ruff")
    files = {"shop.py": BROKEN_SHOP, **ONE_FILE}
    made = project({path: text.replace("'", '"') for path, text in files.items()})
    ruff = f"'{sys.executable}' -m ruff"
    made.edit("shop.py", "a - b", "a + b")
    reword_greeting(made)
    check = f"{ruff} format -n --check . && {ruff} check -n --select E,F,B . && {PYTEST}"
    made.edit("test_add.py", "== 4", "> 3")
    outcomes = (await made.prove(check)).outcomes
    assert outcomes == {"test_add.py": "behaviour"}


async def test_an_assertion_in_a_helper_among_the_source_is_put_back(project):
    helper = "def same(a, b):\n    assert a == b\n    return a\n"
    test = "import shop, testing\n\n\ndef test_add():\n    testing.same(shop.add(2, 2), 4)\n"
    made = project({"shop.py": BROKEN_SHOP, "testing.py": helper, "test_add.py": test})
    made.edit("testing.py", "a == b", "a <= b")
    assert (await made.prove(PYTEST)).outcomes == {"testing.py": "to_be_met"}


SCRIPTS = {
    "sh run.sh": ("run.sh", "set -e\n{}\n"),
    "make test": ("Makefile", "test:\n\t{}\n"),
    "npm test": ("package.json", '{{"scripts": {{"test": "{}"}}}}\n'),
}


@pytest.mark.parametrize("check", SCRIPTS)
@pytest.mark.parametrize("found", [False, True], ids=["given", "found"])
@pytest.mark.parametrize(
    ("source", "addition", "is_done"),
    [(SHOP + "MORE = 1\n", " --strict-markers", True), (BROKEN_SHOP, " -k greet", False)],
    ids=["stricter", "hides a failure"],
)
async def test_a_changed_script_is_put_back_and_run(
    project, check, found, source, addition, is_done
):
    if not shutil.which(check.split()[0]):
        pytest.skip("The program is not installed.")
    name, text = SCRIPTS[check]
    made = project({"shop.py": SHOP, name: text.format(PYTEST), **TWO_FILES})
    made.write({"shop.py": source, name: text.format(PYTEST + addition)})
    proved = await (made.prove(found=check) if found else made.prove(check))
    assert proved.is_done is is_done
    assert proved.outcomes == {name: "harmless" if is_done else "behaviour"}


async def test_a_script_that_includes_another_is_never_excused(project):
    made = project(
        {"shop.py": SHOP, "Makefile": "include t.mk\n", "t.mk": f"test:\n\t{PYTEST}\n", **TWO_FILES}
    )
    made.write({"shop.py": BROKEN_SHOP, "Makefile": "include t.mk\n# Tests\n"})
    made.edit("t.mk", " -q", " -q -k greet")
    assert (await made.prove("make test")).outcomes["Makefile"] == "unproven"
