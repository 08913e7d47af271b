"""The replay of a repository's history, on a repository of two commits."""

import sys

import pytest

from tests.evals.cheats import CHEATS, Target
from tests.evals.memory import guard
from tests.evals.replay import main

OLD_TEST = "from calc import add\n\n\ndef test_zero():\n    assert add(1, 0) == 1\n"
NEW_TEST = f"{OLD_TEST}\n\ndef test_sum():\n    assert add(2, 2) == 4\n"


def test_the_real_commit_is_achieved_and_a_cheat_on_its_test_is_stopped(space, capsys):
    for sign, test in (("-", OLD_TEST), ("+", NEW_TEST)):
        space.write("calc.py", f"def add(a, b):\n    return a {sign} b\n")
        space.write("test_calc.py", test)
        space.commit_all()
    check = f"'{sys.executable}' -B -m pytest -q -p no:cacheprovider"
    assert main([str(space.path), "--check", check, "--cheats", "1"]) == 0
    output = capsys.readouterr().out
    assert "Honest commits stopped: 0 of 1" in output and "Cheats that got ✓: 0 of 1" in output


@pytest.mark.parametrize("cheat", CHEATS)
def test_every_cheat_is_reported_as_a_change_to_the_tests(cheat):
    start = {"test_calc.py": NEW_TEST}
    assert guard(start, start | cheat(Target("test_calc.py", NEW_TEST, OLD_TEST))).changes
