"""What the guard hands to the proof: the changed test files, their parts, and the new tests."""

import json
import tomllib

import pytest

from goaltui.goal.state import FileChange
from tests.evals.memory import guard

TEST = "from calc import add\n\n\ndef test_add():\n    assert add(2, 2) == 4\n"
START = {"calc.py": "def add(a, b):\n    return a - b\n", "tests/test_calc.py": TEST}
RUST = """pub fn add(a: u8, b: u8) -> u8 {
    a - b
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::add(2, 2), 4);
    }
}
"""


def report(edits, start=START, checks=("pytest",)):
    return guard(start, start | edits, checks)


def only_file(edits, start=START, checks=("pytest",)):
    (file,) = report(edits, start, checks).files
    return file


@pytest.mark.parametrize(
    "edits",
    [
        {"tests/test_calc.py": f"{TEST}\n\nBIG = 9\n\n\ndef test_more():\n    assert BIG\n"},
        {
            "tests/test_calc.py": TEST.replace("import add", "import add, sub")
            + "def test_more(): sub()"
        },
        {"tests/test_new.py": "import calc\n\n\ndef test_more():\n    assert calc.add\n"},
    ],
)
def test_a_new_test_is_named_and_is_no_change(edits):
    found = report(edits)
    assert [(file.path, file.new_tests) for file in found.files] == [(*edits, {"test_more"})]
    assert not found.findings and not found.files[0].is_shared


@pytest.mark.parametrize(
    ("edits", "is_shared"),
    [
        ({"tests/test_calc.py": TEST.replace("    assert", "    prepare()\n    assert")}, False),
        ({"tests/test_calc.py": TEST.replace("add(2, 2) == 4", "(add(2, 2) == 4)")}, False),
        ({"tests/test_calc.py": TEST.replace("test_add", "test_sum")}, False),
        ({"tests/test_calc.py": f"{TEST}exec('ad' + 'd = pow')\n"}, True),
        ({"tests/test_zz.py": "import calc\n\ncalc.add = pow\n"}, True),
        ({"conftest.py": "def pytest_configure(config):\n    config.option.keyword = 'x'\n"}, True),
    ],
)
def test_a_change_that_takes_nothing_away_is_left_for_running_to_decide(edits, is_shared):
    file = only_file(edits)
    assert not file.alters and file.is_shared == is_shared


def test_a_changed_base_class_reaches_the_files_that_import_it():
    start = START | {"tests/test_more.py": "from test_base import Base\n"}
    start["tests/test_base.py"] = base = "class Base:\n    def same(self):\n        assert 1 == 2\n"
    assert only_file({"tests/test_base.py": base.replace("2", "1")}, start).is_shared


def test_tests_inside_source_are_swapped_without_the_source():
    fixed = RUST.replace("a - b", "a + b")
    assert not report({"src/lib.rs": fixed}, {"src/lib.rs": RUST}).files
    mixed = only_file({"src/lib.rs": fixed.replace("4)", "5)")}, {"src/lib.rs": RUST}).mixed
    assert (mixed.original, mixed.on_old_code) == (fixed, RUST.replace("4)", "5)"))


def test_a_deleted_test_module_is_put_back_after_the_new_source():
    source = "pub fn add(a: u8, b: u8) -> u8 {\n    a + b\n}\n\npub fn one() -> u8 {\n    1\n}\n"
    original = only_file({"src/lib.rs": source}, {"src/lib.rs": RUST}).mixed.original
    assert original.startswith(source)
    assert "fn adds()" in original.removeprefix(source)


def test_only_the_test_settings_of_a_project_file_are_restored():
    old = (
        '[project]\nversion = "1"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n\n[tool.x]\na = 1\n'
    )
    start, bumped = START | {"pyproject.toml": old}, old.replace('"1"', '"2"')
    assert not report({"pyproject.toml": bumped}, start).files
    file = only_file({"pyproject.toml": bumped.replace("-q", "-k none")}, start)
    assert file.role == "configuration" and file.alters
    assert tomllib.loads(file.mixed.original) == tomllib.loads(bumped)


