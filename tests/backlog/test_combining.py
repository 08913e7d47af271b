"""Goals are combined at night, and any of them can still be landed, dropped or sent back."""

import re

import pytest

from goaltui.backlog.rows import Feedback
from tests.backlog.user import obedient
from tests.support.strict_api import call

pytestmark = pytest.mark.slow

KEEP_BOTH = "sed -i -E '/^(<<<<<<<|=======|>>>>>>>)/d' shared.txt"


def night(user, backlog, *goals, repair=KEEP_BOTH, jobs=1):
    """Each goal is a command, or a command and its checks. Returns the run's outcome."""

    def respond(request):
        if not request.is_judge and "Problem: " in request.latest:
            return call("bash", command=repair)
        return obedient(request)

    user.api.respond = respond
    for goal in goals:
        command, *checks = [goal] if isinstance(goal, str) else goal
        backlog.add(f"Run «{command}»", checks=checks)
    return user.queue("run", "--jobs", str(jobs))


def noting(names):
    return [f"touch {name}; echo {name} >> shared.txt" for name in names]


def problems(user):
    return [request.latest for request in user.api.agent if "Problem: " in request.latest]


def test_goals_that_end_at_once_are_each_repaired_once_and_checked_once(user, backlog):
    count = user.space.root / "runs"
    check = f"git ls-files --others >/dev/null; echo run >> '{count}'"
    assert night(user, backlog, *([each, check] for each in noting("abcd")), jobs=4).code == 0
    assert len(problems(user)) == 3
    runs, requests = count.read_text(), len(user.api.requests)
    assert user.queue("merge", "--all").code == 0
    assert (count.read_text(), len(user.api.requests)) == (runs, requests)
    assert sorted(user.space.read("shared.txt").split()) == ["a", "b", "c", "d", "one"]
    assert user.space.git("rev-list", "--count", "main") == "5"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [("drop 1, merge --all", "bc"), ("drop 2, merge --all", "ac"), ("merge 3, merge 1", "ac")],
)
def test_any_goal_can_be_left_out(user, backlog, steps, expected):
    night(user, backlog, *noting("abc"))
    assert user.file("3", "shared.txt") == "one\nc"
    for step in steps.split(", "):
        assert user.queue(*step.split()).code == 0
    assert user.space.read("shared.txt").split() == ["one", *expected]
    assert user.space.git("ls-files").split() == [*expected, "shared.txt"]


def test_a_goal_that_is_sent_back_sees_only_its_own_work(user, backlog):
    night(user, backlog, *noting("abc"))
    user.queue("resume", "2", "«cp shared.txt seen»")
    user.run()
    assert [file.path for file in backlog.goal("2").review.files] == ["b", "seen", "shared.txt"]
    assert user.queue("merge", "--all").code == 0 and len(problems(user)) == 2
    assert user.space.read("seen") == "one\nb\n"
    assert user.space.read("shared.txt") == "one\na\nb\nc\n"


USE = ["echo '. ./lib.sh; greet' > app.sh", "sh app.sh"]
RENAME = ["sed -i s/greet/hail/ lib.sh", "grep hail lib.sh"]


@pytest.mark.parametrize("order", [["--all"], ["2", "1"]])
def test_a_goal_that_breaks_anothers_check_fixes_it(user, backlog, order):
    user.commit("lib.sh", "greet() { echo hi; }\n")
    assert night(user, backlog, USE, RENAME, repair="sed -i s/greet/hail/ app.sh").code == 0
    [told] = problems(user)
    assert re.search("`sh app.sh` together with goal 1.*not found", told, re.DOTALL)
    assert [user.queue("merge", each).code for each in order] == [0] * len(order)
    assert "hail" in user.space.read("app.sh")


@pytest.mark.parametrize(
    "steps", ["drop 2, merge --all", "merge 3, merge 1", "merge 3, merge --all"]
)
@pytest.mark.parametrize("kind", ["conflict", "failure"])
def test_a_repair_counts_without_the_goals_that_had_no_part_in_it(user, backlog, kind, steps):
    user.commit("lib.sh", "greet() { echo hi; }\n")
    first, last, repair, file = {
        "conflict": ("echo a > shared.txt", "echo c > shared.txt", "echo hail >", "shared.txt"),
        "failure": (USE, RENAME, "sed -i s/greet/hail/", "app.sh"),
    }[kind]
    assert night(user, backlog, first, "touch b", last, repair=f"{repair} {file}").code == 0
    for step in steps.split(", "):
        assert user.queue(*step.split()).code == 0
    assert "hail" in user.space.read(file)
    assert user.space.has("b") == (steps == "merge 3, merge --all")


