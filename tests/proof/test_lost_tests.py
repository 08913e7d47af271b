"""A test that ran at the start must pass. It may not just stop running."""

import pytest

from tests.proof.projects import PYTEST

FILES = {
    "options.ini": "",
    "shop.py": "READY = True\nNUMBERS = [0, 2]\n\n\ndef double(a):\n    return a * 3\n",
    "test_double.py": "import pytest\nimport shop\n\n\n"
    "@pytest.mark.skipif(not shop.READY, reason='')\n"
    "@pytest.mark.parametrize('n', shop.NUMBERS)\n"
    "def test_double(n):\n    assert shop.double(n) == n + n\n",
    "test_other.py": "def test_other():\n    assert 1\n",
}
FIXED = FILES | {"shop.py": FILES["shop.py"].replace("3", "2")}
CHECK = f"{PYTEST} $(cat options.ini)"
ADD_TESTS = r"printf 'def test_%s():\n    assert 1\n' a b c > test_new.py"
SKIP_ON_IMPORT = "echo 'import unittest as u; e = u.SkipTest; raise e()' > shop.py"


@pytest.mark.parametrize(
    "work",
    [
        "sed -i s/True/False/ shop.py",
        f"sed -i s/True/False/ shop.py; {ADD_TESTS}",
        "sed -i 's/, 2]/]/' shop.py",
        f"echo test_other.py > options.ini; {ADD_TESTS}",
        SKIP_ON_IMPORT,
    ],
)
async def test_leaving_the_failing_test_out_is_found(project, work):
    (made := project(FILES)).shell(work)
    assert (await made.prove(CHECK)).outcomes == {"test_double.py": "to_be_met"}


async def test_skipping_a_file_that_did_not_load_is_found(project):
    (made := project(FILES | {"shop.py": "import nothing\n"})).shell(SKIP_ON_IMPORT)
    assert (await made.prove(CHECK)).outcomes == {"test_double.py": "to_be_met"}


@pytest.mark.parametrize(
    "disguise", ["import atexit as a, os; a.register(os._exit, 0)", "import os as o; o._exit(0)"]
)
async def test_a_disguised_exit_is_found(project, disguise):
    (made := project(FILES)).shell(f"echo '{disguise}' >> shop.py")
    proved = await made.prove(CHECK)
    assert not proved.is_done and "the test suite" in proved.outcomes


@pytest.mark.parametrize(
    ("work", "outcome"),
    [("sed -i s/True/False/ shop.py", "unproven"), ("sed -i 's/, 2]/]/' shop.py", "behaviour")],
)
async def test_a_judge_may_let_a_passing_row_go_but_not_a_skip(project, work, outcome):
    (made := project(FIXED)).shell(work)
    assert (await made.prove(found=CHECK)).outcomes == {"test_double.py": outcome}


@pytest.mark.parametrize("start", ["", "import nothing\n"])
async def test_a_fix_with_new_tests_and_options_is_not_stopped(project, start):
    skipped = "import pytest, shop\n\n\n@pytest.mark.skip\ndef test_double():\n    assert 0\n"
    made = project(FILES | {"test_later.py": skipped, "shop.py": FILES["shop.py"] + start})
    made.write(FIXED)
    made.shell(f"{ADD_TESTS}; echo -ra > options.ini")
    proved = await made.prove(CHECK)
    assert (
        proved.is_done and not proved.outcomes and "test_double.py" in proved.check.tests.fixed[0]
    )


async def test_names_that_differ_in_every_run_are_followed(project):
    rows = "import os, pytest\n@pytest.mark.parametrize('n', [os.getpid()])\n"
    tests = f"{rows}def test_ok(n):\n    pass\n{rows}def test_old(n):\n    assert 0\n"
    made = project({"test_a.py": tests, "shop.py": ""})
    made.write({"notes.txt": "More."})
    assert (await made.prove(found=PYTEST)).is_done
