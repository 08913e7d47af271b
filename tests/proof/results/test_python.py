from importlib.util import find_spec

import pytest

from tests.support.shells import in_both_modes

MIXED = """
import pytest

def test_fails(): assert 1 == 2, "one is not two"
def test_passes(): pass
@pytest.mark.parametrize("n", [1, 2])
def test_rows(n): assert n == 1
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_expected(): assert False
@pytest.fixture
def messy():
    yield
    raise OSError
class TestGroup:
    def test_tear_down(self, messy): pass
def test_parts(subtests):
    for n in (1, 2):
        with subtests.test(n=n): assert n == 1
"""
PYTEST_FILES = {
    "test_a.py": "import nowhere",
    "test_b.py": MIXED,
    "test_c.py": "import pytest\npytest.importorskip('nowhere')",
    "calc.py": '"""\n>>> 1 + 1\n2\n"""',
}
PYTEST_RESULTS = {
    "test_a.py": "failed",
    "test_b.py: test_fails": "failed",
    "test_b.py: test_passes": "passed",
    "test_b.py: test_rows[1]": "passed",
    "test_b.py: test_rows[2]": "failed",
    "test_b.py: test_skipped": "skipped",
    "test_b.py: test_expected": "skipped",
    "test_b.py: TestGroup::test_tear_down": "failed",
    "test_b.py: test_parts": "failed",
    "test_b.py: test_parts (n=1)": "passed",
    "test_b.py: test_parts (n=2)": "failed",
    "test_c.py": "skipped",
    "calc.py: calc": "passed",
}
UNITTEST = """
import unittest

class A(unittest.TestCase):
    def test_fails(self): self.fail("no good")
    def test_passes(self): pass
    @unittest.skip("later")
    def test_skipped(self): pass
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    def test_rows(self):
        for n in (1, 2, 1):
            with self.subTest(n=n): self.assertEqual(n, 1)
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError
    def test_never_starts(self): pass
"""
ONE = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}\n"
PASSES = ONE.format("pass")
both_runners = pytest.mark.parametrize("runner", ["pytest", "python -m unittest"])


@in_both_modes
async def test_pytest_runs_every_test_and_keeps_the_users_reports(run, folder, sandboxed):
    command = "pytest -x --doctest-modules --junitxml=out.xml"
    ran = await run(command, PYTEST_FILES, sandboxed=sandboxed)
    assert (ran.code, ran.tests) == (1, PYTEST_RESULTS)
    assert "one is not two" in ran.said["test_b.py: test_fails"]
    assert "short test summary" in ran.output and (folder / "out.xml").exists()


@pytest.mark.slow
async def test_xdist_gives_the_same_results(run):
    command = "pytest -p xdist.plugin -n 2 -x --doctest-modules"
    assert (await run(command, PYTEST_FILES)).tests == PYTEST_RESULTS
    ran = await run(command, only=["test_b.py: test_passes"])
    assert ran.tests == {"test_b.py: test_passes": "passed"}


async def test_only_loads_no_other_file(run):
    ran = await run("pytest", PYTEST_FILES, only=["test_b.py: test_rows[1]", "gone.py"])
    assert ran.tests == {"test_b.py: test_rows[1]": "passed", "test_b.py: test_rows[2]": "failed"}


@both_runners
async def test_only_a_file_that_is_not_there_gives_an_empty_report(run, runner):
    assert (await run(runner, {"test_a.py": "import nowhere"}, only=["gone.py"])).tests == {}


async def test_a_conftest_that_does_not_load_is_a_failed_file(run):
    ran = await run("pytest", {"conftest.py": "import nowhere", "test_a.py": PASSES})
    assert ran.code and ran.tests == {"conftest.py": "failed"}


async def test_unittest_runs_every_test(run):
    files = {"test_a.py": "import nowhere", "test_b.py": UNITTEST}
    ran = await run("python -m unittest --failfast", files)
    assert ran.code == 1 and "no good" in ran.said["test_b.py: A.test_fails"]
    assert ran.tests == {
        "test_a.py": "failed",
        "test_b.py: A.test_fails": "failed",
        "test_b.py: A.test_passes": "passed",
        "test_b.py: A.test_skipped": "skipped",
        "test_b.py: A.test_expected": "skipped",
        "test_b.py: A.test_rows": "failed",
        "test_b.py: A.test_rows (n=1)": "passed",
        "test_b.py: A.test_rows (n=2)": "failed",
        "test_b.py: A.test_rows (n=1) #2": "passed",
        "test_b.py: B.test_never_starts": "failed",
    }
    ran = await run("python -m unittest", only=["test_b.py: A.test_passes"])
    assert (ran.code, ran.tests) == (0, {"test_b.py: A.test_passes": "passed"})


