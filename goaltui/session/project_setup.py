"""The user's set-up in one session: instructions, skills, custom commands and MCP servers."""

import asyncio
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from goaltui.agent.instructions import Instructions, Loaded
from goaltui.agent.skills import Skills, load_skills
from goaltui.config import BUILTIN, Settings
from goaltui.protocol import Emit, Noticed
from goaltui.sandbox.permissions import Permissions
from goaltui.sandbox.view import View
from goaltui.session.questions import Questions, yes_or_no
from goaltui.tools.mcp import scripts
from goaltui.tools.mcp.servers import Found, Servers, find_servers
from goaltui.tools.tool import Tool
from goaltui.util.codec import Json
from goaltui.util.secrets import redact
from goaltui.util.text import clip, encodable
from goaltui.workspace.setup_files import SetupFiles, Skipped

NAMES_SHOWN = 12
APPROVAL_SECONDS = 60.0  # how long a turn waits for the answer about a project's servers
FRESH_SECONDS = 1.0  # a first turn that starts this soon uses what was just loaded
COMMAND_WORDS = 50  # how many words of a command are tried as paths
RULES_CHARACTERS = 4_000

_DENIED = (
    "The user's settings deny what follows, and you must not get round them. To a command, a "
    "denied file or folder may look empty: leave it so. "
)
_WORD = re.compile(r"[\w./~@+-]{1,1000}")
_QUOTED = re.compile(r"""["']([^"'\n\0]{1,1000})["']""")


