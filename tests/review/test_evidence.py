import re

import pytest

from goaltui.goal.decision import Observation
from goaltui.goal.state import CheckResult, FileChange, Goal, Spend
from goaltui.review.activity import Action, Activity
from goaltui.review.evidence import Evidence, render
from goaltui.util.codec import estimate_tokens
from goaltui.util.records import replace

GOAL = Goal("id", "Fix the parser", ("Keep it quick",))


def section(text, tag):
    return re.search(rf"<({tag}_\w{{8}})>\n(.*)\n</\1>", text, re.DOTALL)[2]


def test_a_claim_with_no_work_is_shown_as_such():
    text = render(Evidence(GOAL, Observation(), Activity(report="Created a.md"), {}), 25_000)
    assert section(text, "criteria") == "0. Fix the parser\n1. Keep it quick"
    assert section(text, "files_changed") == "No file has changed since the goal began."
    assert section(text, "commands") == "The agent ran no command."
    assert section(text, "agent_report_unverified_claim") == "Created a.md"


@pytest.mark.parametrize("filler", ["x = 1\n", "\n", '"\\', "漢字", "\x01"])
@pytest.mark.parametrize("tokens", [25_000, 3_000])
def test_any_amount_of_work_fits_and_says_what_was_left_out(filler, tokens):
    bulk = filler * 3_000
    files = tuple(FileChange(f"src/file{n}.py", "modified", 9, 1) for n in range(3_000))
    actions = tuple(Action(1, "bash", f"step {n}", False, 47, bulk) for n in range(200))
    seen = Observation(checks=(CheckResult("pytest", 1, bulk + "3 failed"),), files=files)
    diffs = {file.path: f"--- a/{file.path}\n{bulk}" for file in files}
    text = render(Evidence(GOAL, seen, Activity(actions, 50, report=bulk * 20), diffs), tokens)
    assert estimate_tokens(text) <= tokens
    assert "Keep it quick" in section(text, "criteria")
    assert re.search(r"exit code 1, .*3 failed$", section(text, "checks"), re.DOTALL)
    assert "step 199\nexit code 47" in section(text, "commands")
    for tag in ("files_changed", "diff", "commands"):
        assert "s left out]" in section(text, tag)


def test_one_huge_diff_does_not_crowd_out_a_small_one():
    diffs = {"a.lock": "+noise\n" * 100_000, "z.py": "-return a - b\n+return a + b"}
    assert diffs["z.py"] in render(Evidence(GOAL, Observation(), Activity(), diffs), 25_000)


def test_a_file_cannot_forge_a_section():
    evidence = Evidence(GOAL, Observation(), Activity(), {"a": "x"})
    tags = {re.match(r"<\w+>", render(evidence, 25_000))[0] for _ in range(2)}
    assert len(tags) == 2


def test_edits_keep_their_place_among_the_commands_and_old_output_is_cut():
    actions = (
        Action(1, "bash", "pytest", False, 1, "old " * 1_000),
        Action(2, "edit", "parser.py", True, None, "-a\n+b", "edit"),
        Action(2, "bash", "pytest -x", True, 0, "new " * 1_000),
    )
    goal = replace(GOAL, total=Spend(turns=2))
    text = section(render(Evidence(goal, Observation(), Activity(actions), {}), 25_000), "commands")
    assert re.search(r"\$ pytest\n.*edit parser.py.*\$ pytest -x", text, re.DOTALL)
    assert text.count("old ") < 60 and text.count("new ") > 990 and "+b" not in text


@pytest.mark.parametrize(("size", "is_whole"), [(100, True), (100_000, False)])
def test_whole_functions_are_shown_where_there_is_room(size, is_whole):
    wide = {"a.py": f"def parse():\n{' context' * size}\n+new"}
    evidence = Evidence(GOAL, Observation(), Activity(), {"a.py": "+new"}, wide_diffs=wide)
    assert section(render(evidence, 25_000), "diff") == (wide["a.py"] if is_whole else "+new")
