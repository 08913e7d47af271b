"""`goaltui queue`, run as a user runs it."""

import json
import os
import signal

import pytest

from tests.backlog.user import User, kill_everything, obedient
from tests.support.harness import finish, until
from tests.support.strict_api import call

ACHIEVED, INTERRUPTED = ("achieved", None), ("paused", "interrupted")


def waiting(user):
    """Returns a command that makes a file, and then waits until `go` exists."""
    return f"touch made; until [ -e '{user.space.root}/go' ]; do sleep 0.05; done"


def test_each_goal_gets_a_branch_and_a_stuck_one_holds_up_only_those_after_it(user):
    space = user.space
    space.write("mine.txt", "not committed")
    space.write("shared.txt", "edited")
    first = user.add(
        "echo a > a; mkdir __pycache__; touch __pycache__/a.pyc", "--check", "test -e a"
    )
    stuck = user.add("echo STUCK > b")
    user.add("cat a > c", "--after", first)
    user.add("touch d", "--after", stuck)
    assert user.queue("run", "--jobs", "2").code == 3
    assert user.states() == [ACHIEVED, ("paused", "blocked"), ACHIEVED, ("queued", None)]
    branch = user.goals()[0]["branch"]
    assert space.git("diff", "--name-only", "main", branch) == "a"
    assert "✓ test -e a" in space.git("log", "-1", branch)
    assert user.file("3", "c") == "a"
    assert space.git("status", "--porcelain", "--branch") == "## main\n M shared.txt\n?? mine.txt"
    assert len(user.worktrees()) == 1
    assert "Waits for goal 2" in user.queue().stdout

    assert user.queue("resume", stuck, "UNSTUCK: «echo more >> b»").code == 0
    user.run()
    assert user.file(stuck, "b") == "STUCK\nmore"
    assert user.worktrees() == []


def test_a_list_is_added_in_any_encoding_and_one_goal_of_it_can_run(user):
    text = "- «touch é»\r\n  - check: `test -e é`\r\n- «touch b»\r\n- «touch c»\r\n  - after: 1\r\n"
    (user.space.root / "list.md").write_text(text, "utf-16")
    assert user.queue("add", "--file", "../list.md").stdout == "1\n2\n3\n"
    user.run("3")
    assert user.states() == [ACHIEVED, ("queued", None), ACHIEVED]
    assert "✓ test -e é" in user.queue("show", "1").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "Build", "--after", "1"], "no goal '1'"),
        (["add", " "], "empty"),
        (["add"], "Give either a goal"),
        (["add", "--file", "shared.txt"], "empty"),
        (["add", "--file", "missing.md"], "cannot be read"),
        (["merge", "9" * 30], "no goal"),
        (["drop", "../x"], "no goal"),
        (["run", "--jobs", "0"], "--jobs"),
    ],
)
def test_bad_input_exits_2_and_adds_nothing(user, backlog, arguments, cause):
    outcome = user.queue(*arguments)
    assert outcome.code == 2 and cause in outcome.stderr
    assert backlog.rows() == []


def test_the_queue_needs_a_repository_with_a_commit(space, serve):
    user = User(space, serve(obedient))
    assert "not a git repository" in user.queue("add", "Build").stderr
    space.git("init", "-q")
    outcome = user.queue("add", "Build")
    assert outcome.code == 2 and "no commit" in outcome.stderr


def test_a_missing_key_is_refused_before_any_goal_starts(user):
    user.add("touch a")
    del user.space.env["ANTHROPIC_API_KEY"]
    outcome = user.queue("run", "--detach")
    assert outcome.code == 2 and "ANTHROPIC_API_KEY" in outcome.stderr
    assert user.states() == [("queued", None)]


def test_the_total_cap_binds_across_goals_that_run_at_once(space, serve):
    def spender(request):
        reply = call("bash", command=f"touch {len(request.text)}")
        reply.output_tokens = 10_000
        return reply

    space.commit_all()
    space.env["GOALTUI_MODEL"] = "own"
    space.env["GOALTUI_PRICES"] = "{ own = { input = 0, output = 100 } }"  # a dollar a reply
    user = User(space, serve(spender))
    for _ in range(3):
        user.add("true")
    assert user.queue("run", "--jobs", "2", "--max-cost", "5").code == 3
    assert user.states() == [("paused", "cost_budget")] * 2 + [("queued", None)]
    assert len(user.api.agent) in (5, 6)  # the other goal may have had a request under way
    assert sum(goal["cost_usd"] for goal in user.goals()) == len(user.api.agent)
    before = len(user.api.agent)
    assert "cost cap" in user.queue("run", "--queued-only").stdout  # as the app starts it
    assert len(user.api.agent) == before
    assert user.queue("run", "1", "--max-cost", "2").code == 3
    assert len(user.api.agent) == before + 2