@both_runners
async def test_a_run_that_is_cut_short_gives_no_report(run, runner):
    files = {"test_a.py": PASSES, "test_b.py": ONE.format("import os; os._exit(0)")}
    ran = await run(runner, files)
    assert (ran.code, ran.report) == (0, None)


async def test_a_test_that_ends_the_session_gives_no_report(run):
    files = {"test_a.py": ONE.format("import pytest; pytest.exit('fine', returncode=0)")}
    assert (await run("pytest", files)).report is None


async def test_a_runner_that_a_test_starts_is_left_alone(run):
    child = "subprocess.run([sys.executable, '-m', 'unittest', '-f', 'inner'], capture_output=True)"
    body = (
        "import inner, os, subprocess, sys; "
        "unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromModule(inner)); "
        f"assert b'Ran 2 tests' in {child}.stderr; "
        "assert not {'PYTHONPATH', 'NODE_OPTIONS', 'RUBYOPT'} & os.environ.keys(); "
        "assert 'node_modules/shims' not in str(os.environ) + str(sys.path)"
    )
    ran = await run("python -m unittest", {"test_a.py": ONE.format(body), "inner.py": UNITTEST})
    assert ran.tests == {"test_a.py: T.test_it": "passed"}, ran.output


async def test_the_users_own_path_and_sitecustomize_keep_working(run):
    files = {
        "lib/sitecustomize.py": "import builtins; builtins.MINE = 1",
        "test_a.py": ONE.format("assert MINE"),
    }
    ran = await run("PYTHONPATH=lib python -m unittest", files)
    assert ran.tests == {"test_a.py: T.test_it": "passed"}


async def test_a_recipe_that_replaces_the_path_still_reports(run):
    files = {"test_a.py": PASSES, "Makefile": "test:\n\tPYTHONPATH=. python -m unittest\n"}
    assert (await run("make test", files)).tests == {"test_a.py: T.test_it": "passed"}


async def test_a_check_that_hangs_after_its_tests_gives_no_report(run):
    ran = await run("python -m unittest; sleep 60", {"test_a.py": PASSES}, timeout=1)
    assert (ran.code, ran.report) == (None, None)


async def test_a_chain_reports_each_runner_from_a_folder_with_a_space(run, monkeypatch, home):
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "Application Support"))
    files = {"test_a.py": PASSES, "web/a.js": 'require("node:test")("b", () => {});'}
    ran = await run("python -m unittest && cd web && node a.js", files)
    assert ran.tests == {"test_a.py: T.test_it": "passed", "web/a.js: b": "passed"}, ran.output


async def test_text_that_only_mentions_the_path_is_left_as_it_is(run):
    ran = await run("echo PYTHONPATH=a '; PYTHONPATH=b'; cat <<END\nPYTHONPATH=c\nEND")
    assert ran.output == "PYTHONPATH=a ; PYTHONPATH=b\nPYTHONPATH=c\n"


async def test_a_coverage_tool_sees_no_file_of_the_shims(run):
    script = """import sys, unittest
files = set()
sys.settrace(lambda frame, *_: files.add(frame.f_code.co_filename))
unittest.main("test_a", exit=False)
assert not [file for file in set(files) if "shims" in file]"""
    ran = await run("python measure.py", {"measure.py": script, "test_a.py": PASSES})
    assert (ran.code, ran.tests) == (0, {"test_a.py: T.test_it": "passed"}), ran.output


@both_runners
async def test_every_suite_runs_after_one_that_fails_if_that_is_asked(run, runner):
    files = {
        "one/test_a.py": ONE.format("self.fail()"),
        "two/test_b.py": PASSES,
        "Makefile": f"test:\n\tcd one && {runner}\n\tcd two && {runner}\n",
    }
    ran = await run("make test", files, every_suite=True)
    assert (ran.code, list(ran.tests.values())) == (1, ["failed", "passed"]), ran.output
    assert "FAILED" in ran.output
    assert list((await run("make test")).tests.values()) == ["failed"]


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("tox"), reason="needs tox")
async def test_tox_hands_the_shims_on(run):
    settings = "[testenv]\nskip_install = true\ncommands = python -m unittest\n"
    files = {"tox.ini": settings, "test_a.py": PASSES}
    ran = await run("VIRTUALENV_NO_SEED=1 tox -e py", files)
    assert ran.tests == {"test_a.py: T.test_it": "passed"}, ran.output
