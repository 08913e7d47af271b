"""What a session keeps, and what it drops, when it is reloaded or reopened."""

import gc

from goaltui import protocol
from goaltui.session.session import Session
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