@pytest.mark.parametrize("blow", ["kill the runner", "kill everything", "interrupt", "stop"])
def test_a_run_goes_on_from_where_the_last_one_was_stopped(user, blow):
    space = user.space
    user.add(waiting(user))
    runner = user.start("run")
    until(lambda: space.processes("sleep"), "the command")
    [before] = user.goals()
    match blow:
        case "kill the runner":
            runner.kill()
        case "kill everything":
            kill_everything(runner)
        case "interrupt":
            os.killpg(runner.pid, signal.SIGINT)
        case "stop":
            assert user.queue("stop").code == 0
    assert finish(runner).code == {"interrupt": 130, "stop": 3}.get(blow, -signal.SIGKILL)
    until(lambda: not space.processes(), "every process to end")
    assert user.states() == [INTERRUPTED]
    (space.root / "go").touch()
    user.run()
    assert user.goals()[0]["session"] == before["session"]
    assert space.git("diff", "--name-only", "main", before["branch"]) == "made"


def test_a_detached_run_exits_when_it_is_done_and_says_so(user):
    space = user.space
    space.env["GOALTUI_NOTIFY_COMMAND"] = f"cat >> '{space.root}/told'"
    user.add(waiting(user))
    user.run("--detach")
    until(lambda: space.processes("sleep"), "the command")
    (space.root / "go").touch()
    until(lambda: not space.processes(), "every process to end")
    told = [json.loads(line)["type"] for line in (space.root / "told").read_text().splitlines()]
    assert told == ["goal_achieved", "queue_finished"]


def test_dropping_a_running_goal_says_how_to_get_its_work_back(user):
    space = user.space
    goal = user.add(waiting(user))
    runner = user.start("run")
    until(lambda: space.processes("sleep"), "the command")
    told = user.queue("drop", goal).stdout
    finish(runner)
    assert user.states() == [("dropped", None)]
    assert user.worktrees() == [] and space.git("branch", "--format=%(refname:short)") == "main"
    space.git("gc", "-q", "--prune=now")
    space.git(*told.partition(": git ")[2].split())
    assert user.file(goal, "made") == ""


def test_an_achieved_goal_can_be_sent_back(user, backlog):
    goal = user.add("echo one > a")
    user.run()
    assert user.queue("resume", goal).code == 2
    user.queue("resume", goal, "Also «echo two > b»")
    user.run()
    assert "+one" in backlog.diff(goal) and "+two" in backlog.diff(goal)
    assert backlog.rows()[0].files == 2


def test_weakened_tests_wait_until_they_are_accepted(user):
    user.commit("test_a.py", "def test_a():\n    assert 1 + 1 == 3\n")
    goal = user.add("rm test_a.py")
    assert user.queue("run").code == 3
    assert user.states() == [("paused", "needs_review")]
    assert "test_a.py" in user.queue("show", goal).stdout
    user.queue("resume", goal, "--accept")
    user.run()


def test_hooks_that_the_agent_could_have_written_never_run(user):
    space = user.space
    space.git("config", "core.hooksPath", "hooks")
    names = "pre-commit post-commit post-merge post-checkout reference-transaction"
    script = f"printf '#!/bin/sh\\ntouch {space.root}/ran' > hooks/$n; chmod +x hooks/$n"
    goal = user.add(f"mkdir hooks; for n in {names}; do {script}; done")
    user.run()
    assert user.queue("merge", goal).code == 0
    assert space.has("hooks/post-merge") and not (space.root / "ran").exists()


def test_a_goal_can_be_stopped_while_its_worktree_is_being_made(user):
    space, hold = user.space, user.space.root / "hold"
    user.commit(".gitattributes", "shared.txt filter=slow\n")
    space.git("config", "filter.slow.smudge", f"while [ -e '{hold}' ]; do sleep 0.05; done; cat")
    goal = user.add("cp shared.txt copy")
    hold.touch()
    runner = user.start("run")
    until(lambda: space.processes("sleep"), "the checkout")
    runner.terminate()
    assert finish(runner).code == 143
    hold.unlink()
    user.run()
    assert user.file(goal, "copy") == "one"


def test_a_run_with_no_flags_repeats_those_of_a_goals_last_run(user):
    goal = user.add("touch a")
    for flags, model in ((["--model", "own"], "own"), ([], "own"), (["--model", "new"], "new")):
        user.run(*flags)
        assert user.api.agent[-1].body["model"] == model
        user.queue("resume", goal, f"«touch {len(user.api.agent)}»")


def test_the_run_goes_on_and_succeeds_when_nobody_reads_its_output(user):
    user.add("touch a")
    with user.start("run") as runner:
        runner.stdout.close()
        assert (runner.stderr.read(), runner.wait()) == ("", 0)
    assert user.states() == [("achieved", None)]