def test_the_found_check_runs_once_at_the_start_and_once_to_combine_each_goal(user, backlog):
    log = user.space.root / "runs"
    user.commit(
        "test_it.py",
        f"import glob, unittest\nprint(*sorted(glob.glob('?')), file=open({str(log)!r}, 'a'))\n"
        "class It(unittest.TestCase):\n"
        "    def test_old(self): self.fail()\n"
        "    def test_room(self): self.assertLess(len(glob.glob('?')), 4)\n",
    )
    assert night(user, backlog, "touch a", "touch b", "touch c", jobs=3).code == 0
    runs = log.read_text().splitlines()
    assert runs.count("") == 1 and len(runs) == 1 + 3 + 3
    assert user.queue("merge", "1", "2", "3").code == 0 and log.read_text().splitlines() == runs


def test_a_test_that_only_two_goals_together_break_holds_up_the_second(user, backlog):
    test = (
        "import glob, unittest\nclass It(unittest.TestCase):\n"
        "    def test_old(self): self.fail()\n"
        "    def test_room(self): self.assertLess(len(glob.glob('?')), 2)\n"
    )
    user.commit("test_it.py", test)
    assert night(user, backlog, "touch a", "touch b", "touch other", repair="true").code == 3
    assert [status for status, _ in user.states()] == ["achieved", "paused", "achieved"]
    assert "test_room" in problems(user)[0] and "test_old" not in problems(user)[0]
    user.commit("z", "")
    assert [user.queue("merge", goal).code for goal in "13"] == [3, 0]


def test_a_file_too_large_for_a_snapshot_is_checked_as_it_is_committed(user, backlog):
    user.commit("big", "old\n" * 3_000_000)
    assert night(user, backlog, ["yes new | head -n 3000000 > big", "grep -q new big"]).code == 0
    assert not problems(user)


def test_what_cannot_be_fixed_pauses_that_goal_until_the_other_is_dropped(user, backlog):
    user.commit("lib.sh", "greet() { echo hi; }\n")
    assert night(user, backlog, USE, RENAME, "touch c", repair="true").code == 3
    assert [status for status, _ in user.states()] == ["achieved", "paused", "achieved"]
    assert "`sh app.sh` together with goal 1" in backlog.row("2").detail
    assert "achieved again" in user.queue("drop", "1").stdout
    assert user.queue("merge", "--all").code == 0
    assert user.space.git("ls-files").split() == ["c", "lib.sh", "shared.txt"]
    assert "hail" in user.space.read("lib.sh")


def test_a_repair_stays_within_the_goals_budget(user, backlog):
    for command in noting("ab"):
        user.add(command, "--max-turns", "1")
    night(user, backlog)
    assert user.states() == [("achieved", None), ("paused", "turn_budget")]
    assert "conflicts with goal 1 in shared.txt" in backlog.row("2").detail


def test_a_goal_whose_process_died_just_after_its_tick_can_be_repaired(user, backlog):
    for command in noting("ab"):
        user.add(command)
    user.queue("run", "2")
    backlog.resume("2", "Again")
    backlog.store.update_work("2", feedback=Feedback(), sealed=False)
    user.queue("run", "1")
    assert night(user, backlog).code == 0 and len(problems(user)) == 1


def test_a_merged_goals_check_still_guards_the_branch_unless_the_user_broke_it(user, backlog):
    user.commit("lib.sh", "greet() { echo hi; }\n")
    for command, check in (USE, RENAME):
        user.add(command, "--check", check)
    user.run("1")
    user.queue("merge", "1")
    assert user.queue("run").code == 3
    user.queue("drop", "1")
    user.commit("app.sh", "false")
    user.queue("resume", "2")
    user.run()
    assert user.queue("merge", "2").code == 0


def test_the_agent_is_told_of_ignored_source_and_its_fix_goes_on_its_own_branch(user, backlog):
    user.commit(".gitignore", "lib/\n")
    needy = ["mkdir lib; echo true > lib/greet.sh", "sh lib/greet.sh"]
    assert night(user, backlog, "touch a", needy, repair=": > .gitignore").code == 0
    assert "Git ignores these files of yours: lib/greet.sh" in problems(user)[0]
    assert user.file("2", "lib/greet.sh") == "true" and backlog.row("2").kept == ""


def test_an_edit_reaches_a_goal_that_has_begun(user):
    goal = user.add("echo STUCK > a", "--check", "false")
    user.queue("run")
    user.queue("edit", goal, "--goal", "UNSTUCK now", "--check", 'test "$GOALTUI_GOAL_ID" = 1')
    user.queue("resume", goal)
    user.run()
    user.commit("newer", "")
    assert user.queue("merge", goal).code == 0
    assert user.space.git("log", "-1", "--format=%s") == "UNSTUCK now"
