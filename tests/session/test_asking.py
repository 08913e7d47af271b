"""Permission prompts, and commands that come from the workspace's own files."""

import json
import shutil

import pytest

from goaltui.protocol import Pause, Resume
from goaltui.sandbox import choice
from goaltui.util import paths
from tests.support.strict_api import call, say, verdict

TOUCH = call("bash", command="touch made")


async def test_everything_can_be_allowed_for_one_goal_only(space, serve, drive):
    session = drive(serve([TOUCH, say("Done."), TOUCH, say("Done.")]), permissions="ask")
    session.send("/goal Make it")
    assert "Allow everything" in (await session.answer("yes")).title
    await session.until(lambda: session.idle)
    assert session.goal.status == "achieved" and space.has("made")
    session.send("Again, please")
    assert (await session.answer("deny")).body == "touch made"


async def test_a_denied_command_does_not_run_and_the_agent_hears_why(space, serve, drive):
    api = serve([TOUCH, say("Denied.")])
    session = drive(api, permissions="ask")
    session.send("/goal Make it")
    await session.answer("no")
    await session.until(lambda: session.status.activity == "waiting for you")
    await session.answer("deny")
    await session.until(lambda: session.idle)
    assert not space.has("made") and api.agent[1].results[0]["is_error"]


async def test_an_unanswered_prompt_ends_in_a_pause(space, serve, drive):
    session = drive(serve([TOUCH]), permissions="ask", permission_timeout=0.2)
    assert await session.ending("/goal Make it") == "permission"
    assert session.question is None and not space.has("made")


async def test_a_pause_withdraws_the_prompt(space, serve, drive):
    session = drive(serve([TOUCH]), permissions="ask")
    session.send("/goal Make it")
    await session.answer("no")
    await session.until(lambda: session.question)
    assert await session.ending(Pause()) == "user"
    assert session.question is None and not space.has("made")


async def test_with_no_sandbox_the_app_falls_back_to_asking(serve, drive, monkeypatch):
    nothing = choice.Abilities(None, "Refused.", "No sandbox works here.")
    monkeypatch.setattr(choice, "_try_back_ends", lambda _: nothing)
    session = drive(serve([TOUCH]), permissions=None)
    await session.until(lambda: session.status.permissions == "ask")
    assert "No sandbox" in session.cards


async def test_a_sensor_runs_only_once_that_exact_command_is_confirmed(space, serve, drive):
    def configure(command):
        sensors = {"test": {"command": command, "enabled": True}}
        space.write(".pantheon/config.json", json.dumps({"sensors": sensors}))

    configure("touch ../first")
    session = drive(serve([say("Done.")]))
    session.send("/goal One")
    await session.answer("yes")
    await session.until(lambda: session.idle)
    assert await session.ending("/goal Two") == "achieved"
    assert session.goal.checks == ("touch ../first",)
    configure("touch ../second")
    session.send("/goal Three")
    await session.answer("no")
    await session.until(lambda: session.idle)
    assert session.goal.checks == () and not (space.root / "second").exists()


class TestHandoff:
    @pytest.fixture
    async def clone(self, space, serve, drive):
        """A workspace with a paused goal in `.pantheon/`, for a user who has no session."""
        tasks = [{"description": "Parse a|b", "status": "DONE"}]
        tasks.append({"description": "Print it", "status": "IN_PROGRESS"})
        agent = [call("plan", tasks=tasks, notes=["Dates are UTC"]), say("Halfway.")]
        first = drive(
            serve(agent, [verdict("continue")]),
            max_turns=1,
            subgoals=("Keep it small",),
            checks=("touch ../checked",),
        )
        assert await first.ending("/goal Add up\n## Task List") == "turn_budget"
        await first.close()
        shutil.rmtree(paths.state_folder())
        (space.root / "checked").unlink()
        return first.goal

    async def test_the_goal_is_rebuilt_and_the_agent_briefed(self, space, clone, serve, drive):
        api = serve([say("Finished.")], [verdict("done", met=[True, True])])
        session = drive(api)
        await session.see("/goal resume continues this work")
        session.send(Resume())
        await session.until(lambda: session.question)
        assert not (space.root / "checked").exists()
        await session.answer("yes")
        await session.until(lambda: session.idle and session.goal.status == "achieved")
        goal = session.goal
        assert (goal.text, goal.subgoals, goal.checks) == (clone.text, clone.subgoals, clone.checks)
        assert "T-02 [IN_PROGRESS] Print it" in api.agent[0].text
        assert "Dates are UTC" in api.agent[0].text

    async def test_run_needs_the_check_to_be_confirmed_by_flag(self, space, clone, serve):
        api = serve([say("Finished.")], [verdict("done", met=[True, True])])
        refused = space.run(api.url, "--continue")
        assert refused.code == 2 and "touch ../checked" in refused.stderr
        assert not (space.root / "checked").exists()
        assert space.run(api.url, "--continue", "--check", "touch ../checked").code == 0


async def test_lessons_reach_the_agent_and_a_jump_moves_the_goal(serve, drive):
    api = serve([say("Stuck.")], [verdict("blocked")])
    session = drive(api)
    session.send("/pantheon:init", "/learn Run the linter first")
    await session.see("linter")
    assert await session.ending("/goal Tidy") == "blocked"
    assert "Run the linter first" in api.agent[0].text
    session.send("/checkpoint early")
    await session.see("early")
    session.send("/subgoal Added later")
    await session.until(lambda: session.goal.subgoals)
    session.send("/jump early")
    await session.until(lambda: not session.goal.subgoals)
    assert (session.goal.text, session.goal.status) == ("Tidy", "paused")


async def test_allowing_everything_ends_with_a_jump_away_from_the_goal(serve, drive):
    session = drive(serve([say("Stuck.")], [verdict("blocked")]), permissions="ask")
    session.send("/pantheon:init")
    await session.see("Created")
    session.send("/checkpoint empty")
    await session.see("Saved checkpoint")
    session.send("/goal Make it")
    await session.answer("yes")
    await session.until(lambda: session.idle and session.status.permissions == "full")
    session.send("/jump empty")
    await session.until(lambda: session.goal is None)
    assert session.status.permissions == "ask"


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
async def test_in_the_sandbox_an_unanswered_prompt_is_a_denial(space, serve, drive):
    api = serve([call("bash", command="touch made", unsandboxed=True), say("Done.")])
    session = drive(api, permissions="sandbox", permission_timeout=0.2)
    assert await session.ending("/goal Make it") == "achieved"
    assert "Permission denied" in api.agent[1].latest and not space.has("made")