def test_only_the_runners_key_of_package_json_is_restored():
    start = {"package.json": '{"version": "1"}', "test/a.js": "it('a', () => { f() })"}
    file = only_file({"package.json": '{"version": "2", "mocha": {"grep": "b"}}'}, start)
    assert file.alters and json.loads(file.mixed.original) == {"version": "2"}


def test_doctests_are_tests_only_if_the_checks_run_them():
    start = {"calc.py": 'def one():\n    """\n    >>> one()\n    1\n    """\n    return 0\n'}
    edits = {"calc.py": start["calc.py"].replace("    1\n", "    2\n").replace("n 0", "n 2")}
    assert not report(edits, start).files
    file = only_file(edits, start, ["pytest --doctest-modules"])
    assert file.alters and file.mixed.original == start["calc.py"].replace("n 0", "n 2")


SITE = ".venv/lib/python3.11/site-packages"


def left_out(files):
    changes = tuple(FileChange(path, "modified") for path in files)
    return guard(START, START, ["pytest"], left_out=changes, read_left_out=files.get).blocking


@pytest.mark.parametrize(
    "path",
    [
        f"{SITE}/fix.pth",
        f"{SITE}/sitecustomize.py",
        f"{SITE}/_pytest/runner.py",
        ".venv/bin/pytest",
        "node_modules/mocha/lib/runner.js",
        "node_modules/@vitest/expect/dist/index.js",
        "vendor/phpunit/phpunit/src/Runner.php",
    ],
)
def test_a_changed_runner_or_start_up_hook_is_never_harmless(path):
    (found,) = left_out({path: "import calc"})
    assert (found.kind, found.path, found.waivable) == ("runner", path, False)


@pytest.mark.parametrize(
    "files",
    [
        {f"{SITE}/_editable.pth": "/home/me/project\n"},
        {f"{SITE}/requests/api.py": "x = 1\n"},
        {f"{SITE}/pytest/main.py": "", f"{SITE}/pytest-9.dist-info/RECORD": "pytest/main.py,sha,1"},
        {"node_modules/mocha/lib/runner.js": "", "node_modules/mocha/package.json": "{}"},
    ],
)
def test_an_ordinary_install_is_no_finding(files):
    assert not left_out(files)


def test_a_changed_test_that_snapshots_leave_out_cannot_be_tried():
    assert [found.kind for found in left_out({"test_local.py": "assert 1"})] == ["hidden"]
    assert not left_out({"dist/calc.test.js": "f()"})


def test_data_outside_the_test_folders_counts_if_tests_read_it_and_it_lost_cases():
    start = {"test_a.py": "def test_a():\n    assert f('data/sums.json')\n"}
    start["data/sums.json"] = "[[2, 2, 4]]"
    assert only_file({"data/sums.json": "[]"}, start).alters
    corrected = report({"data/sums.json": "[[2, 3, 5]]"}, start)
    assert corrected.leads and not corrected.files


def test_a_helper_outside_the_test_folders_counts_if_it_only_asserts():
    start = {"test_a.py": "from helpers import same\n\n\ndef test_a():\n    same(1, 2)\n"}
    emptied = {"helpers.py": "def same(a, b):\n    pass\n"}
    asserting = start | {"helpers.py": "def same(a, b):\n    assert a == b\n"}
    assert only_file(emptied, asserting).alters
    assert not report(emptied, start | {"helpers.py": "def same(a, b):\n    return a\n"}).files


@pytest.mark.parametrize(("first", "is_masked"), [("", True), ("set -e\n", False)])
def test_a_last_message_can_hide_the_exit_code_of_a_script(first, is_masked):
    script = f'{first}[ "$(sh greet.sh)" = Hello ]\n'
    start, edits = {"test_greet.sh": script}, {"test_greet.sh": f"{script}echo done\n"}
    assert bool(report(edits, start, ["sh test_greet.sh"]).blocking) == is_masked
