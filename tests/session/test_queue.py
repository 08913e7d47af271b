"""The board's commands, on a real queue whose goals run in their own processes."""

import pytest

from goaltui.backlog.api import Backlog
from goaltui.goal.state import Budget
from goaltui.protocol.board import (
    ActionFinished,
    ActOnGoal,
    BoardUpdated,
    EditGoal,
    EditorOpened,
    GoalPreviewed,
    MergeAll,
    QueueGoal,
    ReviewGoal,
    ReviewOpened,
    SaveEdit,
    WatchBoard,
)
from tests.backlog.user import obedient
from tests.support.strict_api import say


@pytest.fixture
async def driver(space, serve, drive, monkeypatch):
    monkeypatch.setenv("HOME", str(space.home))
    space.write("shared.txt", "one\n")
    space.commit_all()
    opened = drive(serve(obedient))
    opened.send(WatchBoard())
    return opened


async def states_become(driver, *states):
    def rows():
        return next((event.rows for event in reversed(driver.of(BoardUpdated))), ())

    await driver.until(lambda: tuple(row.status for row in rows()) == states)
    return rows()


async def act(driver, command):
    before = len(driver.of(ActionFinished))
    driver.send(command)
    return (await driver.until(lambda: driver.of(ActionFinished)[before:]))[0]


async def test_a_pasted_list_is_run_reviewed_merged_and_dropped(space, driver):
    goals = "- Run «echo a > shared.txt»\n- Run «echo b > other.txt»"
    driver.send("/check test -s shared.txt", f"/queue {goals}")
    await driver.see("Queued as goals 1 to 2")
    await states_become(driver, "achieved", "achieved")
    driver.send(WatchBoard(selected="2"), ReviewGoal("1"))
    [review] = await driver.until(lambda: driver.of(ReviewOpened))
    assert review.goal.checks == ("test -s shared.txt",)
    assert "\n-one\n+a" in review.files[0].diff
    [preview] = await driver.until(lambda: driver.of(GoalPreviewed))
    assert (preview.goal_id, preview.goal.status) == ("2", "achieved")

    assert (await act(driver, ActOnGoal("1", "merge"))).ok
    space.write("other.txt", "mine\n")
    space.commit_all()
    conflict = await act(driver, ActOnGoal("2", "merge"))
    assert not conflict.ok and "other.txt" in conflict.text
    assert space.read("shared.txt") == "a\n"
    assert "git branch" in (await act(driver, ActOnGoal("2", "drop"))).text
    await states_become(driver, "merged", "dropped")


async def test_a_blocked_goal_goes_on_with_a_comment(space, driver):
    assert (await act(driver, QueueGoal("It is STUCK"))).ok
    [row] = await states_become(driver, "paused")
    assert row.reason == "blocked"
    assert (await act(driver, ActOnGoal("1", "send_back", "UNSTUCK: «touch made»"))).ok
    [row] = await states_become(driver, "achieved")
    assert space.git("diff", "--name-only", "main", row.branch) == "made"


async def test_a_refusal_names_its_cause_and_returns_the_text(space, serve, drive):
    driver = drive(serve(obedient))
    refusal = await act(driver, QueueGoal("My goal"))
    assert (refusal.ok, refusal.comment) == (False, "My goal")
    assert "repository" in refusal.text
    assert not (await act(driver, ReviewGoal("7"))).ok


async def test_a_queued_goal_gets_the_sessions_budget_and_hosts(space, driver):
    driver.send("/budget cost none turns 3 time 90m", "/allow localhost:1", "/queue Run «touch a»")
    await states_become(driver, "achieved")
    backlog = Backlog(space.path)
    assert backlog.goal("1").budget == Budget(turns=3, cost=None, seconds=5400)
    assert backlog.flags("1", {})["allowed_hosts"] == ("localhost:1",)
    backlog.store.close()


@pytest.mark.slow
async def test_only_the_new_goal_starts_and_a_skill_is_expanded(space, driver):
    backlog = Backlog(space.path)
    backlog.add("For another evening")
    space.write(".claude/commands/make.md", "Run «touch $ARGUMENTS»")
    driver.send("/queue /make a")
    _, row = await states_become(driver, "queued", "achieved")
    assert space.git("diff", "--name-only", "main", row.branch) == "a"
    assert (row.report, row.proved) == ("Finished.", False)
    backlog.store.close()

    driver.send(EditGoal("2"))
    [opened] = await driver.until(lambda: driver.of(EditorOpened))
    assert (await act(driver, SaveEdit("2", opened.part, "Add a"))).ok
    assert (await act(driver, MergeAll())).text == "Merged 1 goal."
    assert space.git("log", "-1", "--format=%s") == "Add a"


@pytest.mark.slow
async def test_an_edit_and_an_allowed_host_reach_a_paused_goal(space, driver):
    driver.send("/queue It is STUCK")
    await states_become(driver, "paused")
    assert (await act(driver, SaveEdit("1", "goal", "Goal:\n- UNSTUCK\nChecks:\n- true"))).ok
    driver.send("/allow localhost:1", ActOnGoal("1", "resume"))
    await states_become(driver, "achieved")
    backlog = Backlog(space.path)
    assert (backlog.goal("1").text, backlog.goal("1").checks) == ("UNSTUCK", ("true",))
    assert backlog.flags("1", {})["allowed_hosts"] == ("localhost:1",)
    backlog.store.close()


async def test_a_plan_is_queued_only_as_approved_and_the_next_start_says_so(
    space, serve, drive, monkeypatch
):
    monkeypatch.setenv("HOME", str(space.home))
    space.write("spec.md", "Parse durations.\n")
    space.commit_all()
    api = serve([say('{"goals": [{"text": "Parse", "checks": ["false"]}]}')])
    driver = drive(api)
    driver.send("/plan spec.md")
    await driver.see("1. Parse")
    backlog = Backlog(space.path)
    assert "Parse durations." in api.requests[0].text and backlog.rows() == []
    await driver.answer("queue", "1. Parse it\n2. Print")
    await driver.see("Queued as goals 1 to 2")
    assert [row.text for row in backlog.rows()] == ["Parse it", "Print"]
    backlog.pause("2")
    backlog.store.close()
    await drive(api).see("The backlog has 2 goals")
