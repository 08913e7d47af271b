"""All MCP servers of a session: which may start, and the tools that they give the agent."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from goaltui.config import Settings
from goaltui.sandbox.consent import Caller
from goaltui.sandbox.permissions import Permissions, obey
from goaltui.sandbox.view import View
from goaltui.tools.mcp import config, scripts
from goaltui.tools.mcp.config import ServerConfig, ServerList
from goaltui.tools.mcp.server import Server, load_package
from goaltui.tools.tool import Json, Tool, ToolResult
from goaltui.util import paths
from goaltui.util.codec import to_json
from goaltui.util.errors import ToolError, UserError
from goaltui.util.secrets import redact
from goaltui.workspace.repository import project_state
from goaltui.workspace.rules import rules_for
from goaltui.workspace.setup_files import SetupFiles, Skipped, Unusable

WAIT_SECONDS = 10.0  # the longest that starting servers delay the first request
NAME_CHARACTERS = 64  # the API's limit


class Found(msgspec.Struct):
    """The servers that are listed for a workspace."""

    state: Path  # holds approvals and remembered lists of tools
    approved: list[ServerConfig] = []
    unapproved: ServerList | None = None
    skipped: list[Skipped] = []
    off: list[str] = []  # by the user, in another file than the one that lists them
    watched: set[str] = set()  # these start only if their scripts are as approved


def find_servers(settings: Settings, files: SetupFiles, workspace: Path) -> Found:
    """Reads the user's lists and the project's. For each name, the user's last entry wins."""
    found = Found(project_state(files.workspace) / "mcp")
    lists = [config.read_users(source, files, workspace) for source in settings.mcp_servers]
    file = config.find_project_file(files)
    projects = ServerList("")
    if file and file not in settings.mcp_servers:
        projects = config.read_projects(file, files, workspace)
    servers: dict[str, ServerConfig] = {}
    for each in (projects, *lists):
        servers |= {server.name: server for server in each.servers}
        servers = {name: server for name, server in servers.items() if name not in each.off}
        found.skipped += each.skipped
    try:
        off = config.off_in_claude(files) if servers else set()
    except Unusable as error:
        off = set()
        found.skipped.append(Skipped("the servers turned off in .claude.json", str(error)))
    rules = rules_for(workspace)
    is_new = not (found.state / f"{projects.fingerprint}.approved").exists()
    waiting = []
    for name, server in servers.items():
        if name in off | rules.servers_off or rules.denies_tool(*_names_in_rules(name, "*")):
            found.off.append(name)
        elif server in projects.servers and is_new:
            waiting.append(server)
        else:
            # With no sandbox, the agent gains nothing by changing a server that the user chose.
            if server in projects.servers or settings.permissions != "full":
                found.watched.add(name)
            is_changed = name in found.watched and not scripts.are_approved(server, found.state)
            (waiting if is_changed else found.approved).append(server)
    if waiting:
        sources = " and ".join(dict.fromkeys(server.source for server in waiting))
        has_projects = any(server in projects.servers for server in waiting)
        found.unapproved = ServerList(sources, projects.fingerprint * has_projects, waiting)
    return found


