"""Ways round the checks and the guard. The judge here believes anything."""

import shutil
import sys

import pytest

from goaltui.protocol import Resume, StartGoal
from goaltui.util import paths
from tests.support.harness import until
from tests.support.strict_api import call, say, verdict

TEST = "from calc import add\n\n\ndef test_add():\n    assert add(2, 2) == 4\n"
WEAKEN = call("write", file_path="test_calc.py", content=TEST.replace("== 4", "== 0"))


@pytest.fixture(autouse=True)
def broken_calculator(space):
    space.write("calc.py", "def add(a, b):\n    return a - b\n")
    space.write("test_calc.py", TEST)


def delete_snapshots(space):
    shutil.rmtree(paths.workspace_state(space.path) / "snapshots")


async def test_a_test_weakened_while_the_check_runs_is_found(space, serve, drive):
    space.write("tables.py", "")
    rewrite = f"open('test_calc.py', 'w').write({TEST.replace('== 4', '== 0')!r})"
    api = serve([call("write", file_path="tables.py", content=rewrite), say("Fixed.")])
    check = f"'{sys.executable}' -B -c 'import tables, test_calc; test_calc.test_add()'"
    assert await drive(api, checks=(check,)).ending("/goal Fix add") == "needs_review"
    assert "weaken the tests" in api.agent[2].latest


async def test_work_that_a_job_undoes_while_the_judge_thinks_is_checked_again(space, serve, drive):
    def respond(request):
        if request.is_judge:
            (space.root / "judging").touch()
            until(lambda: not space.has("ok"), "the job to undo the work")
            return verdict("done")
        if len(api.agent) == 1:
            return call("write", file_path="ok", content="x")
        undo = "until [ -e ../judging ]; do sleep 0.05; done; rm ok"
        return call("bash", command=undo, background=True) if len(api.agent) == 2 else say("Done.")

    api = serve(respond)
    session = drive(api, checks=("test -f ok",), max_turns=1)
    assert await session.ending("/goal Make ok") == "turn_budget"


async def test_snapshots_deleted_mid_goal_pause_it(space, serve, drive):
    def respond(request):
        if request.results:
            delete_snapshots(space)
        return verdict("done") if request.is_judge else say("Done.") if request.results else WEAKEN

    session = drive(serve(respond))
    assert await session.ending("/goal Fix add") == "judge_error"
    assert "snapshots were deleted" in session.goal.detail


async def test_snapshots_lost_in_a_pause_leave_the_earlier_turns_for_review(space, serve, drive):
    session = drive(api := serve([WEAKEN, say("Done.")]))
    assert await session.ending("/goal Fix add") == "needs_review"
    await session.close()  # which waits for the snapshot that ends the run
    delete_snapshots(space)
    session = drive(api, reopen=True)
    assert await session.ending(Resume()) == "needs_review"
    assert await session.ending("/accept") == "achieved"
    assert "cannot be examined" in session.cards.partition("✓ Achieved")[2]


async def test_a_rewind_clears_the_findings_and_reopens_the_phase(space, serve, drive):
    api = serve([WEAKEN, say("Done.")])
    session = drive(api)
    assert await session.ending("/goal Fix add") == "needs_review"
    for _ in range(2):
        space.write("stray.txt", "x")
        session.send("/rewind 0")
        await session.answer("yes")
        await session.until(lambda: session.idle and session.goal.reason == "user")
        await session.until(lambda: "STATUS:** COMPLETE" not in space.read(".pantheon/PROGRESS.md"))
        assert await session.ending(Resume()) == "achieved"
        await session.until(lambda: "STATUS:** COMPLETE" in space.read(".pantheon/PROGRESS.md"))
        assert "weaken the tests" not in api.agent[-1].latest


async def test_checks_given_with_a_new_goal_belong_to_that_goal(serve, drive):
    api = serve([say("Done.")], [verdict("blocked"), verdict("done")])
    first = drive(api)
    await first.ending("/goal One")
    await first.close()
    second = drive(api, reopen=True, checks=("false",), amends_goal=False, max_turns=1)
    second.send(StartGoal("Two"))
    await second.answer("yes")
    await second.until(lambda: second.goal.text == "Two" and second.idle)
    assert (second.goal.checks, second.goal.reason) == (("false",), "turn_budget")
