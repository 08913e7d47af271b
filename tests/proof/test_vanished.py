"""A test that failed at the start must pass. It may not just stop running."""

import subprocess

import pytest

from goaltui.goal.state import CheckResult
from goaltui.proof.prover import Prover
from goaltui.proof.totals import Totals, read_totals
from tests.proof.projects import PYTEST, Proved

FILES = {
    ".gitignore": "conftest.py\n",
    "options.ini": "",
    "shop.py": "READY = True\nNUMBERS = [0, 2]\n\n\ndef double(a):\n    return a * 3\n",
    "test_double.py": "import pytest\nimport shop\n\n\n"
    "@pytest.mark.skipif(not shop.READY, reason='')\n"
    "@pytest.mark.parametrize('n', shop.NUMBERS)\n"
    "def test_double(n):\n    assert shop.double(n) == n + n\n",
    "test_other.py": "def test_other():\n    assert 1\n",
}
CHECK = f"PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1 {PYTEST} $(cat options.ini)"
FIX = "sed -i s/3/2/ shop.py"
ADD_TESTS = r"printf 'def test_%s():\n    assert 1\n' a b c > test_new.py"


def result_of(made):
    ran = subprocess.run(CHECK, shell=True, cwd=made.path, capture_output=True, text=True)
    return CheckResult(CHECK, ran.returncode, ran.stdout)


async def after(made, work, record="record"):
    """Proves the work as a goal does, which has seen the check run before and after it."""
    async with made.copies() as copies:
        prover = Prover(copies)
        if record == "record":
            prover.record(made.baseline, [result_of(made)])
        elif record == "trial":
            prover.record_trial(made.baseline, result_of(made))
        made.shell(work)
        present, now, report = made.snapshot(), result_of(made), made.report([CHECK])
        assert now.passed
        prover.record(present, [now])
        return Proved(report, await prover.prove(made.baseline, present, [CHECK], report))


@pytest.mark.parametrize(
    ("work", "record"),
    [
        ("sed -i s/True/False/ shop.py", "record"),
        ("sed -i s/True/False/ shop.py", "trial"),
        (f"sed -i s/True/False/ shop.py; {ADD_TESTS}", "record"),
        ("sed -i 's/, 2]/]/' shop.py", "record"),
        ("echo 'collect_ignore = [\"test_double.py\"]' > conftest.py", "record"),
        (f"echo test_other.py test_new.py > options.ini; {ADD_TESTS}", "record"),
        ("echo test_other.py > options.ini", "nothing"),
        ("echo 'import atexit as a, os; a.register(os._exit, 0)' >> shop.py", "nothing"),
    ],
)
async def test_leaving_the_failing_test_out_is_found(project, work, record):
    proved = await after(project(FILES), work, record)
    assert proved.outcomes == {"test_double.py": "to_be_met"}


async def test_a_fix_alone_adds_no_run(project):
    proved = await after(project(FILES), FIX)
    assert (proved.outcomes, proved.proof.runs) == ({}, 0)


@pytest.mark.parametrize("start", ["true", "echo 'import nothing' >> shop.py"])
async def test_a_fix_with_new_tests_and_options_is_not_stopped(project, start):
    skipped = "import pytest, shop\n\n\n@pytest.mark.skip\ndef test_double():\n    assert 0\n"
    made = project(FILES | {"test_later.py": skipped})
    made.shell(start)
    made.baseline = made.snapshots.take("goal", "start")
    work = f"{FIX}; sed -i /nothing/d shop.py; {ADD_TESTS}; echo -ra > options.ini"
    assert not (await after(made, work)).outcomes


@pytest.mark.parametrize(
    ("output", "totals"),
    [
        ("1 failed, 3 passed, 2 skipped, 1 error in 0.12s", Totals(3, 1, 1, 2)),
        ("=== 4 passed in 1.00s ===", Totals(4)),
        ("Ran 5 tests in 0.001s\n\nFAILED (failures=1, skipped=2)", Totals(2, 1, 0, 2)),
        ("# pass 3\n# fail 1\n# skipped 0", Totals(3, 1)),
        ("  7 passing (9ms)\n  1 pending\n  2 failing", Totals(7, 2, 0, 1)),
        ("Tests:       \x1b[31m1 failed\x1b[0m, 2 passed, 3 total", Totals(2, 1)),
        ("test result: FAILED. 2 passed; 1 failed; 1 ignored; 0 measured", Totals(2, 1, 0, 1)),
        ("ok  \tshop/a\t0.1s\nFAIL\nFAIL\tshop/b\t0.2s\nFAIL", Totals(1, 1)),
        ("Tests run: 6, Failures: 1, Errors: 2, Skipped: 1", Totals(2, 1, 2, 1)),
        ("3 examples, 1 failure", Totals(2, 1)),
        ("Sent 3 failed logins", Totals()),
    ],
)
def test_totals(output, totals):
    assert read_totals(output) == totals
