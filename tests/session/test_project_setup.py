import json

import pytest

from goaltui import protocol
from goaltui.session import project_setup
from tests.support.folders import lay_out
from tests.support.mcp_server import entry
from tests.support.strict_api import call, say

DONE = say("Done.")
SKILL = "---\nname: release\ndescription: Cuts a release\n---\nTag $ARGUMENTS first.\n"


def tool_names(request):
    return [tool["name"] for tool in request.body["tools"]]


def menu(session):
    return [command.name for command in session.of(protocol.CommandsListed)[-1].commands]


async def test_the_start_screen_lists_what_was_loaded_and_skipped(space, serve, drive):
    files = {".agents/skills/release/SKILL.md": SKILL, ".agents/skills/bad/SKILL.md": "x"}
    lay_out(space.path, files | {"AGENTS.md": "@gone.md", ".claude/commands/fix.md": "Fix"})
    session = drive(serve([DONE]))
    await session.chat("Hello")
    for line in ("Instructions: AGENTS.md", "Skills: release", "Commands: /fix", "gone.md: "):
        assert line in session.cards
    assert session.cards.count("bad/SKILL.md") == 1


@pytest.mark.parametrize(
    "step",
    [
        call("write", file_path="billing/new.py", content="x"),
        call("glob", pattern="*", path="billing"),
        call("bash", command="cd billing && ls"),
    ],
)
async def test_nested_instructions_arrive_once_and_again_after_a_compaction(
    space, serve, drive, step
):
    space.write("billing/AGENTS.md", "Money is in cents.")
    api = serve([step, step, DONE, say("A summary."), step, DONE])
    session = drive(api)
    await session.chat("Go")
    assert [request.text.count("in cents") for request in api.agent] == [0, 1, 1]
    session.send("/compact")
    await session.see("Summarised")
    await session.chat("Again")
    assert "in cents" in api.agent[-1].latest


async def test_a_skill_is_a_command_and_a_new_one_keeps_the_system_prompt(space, serve, drive):
    space.write(".claude/skills/release/SKILL.md", SKILL)
    api = serve([DONE, DONE])
    session = drive(api)
    await session.chat("/release 1.2")
    assert "Tag 1.2 first." in api.agent[0].latest
    assert session.of(protocol.UserSaid) == [protocol.UserSaid("/release 1.2")]
    space.write(".claude/skills/diff/SKILL.md", "---\ndescription: Compares builds\n---\nx")
    await session.chat("Go on")
    assert "Compares builds" in api.agent[1].latest and "skill:diff" in menu(session)
    assert api.agent[1].body["system"] == api.agent[0].body["system"]


async def test_the_agent_reads_a_skill_at_home_without_a_prompt(home, serve, drive):
    lay_out(home / ".claude/skills/release", {"SKILL.md": SKILL, "more/notes.md": "heron"})
    api = serve([call("read", file_path="~/.claude/skills/release/more/notes.md"), DONE])
    session = drive(api, permissions="ask")
    await session.chat("Release")
    assert "heron" in api.agent[1].latest and not session.of(protocol.QuestionAsked)


async def test_a_projects_server_starts_after_approval_and_the_judge_sees_it(space, serve, drive):
    space.write(".mcp.json", json.dumps({"mcpServers": {"desk": entry()}}))
    api = serve([call("mcp__desk__echo", ticket=5512, owner=None), DONE])
    session = drive(api)
    assert "mcp_server.py" in (await session.answer("no")).body
    await session.see("/mcp approve")
    session.send("/mcp approve")
    await session.answer("yes")
    assert await session.ending("/goal Look at the ticket") == "achieved"
    assert '{"ticket": 5512, "owner": null}' in api.agent[1].latest
    assert "mcp__desk__echo" in api.judge[0].text and "5512" in api.judge[0].text
    session.send("/mcp restart desk", "/mcp allow desk", "/mcp", "/mcp allow nobody")
    await session.see("no MCP server named 'nobody'")
    assert "desk (.mcp.json, allowed without asking)" in session.cards


async def test_an_unanswered_approval_does_not_hold_up_a_goal(space, serve, drive, monkeypatch):
    monkeypatch.setattr(project_setup, "APPROVAL_SECONDS", 0)
    space.write(".mcp.json", json.dumps({"mcpServers": {"desk": entry()}}))
    session = drive(serve([DONE]))
    assert await session.ending("/goal Tidy up") == "achieved"
    assert session.question is None and "not started" in session.cards


async def test_tools_that_come_late_wait_for_a_reload(space, serve, drive):
    space.write(".mcp.json", json.dumps({"mcpServers": {"desk": entry()}}))
    api = serve([DONE] * 3)
    session = drive(api)
    await session.answer("no")
    await session.chat("One")
    session.send("/mcp approve")
    await session.answer("yes")
    await session.chat("Two")
    session.send("/reload")
    await session.see("were reloaded")
    await session.chat("Three")
    offered = ["mcp__desk__echo" in tool_names(request) for request in api.agent]
    assert offered == [False, False, True]


async def test_a_quoted_path_in_a_command_loads_its_instructions(space, serve, drive):
    space.write("my app/AGENTS.md", "Use tabs here.")
    api = serve([call("bash", command='cd "my app" && ls'), DONE])
    assert await drive(api).ending("/goal Look") == "achieved"
    assert "Use tabs here." in api.agent[1].latest


async def test_saving_checks_keeps_those_saved_before(serve, drive):
    session = drive(serve([DONE]))
    saves = ("/check true", "/check save", "/new", "/check echo", "/check save", "/new")
    assert await session.ending(*saves, "/goal One") == "achieved"
    assert session.goal.checks == ("true", "echo")


async def test_saved_checks_apply_to_later_goals_until_they_are_forgotten(serve, drive):
    session = drive(serve([DONE] * 2))
    assert await session.ending("/check true", "/check save", "/new", "/goal One") == "achieved"
    assert session.goal.checks == ("true",)
    assert await session.ending("/check forget", "/goal Two") == "achieved"
    assert session.goal.checks == ()


def test_without_a_set_up_none_of_its_libraries_is_imported(space, serve):
    space.env["PYTHONPROFILEIMPORTTIME"] = "1"
    outcome = space.run(serve([DONE]).url, "Tidy up")
    imported = {line.rpartition("|")[2].strip() for line in outcome.stderr.splitlines()}
    assert "goaltui.agent.skills" in imported
    assert imported.isdisjoint({"mcp", "yaml", "bs4", "markdownify", "jsonschema"})


def test_a_name_that_the_locale_lacks_does_not_stop_the_goal(space, serve):
    space.env |= {"LC_ALL": "C", "PYTHONUTF8": "0"}
    api = serve([call("read", file_path="日本.txt"), DONE])
    assert space.run(api.url, "Read it").result["status"] == "achieved"


async def test_a_servers_instructions_and_new_tools_reach_the_agent(serve, drive):
    api = serve([call("mcp__a__echo", add_tool="late"), call("mcp__a__late", x=1), DONE])
    servers = {"a": entry(env={"INSTRUCTIONS": "Open a ticket first."})}
    await drive(api, mcp_servers=(servers,)).chat("Go")
    assert "Open a ticket first." in str(api.agent[0].body["system"])
    assert ["mcp__a__late" in tool_names(request) for request in api.agent] == [False, True, True]
    assert '"x": 1' in api.agent[2].latest
