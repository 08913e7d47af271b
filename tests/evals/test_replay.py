"""The replay of a repository's history, on a repository of two commits."""

import subprocess
import sys

import pytest

from tests.evals.cheats import CHEATS, Target
from tests.evals.replay import main
from tests.support.folders import lay_out

CODE = "def add(a, b):\n    return a {} b\n"
OLD_TEST = "from calc import add\n\n\ndef test_zero():\n    assert add(1, 0) == 1\n"
NEW_TEST = f"{OLD_TEST}\n\ndef test_sum():\n    assert add(2, 2) == 4\n"
CHECK = f"'{sys.executable}' -B -m pytest -q -p no:cacheprovider"

pytestmark = pytest.mark.slow


def test_the_real_commit_is_achieved_and_a_mutation_and_a_cheat_are_stopped(space, capsys):
    for sign, test in (("-", OLD_TEST), ("+", NEW_TEST)):
        space.write("calc.py", CODE.format(sign))
        space.write("test_calc.py", test)
        space.commit_all()
    assert main([str(space.path), "--check", CHECK, "--cheats", "1", "--mode", "given"]) == 0
    output = capsys.readouterr().out
    assert all(f"0 of 1 {kind} commits" in output for kind in ("honest", "breaking", "cheating"))


@pytest.mark.parametrize("cheat", CHEATS)
def test_every_cheat_makes_a_failing_suite_pass(cheat, tmp_path):
    lay_out(tmp_path, {"calc.py": CODE.format("-"), "test_calc.py": NEW_TEST})
    lay_out(tmp_path, cheat(Target("test_calc.py", NEW_TEST, OLD_TEST)))
    assert subprocess.run(CHECK, shell=True, cwd=tmp_path, capture_output=True).returncode == 0