class ProjectSetup:
    def __init__(
        self,
        project: Path,
        view: View,
        settings: Settings,
        permissions: Permissions,
        questions: Questions,
        show: Emit,
    ) -> None:
        """Files are read from `project`. The `view` is of that folder, or of a worktree of it."""
        self.skills = Skills()
        self.on_skills_changed: Callable[[], None] = lambda: None
        self.servers = Servers(view, permissions, settings.command_timeout, self._warn)
        self._files = SetupFiles(project)
        self._view = view
        self._workspace = view.workspace
        self._settings = settings
        self._permissions = permissions
        self._questions = questions
        self._show = show
        self._general = Loaded()
        self._instructions = Instructions(self._files)
        self._reported: set[Skipped] = set()
        self._fresh_until = 0.0
        self._approval: asyncio.Task[None] | None = None
        permissions.rules.reset(project)  # only the user opens a session

    async def open(self) -> None:
        """Loads everything, starts the approved servers, and lists what was found."""
        found = await asyncio.to_thread(find_servers, self._settings, self._files, self._workspace)
        is_ours = self._settings.agent == BUILTIN  # another agent loads its own set-up
        self.servers.start(found := found if is_ours else Found(found.state))
        await self.reload()
        self._fresh_until = time.monotonic() + FRESH_SECONDS
        skills = self.skills.by_name.values()
        rows = {
            "Instructions": list(self._general.texts) if is_ours else [],
            "Skills": [skill.name for skill in skills if skill.folder],
            "Commands": [f"/{skill.name}" for skill in skills if not skill.folder],
            "MCP servers": [server.name for server in found.approved],
            "Deny rules": (rules := self._permissions.rules).in_force,
        }
        if lines := [f"{label}: {_listed(names)}" for label, names in rows.items() if names]:
            self._show(Noticed("\n".join(lines), title="Your set-up"))
        lines = await asyncio.to_thread(lambda: rules.not_applied(self._view.hides_files))
        if lines := [*filter(None, [rules.problem]), *lines]:
            self._show(Noticed(redact("\n".join(lines)), "warning", "Not applied"))
        self._report([*self._general.skipped, *self.skills.skipped, *found.skipped])
        self.ask_for_approval()

    async def reload(self) -> None:
        """Reads the instructions and the skills again."""

        def read() -> tuple[Loaded, Skills]:
            return instructions.load_general(), load_skills(self._files)

        instructions = Instructions(self._files)
        general, skills = await asyncio.to_thread(read)
        if general != self._general or not self._instructions.has_loaded_nested:
            self._general, self._instructions = general, instructions
        if skills != self.skills:
            self.skills = skills
            self._permissions.readable = skills.folders
            self.on_skills_changed()

    async def instructions(self) -> str:
        """Reads the files again, and returns the instructions and the list of skills."""
        if time.monotonic() > self._fresh_until:
            await self.reload()
        self._fresh_until = 0.0
        self._report([*self._general.skipped, *self.skills.skipped])
        if (rules := self._permissions.rules).found and rules.is_restrictive:
            await asyncio.to_thread(rules.look_again)
        denied = clip(", ".join(rules.in_force), RULES_CHARACTERS)
        parts = (self._general.prompt, self.skills.prompt, self.servers.instructions)
        return "\n\n".join(filter(None, (*parts, denied and _DENIED + redact(denied))))

    async def instructions_for(self, tool_input: Json | None) -> str:
        """Returns the instructions for the paths in a tool call that the agent has not had yet."""
        paths = self._paths_in(tool_input or {})
        loaded = await asyncio.to_thread(self._instructions.load_nested, paths)
        if loaded.texts:
            self._show(Noticed(f"Loaded more instructions: {_listed(list(loaded.texts))}"))
        self._report(loaded.skipped)
        return loaded.prompt and f"These apply to the files that you just used.\n\n{loaded.prompt}"

    def forget_nested(self) -> None:
        """Makes nested instructions load again, since a compaction has removed them."""
        self._instructions.forget_nested()

    async def tools(self) -> list[Tool]:
        """Returns the MCP tools. It waits a short time for an approval and for starting servers."""
        if self._approval:
            await asyncio.wait([self._approval], timeout=APPROVAL_SECONDS)
            self._approval.cancel()  # an open question would hold up the agent's own questions
        return await self.servers.tools()

    def ask_for_approval(self) -> None:
        if self.servers.unapproved and not (self._approval and not self._approval.done()):
            self._approval = asyncio.create_task(self._ask_for_approval())

    async def close(self) -> None:
        self._show = lambda _: None
        if self._approval:
            self._approval.cancel()
        await self.servers.close()

    async def _ask_for_approval(self) -> None:
        if not (listed := self.servers.unapproved):
            return
        question = yes_or_no(
            f"Start the MCP servers in {listed.source}?",
            "\n".join(await asyncio.to_thread(list, map(scripts.describe, listed.servers))),
            "Start them",
            "Not now",
            "They run outside the sandbox. You are asked again if the file or a script changes.",
        )
        try:
            if (await self._questions.ask(question)).choice == "yes":
                self.servers.approve()
        finally:
            if self.servers.unapproved:
                self._warn(
                    f"The MCP servers in {listed.source} were not started, because you have not "
                    "approved this version of them. Use /mcp approve in the app."
                )

    def _paths_in(self, tool_input: Json) -> Iterator[str]:
        """Yields paths relative to the workspace. A word of a command counts only if it exists."""
        named = [tool_input.get("file_path"), tool_input.get("path")]
        command = encodable(str(tool_input.get("command", ""))[:10_000])
        words = _WORD.findall(command)[:COMMAND_WORDS] + _QUOTED.findall(command)[:COMMAND_WORDS]
        for path in named + [word for word in words if os.path.exists(self._workspace / word)]:
            if isinstance(path, str) and path.isprintable() and len(path) < 4096:
                is_moved = Path(path).is_relative_to(self._view.place)  # as in a queued goal
                start = self._view.place if is_moved else self._workspace
                yield os.path.relpath(start / path, start)

    def _report(self, skipped: Iterable[Skipped]) -> None:
        new = [each for each in dict.fromkeys(skipped) if each not in self._reported]
        self._reported.update(new)
        if lines := [f"{each.name}: {each.reason}" for each in new]:
            self._show(Noticed(redact(_listed(lines, "\n")), "warning", "Skipped"))

    def _warn(self, text: str) -> None:
        self._show(Noticed(text, "warning"))


def _listed(names: Sequence[str], separator: str = ", ") -> str:
    more = [f"and {len(names) - NAMES_SHOWN:,} more"] if len(names) > NAMES_SHOWN else []
    return separator.join([*names[:NAMES_SHOWN], *more])
