"""The judge, the examiner and /draft, each in a fresh session of another agent."""

import json

from goaltui.protocol import ToolFinished, ToolStarted
from tests.support.strict_api import objections, say

MAKE = {"run": "echo plums > made", "say": "Made."}


async def test_the_judge_reads_with_goaltuis_tools_and_may_do_nothing(space, scripted, hire, done):
    wanted = json.dumps({"tool": "read", "input": {"file_path": "made"}})
    judge = scripted({"ask": f"touch '{space.path}/judged'", "say": wanted}, {"say": "Eh?"}, done)
    session = hire(scripted(MAKE), judge)
    assert await session.ending("/goal Make it") == "achieved"
    assert "plums" in judge.prompts[1] and "could not be read" in judge.prompts[2]
    assert not space.has("judged")
    assert not any(str(space.path) in each["cwd"] for each in judge.asked("session/new"))


async def test_a_judge_that_never_gives_a_verdict_pauses_the_goal(scripted, hire):
    endless = {"say": json.dumps({"tool": "glob", "input": {"pattern": "*"}})}
    session = hire(scripted(MAKE), scripted(endless))
    assert await session.ending("/goal Make it") == "judge_unparseable"


async def test_the_examiner_runs_its_commands_in_a_copy(space, scripted, hire, done):
    space.commit_all()
    place = """cd "$(echo "$PROMPT" | sed -n 's/^The copy is in \\(.*\\)\\. Your.*/\\1/p')" """
    examining = {"ask": f"ls; {place} && cat made && rm made"}
    judge = scripted(done, examining | {"say": objections().content[0]["text"]})
    session = hire(scripted(MAKE), judge, examiner_model="default")
    assert await session.ending("/goal Make it") == "achieved"
    assert [call.by for call in session.of(ToolStarted)] == ["agent", "examiner"]
    assert session.of(ToolFinished)[1].output == "plums" and space.has("made")


async def test_a_draft_needs_no_key(scripted, hire):
    contract = {"criteria": ["It is ripe"], "checks": [], "plan": ["Wait"]}
    agent, judge = scripted({"say": json.dumps(contract)}), scripted({"say": '{"concerns": []}'})
    session = hire(agent, judge)
    session.send("/draft Grow a plum")
    assert "It is ripe" in (await session.answer("reject")).body


async def test_the_built_in_agent_can_be_judged_by_another(
    serve, drive, scripted, done, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key-for-tests")
    api, judge = serve([say("It is so.")]), scripted(done)
    session = drive(api, judge_agent=judge.command, judge_model="default")
    assert await session.ending("/goal Say so") == "achieved"
    assert not api.judge and "It is so." in judge.prompts[0]
