"""What a session keeps, and what it drops, when it is reloaded or reopened."""

import gc
import shutil
import tarfile
from pathlib import Path

import pytest

from goaltui import protocol
from goaltui.session import catalog
from goaltui.session.session import Session
from goaltui.util.paths import workspace_state
from tests.support.strict_api import call, say, verdict


async def reload(session):
    opened = len(session.of(protocol.CommandsListed))
    session.send("/reload")
    await session.until(lambda: len(session.of(protocol.CommandsListed)) > opened)


async def test_the_chosen_model_is_kept_unless_a_flag_names_another(serve, drive):
    api = serve([say("Hello.")])
    first = drive(api, model="claude-opus-5-5")
    first.send("/model claude-sonnet-5-6")
    await first.chat("One")
    await reload(first)
    await first.chat("Two")
    await first.close()
    for flags in ({}, {"model": "claude-fable-5-2"}):
        session = drive(api, reopen=True, **flags)
        await session.chat("Again")
        await session.close()
    models = [request.body["model"] for request in api.agent]
    assert models == [*["claude-sonnet-5-6"] * 3, "claude-fable-5-2"]


async def test_tool_descriptions_follow_the_settings(serve, drive):
    api = serve([call("bash", command="true"), say("Hello.")])
    for reopen, seconds in ((False, 600), (True, 600), (True, 420)):
        session = drive(api, reopen=reopen, command_timeout=seconds)
        await session.chat("Hello")
        await session.close()
    first, same, changed = (request.body["tools"] for request in api.agent[1:])
    assert first == same and "7m" in changed[0]["description"]


async def test_reloading_frees_the_earlier_session(space, serve, drive):
    session = drive(serve([say("Hello.")]))
    await session.chat("Hello")
    for _ in range(4):
        await reload(session)
    gc.unfreeze()  # so that they are listed
    alive = [o for o in gc.get_objects() if isinstance(o, Session) and o.workspace == space.path]
    assert len(alive) <= 2


async def test_a_workspace_that_was_moved_pauses_the_goal_and_is_not_made_anew(space, serve, drive):
    def respond(request):
        if space.path.exists():
            space.path.rename(space.root / "moved")
        return verdict("done") if request.is_judge else call("write", file_path="a/b", content="")

    session = drive(serve(respond))
    assert await session.ending("/goal Write") == "agent_error"
    await session.close()
    assert "moved or deleted" in session.goal.detail and not space.path.exists()


async def test_a_workspace_that_was_replaced_pauses_the_goal_once(space, serve, drive):
    def respond(request):
        if not (space.root / "moved").exists():
            space.path.rename(space.root / "moved")
            space.path.mkdir()
        return verdict("done") if request.is_judge else say("Done.")

    session = drive(serve(respond))
    assert await session.ending("/goal Write") == "agent_error"
    assert await session.ending("/goal resume") == "achieved"


async def test_a_session_of_the_second_release_opens_and_goes_on(space, serve, drive):
    """Commit 460addc stored it: two turns of a goal with a check, and then a rewind to turn 1."""
    with tarfile.open(Path(__file__).parents[1] / "fixtures" / "session-format-2.tar.gz") as stored:
        stored.extractall(space.root / "stored", filter="data")
    shutil.copytree(space.root / "stored/project", space.path, dirs_exist_ok=True)
    shutil.copytree(space.root / "stored/state", workspace_state(space.path))
    steps = [
        call("read", file_path="count.txt"),
        call("write", file_path="count.txt", content="three"),
    ]
    api = serve([*steps, say("Three.")], [verdict("done", met=[True, True])])
    session = drive(api, reopen=True)
    session.send("/rewind undo")
    await session.answer("yes")
    await session.see("Put 2 files back")
    assert (space.read("count.txt"), space.read("dev.db")) == ("two\n", "records\n")
    assert await session.ending(protocol.Resume()) == "achieved"
    goal = session.goal
    assert (goal.subgoals, goal.checks) == (("Use words",), ("grep -q three count.txt",))
    assert goal.total.turns == 3 and goal.total.cost - goal.spent.cost == pytest.approx(
        0.0177, 0.01
    )
    assert "Not three yet." in api.agent[0].text and "-zero" in api.judge[0].text
    session.send("/rewind 0")
    await session.answer("yes")
    await session.until(lambda: space.read("count.txt") == "zero\n")
    assert space.read("dev.db") == "records\n"
    assert b'"format":3' in catalog.latest(space.path).read_bytes().partition(b"\n")[0]