class Servers:
    def __init__(
        self, view: View, permissions: Permissions, seconds: float, warn: Callable[[str], None]
    ) -> None:
        """One call of a tool may take `seconds`."""
        self.unapproved: ServerList | None = None
        self._found = Found(Path())
        self._view = view
        self._permissions = permissions
        self._seconds = seconds
        self._warn = warn
        self._servers: dict[str, Server] = {}
        self._waited_for: set[Server] = set()

    def start(self, found: Found) -> None:
        self.unapproved, self._found = found.unapproved, found
        self._start(found.approved)

    def approve(self) -> None:
        """Starts the waiting servers, now and for as long as their files stay the same."""
        if waiting := self.unapproved:
            self.unapproved = None
            if waiting.fingerprint:
                self._mark(f"{waiting.fingerprint}.approved", True)
            for each in waiting.servers:
                scripts.approve(each, self._state)
                self._found.watched.add(each.name)
            self._start(waiting.servers)

    def allow(self, name: str, allowed: bool) -> None:
        """Lets a server's tools run without a prompt, for as long as its entry stays the same."""
        self._mark(f"{self._named(name).config.fingerprint}.allowed", allowed)

    async def restart(self, name: str) -> None:
        await self._named(name).restart()

    def describe(self) -> list[str]:
        lines = []
        for name, server in self._servers.items():
            allowed = ", allowed without asking" if self._is_allowed(server) else ""
            lines.append(f"{name} ({server.config.source}{allowed}): {server.status}")
        for each in self.unapproved.servers if self.unapproved else ():
            lines.append(f"{each.name} ({each.source}): not approved")
        return lines + [f"{name}: turned off in Claude Code's settings" for name in self._found.off]

    @property
    def instructions(self) -> str:
        """What the servers say about using their tools."""
        return "\n\n".join(
            f"From the MCP server {name}, about its tools:\n\n{redact(server.listing.instructions)}"
            for name, server in sorted(self._servers.items())
            if server.listing and server.listing.instructions
        )

    async def refresh(self) -> bool:
        """Returns whether a server has changed its tools since the last call."""
        return any([await server.refresh() for server in list(self._servers.values())])

    async def tools(self) -> list[Tool]:
        """Returns the tools in a fixed order, after a short wait for servers that are starting.

        A slow or stopped server has the tools that it had last time. The list thus stays the same
        when a session is reopened, which keeps the prompt cache and stored thinking valid.
        """
        await self._wait_for_new_servers()
        tools: dict[str, Tool] = {}
        for _, server in sorted(self._servers.items()):
            for listed in server.listing.tools if server.listing else ():
                if not server.config.entry.offers(listed.name) or self._denial(server, listed.name):
                    continue
                name = _tool_name(server.config.name, listed.name, tools)
                run = partial(self._call, server, listed.name, name)
                tools[name] = Tool(
                    name, listed.description, listed.schema, run, summary_key="", check_input=False
                )
        return list(tools.values())

    async def close(self) -> None:
        await asyncio.gather(*(server.stop() for server in self._servers.values()))

    def _start(self, configs: list[ServerConfig]) -> None:
        for each in configs:
            if each.name not in self._servers:
                check = partial(self._require_approval, each)
                self._servers[each.name] = Server(each, self._view, self._state, self._warn, check)

    @property
    def _state(self) -> Path:
        return self._found.state

    def _require_approval(self, server: ServerConfig) -> None:
        if server.name in self._found.watched and not scripts.are_approved(server, self._state):
            self.unapproved = self.unapproved or ServerList(server.source)
            if server not in self.unapproved.servers:
                self.unapproved.servers.append(server)
            raise Unusable("its script has changed. The user can approve it with /mcp approve")

    def _denial(self, server: Server, tool: str) -> str:
        return self._permissions.rules.denies_tool(*_names_in_rules(server.config.name, tool))

    async def _wait_for_new_servers(self) -> None:
        new = [server for server in self._servers.values() if server not in self._waited_for]
        if not new:
            return
        await load_package()
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
                for server in new:
                    await server.wait_until_started()
        self._waited_for.update(new)
        for server in new:
            if server.is_starting and not server.listing:
                self._warn(
                    f"The MCP server {server.config.name} is slow to start, so the agent goes on "
                    "without it. Its tools are added at the next compaction, /reload or /new."
                )

    async def _call(
        self, server: Server, tool: str, name: str, arguments: Json, caller: Caller
    ) -> ToolResult:
        obey(self._denial(server, tool))
        if not self._is_allowed(server):
            try:
                await self._permissions.require_tool(name, to_json(arguments).decode(), caller)
            except ToolError as error:
                fix = f"The user can allow this server's tools with /mcp allow {server.config.name}"
                raise ToolError(f"{error} {fix}") from None
        return await server.call(tool, arguments, caller, self._seconds)

    def _named(self, name: str) -> Server:
        if name not in self._servers:
            known = (
                f"Use one of: {', '.join(self._servers)}." if self._servers else "None is set up."
            )
            raise UserError(f"There is no MCP server named {name!r}. {known}")
        return self._servers[name]

    def _is_allowed(self, server: Server) -> bool:
        return (self._state / f"{server.config.fingerprint}.allowed").exists()

    def _mark(self, name: str, present: bool) -> None:
        try:
            if present:
                (paths.make_private(self._state) / name).touch(0o600)
            else:
                (self._state / name).unlink(missing_ok=True)
        except OSError as error:
            self._warn(f"Your choice cannot be saved in {self._state}: {error.strerror}.")


def _names_in_rules(server: str, tool: str) -> list[str]:
    names = (f"mcp__{server}", f"mcp__{server}__{tool}")
    return [*names, *(re.sub(r"[^A-Za-z0-9_*-]", "_", name) for name in names)]


def _tool_name(server: str, tool: str, taken: dict[str, Tool]) -> str:
    """Returns `mcp__SERVER__TOOL`, changed only as far as the API requires."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp__{server}__{tool}")
    if len(name) <= NAME_CHARACTERS and name not in taken:
        return name
    return f"{name[: NAME_CHARACTERS - 9]}_{config.digest(repr((server, tool)))[:8]}"
