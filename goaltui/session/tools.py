"""Builds the agent's tools for a session. Those of MCP servers are added later."""

from goaltui.sandbox.consent import Caller
from goaltui.sandbox.permissions import obey
from goaltui.session.plan import PlanStore
from goaltui.session.session import Session
from goaltui.tools.file_tools import agent_file_tools
from goaltui.tools.plan import plan_tool
from goaltui.tools.seen_files import SeenFiles
from goaltui.tools.shell_tools import shell_tools
from goaltui.tools.tool import Tool, ToolResult
from goaltui.tools.web.tool import web_fetch_tool
from goaltui.util.codec import Json
from goaltui.util.records import replace
from goaltui.util.secrets import REDACTED, redact


def agent_tools(session: Session) -> list[Tool]:
    workspace, permissions = session.workspace, session.permissions
    seen = SeenFiles(workspace, session.state.id, session.undo.is_original)
    bash, job = shell_tools(session.shell, permissions, session.settings.command_timeout)
    return [
        _noting_commits(session, bash),
        job,
        *agent_file_tools(workspace, permissions, seen),
        _obeying(session, web_fetch_tool(session.hosts), "WebFetch"),
        plan_tool(workspace, PlanStore(session).store),
    ]


def _obeying(session: Session, tool: Tool, name_in_rules: str) -> Tool:
    async def run(given: Json, caller: Caller) -> ToolResult:
        obey(session.permissions.rules.denies_tool(name_in_rules))
        return await tool.run(given, caller)

    return replace(tool, run=run)


def _noting_commits(session: Session, bash: Tool) -> Tool:
    """Wraps the tool, so that commits that the agent makes or checks out count as its own work."""

    async def run(given: Json, caller: Caller) -> ToolResult:
        if not (goal := session.unfinished_goal):
            return await bash.run(given, caller)
        command = given["command"]
        for check in goal.checks if REDACTED in command else ():  # the agent sees it masked
            command = command.replace(redact(check), check)
        with session.snapshots.own_commits(goal.id, command):
            return await bash.run(given | {"command": command}, caller)

    return replace(bash, run=run)
