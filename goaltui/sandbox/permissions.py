"""Decides what the agent may do without asking, and remembers what the user has allowed."""

import asyncio
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from goaltui.config import PermissionMode
from goaltui.sandbox.consent import Caller, PermissionRequest
from goaltui.sandbox.guards import is_hermes_file, is_protected
from goaltui.sandbox.policy import Sandbox
from goaltui.sandbox.view import View
from goaltui.util import paths
from goaltui.util.errors import ToolError
from goaltui.util.secrets import redact
from goaltui.workspace.credentials import is_credential
from goaltui.workspace.repository import is_within, resolved
from goaltui.workspace.rules import Rules, rules_for

Action = Literal["run", "read", "write", "tool"]
Approval = tuple[str, str]  # an action, and the command, path or tool name


class Permissions:
    """With a shell's `view`, the file tools see the files that its commands see."""

    def __init__(
        self,
        workspace: Path,
        mode: PermissionMode,
        writable: tuple[Path, ...] = (),
        view: View | None = None,
    ) -> None:
        self.mode = mode
        self.allow_everything = False
        self.readable: tuple[Path, ...] = ()  # resolved folders that may be read without asking
        self._workspace = workspace
        self._view = view
        self._writable = writable if mode == "sandbox" else ()
        self._sandbox = (view and view.sandbox) or Sandbox(workspace, writable=self._writable)
        self._file = paths.workspace_state(workspace) / "approvals.jsonl"
        self._for_session: set[Approval] = set()

    @property
    def rules(self) -> Rules:
        """The user's deny rules. They hold in every mode."""
        return rules_for(self._view.owner if self._view else self._workspace)

    def ruled_path(self, real: Path) -> Path:
        """Returns the path by which the rules know one in this workspace, which may be a copy."""
        workspace = resolved(self._workspace)
        return real.relative_to(workspace) if real.is_relative_to(workspace) else self.as_seen(real)

    def locate(self, path: Path, *, write: bool = False) -> Path:
        """Returns the real, resolved path of what commands see at the absolute `path`."""
        return self._view.locate(path, write=write) if self._view else resolved(path)

    def as_seen(self, real: Path) -> Path:
        """Returns the path to show for a real one. A path in the workspace stays as it is."""
        if not self._view or real.is_relative_to(resolved(self._workspace)):
            return real
        return self._view.as_seen(real)

    async def require_command(
        self, command: str, caller: Caller, *, unsandboxed: bool = False
    ) -> None:
        if (rules := self.rules).is_restrictive:
            obey(await asyncio.to_thread(rules.denies_command, command))
        if self._unrestricted or (self.mode == "sandbox" and not unsandboxed):
            return
        # Only the very same text is covered, so nothing can be chained to an allowed command.
        command = command.strip(" \t\n")
        where = " outside the sandbox" if self.mode == "sandbox" else ""
        request = PermissionRequest(f"Run this command{where}?", command, "exactly this command")
        if await self._allowed("run", [command], request, caller):
            return
        if self.mode == "sandbox":
            raise ToolError(
                "Permission denied: the command may not run outside the sandbox, and did not run. "
                "Do the work inside it, or say that you are blocked and that the user can use "
                "/allow HOST, --allow-network, the sandbox_writable setting or --permissions full."
            )
        raise ToolError(
            "Permission denied: the user did not allow this command, and it did not run. "
            "Do not try it in another form. Find another way, or say what you need it for."
        )

    async def require_tool(self, name: str, shown_input: str, caller: Caller) -> None:
        """Asks before a tool that runs outside the sandbox. An approval covers any input."""
        if self._unrestricted:
            return
        request = PermissionRequest(
            "Use this tool?", f"{name} {shown_input}".rstrip(), f"{name}, with any input"
        )
        if not await self._allowed("tool", [name], request, caller):
            raise ToolError(f"Permission denied: the user did not allow {name}, so it did not run.")

    async def require_path(self, path: Path, caller: Caller, *, write: bool) -> None:
        """Raises ToolError unless the path, as `locate` returned it, may be used."""
        obey(self.rules.denies_tool("Edit" if write else "Read"))
        obey(self.rules.denies_path(self.ruled_path(path), write=write))
        workspace = resolved(self._workspace)
        if write and is_hermes_file(workspace, path):
            raise ToolError(
                f"{path} is read-only: Hermes keeps .pantheon/. "
                "Use the plan tool to change the tasks or leave notes."
            )
        if self._unrestricted or (self._view and self._view.is_private(path)):
            return
        verb: Action = "write" if write else "read"
        guarded = await asyncio.to_thread(_why_guarded, self._sandbox, path, write)
        if guarded and self.mode == "sandbox":
            raise ToolError(
                f"Permission denied: {path} {guarded}, so the sandbox does not let you {verb} it. "
                "If the work needs that, say so and leave it to the user."
            )
        open_folders = (
            workspace,
            *map(resolved, self._writable),
            *(() if write else self.readable),
        )
        commands_read_it = self._view and self._view.shows(path) and not write
        if not guarded and (commands_read_it or is_within(path, open_folders)):
            return
        reason = guarded or "is outside the workspace"
        scope = f"{'writing' if write else 'reading'} this path and what is under it"
        request = PermissionRequest(f"{verb.title()} a path that {reason}?", str(path), scope)
        covering = [path] if guarded else [path, *path.parents]
        if not await self._allowed(verb, [str(each) for each in covering], request, caller):
            can_open = write and self.mode == "sandbox"
            fix = " The user can add it to the sandbox_writable setting." if can_open else ""
            raise ToolError(
                f"Permission denied: {path} {reason}, and the user did not allow you to {verb} it. "
                f"Work inside {workspace}.{fix}"
            )

    @property
    def _unrestricted(self) -> bool:
        return self.mode == "full" or (self.mode == "ask" and self.allow_everything)

    async def _allowed(
        self, action: Action, covering: list[str], request: PermissionRequest, caller: Caller
    ) -> bool:
        """Asks the user, unless a subject in `covering` is approved. Approves the first."""
        approvals = self._for_session | await asyncio.to_thread(self._load)
        if any((action, subject) in approvals for subject in covering):
            return True
        consent = await caller.consent(request)
        if consent in ("session", "always"):
            self._for_session.add((action, covering[0]))
        if consent == "always":
            try:
                await asyncio.to_thread(self._save, (action, redact(covering[0])))
            except OSError as error:
                caller.stream(f"Allowed for this session only: {self._file}: {error.strerror}\n")
        return consent != "deny"

    def _load(self) -> set[Approval]:
        """Reads the saved approvals. A line that cannot be read allows nothing."""
        approvals = set()
        with suppress(OSError):
            for line in self._file.read_bytes().splitlines():
                with suppress(ValueError):
                    match json.loads(line):
                        case [str(action), str(subject)]:
                            approvals.add((action, subject))
        return approvals

    def _save(self, approval: Approval) -> None:
        paths.make_private(self._file.parent)
        with open(os.open(self._file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "a") as file:
            # The line feed comes first, so that a torn line cannot spoil this one.
            file.write("\n" + json.dumps(approval))


def obey(denial: str) -> None:
    """Takes the answer of one of the rules' `denies_` methods."""
    if denial:
        raise ToolError(f"Permission denied. {denial} Do not try to get round that.")


def _why_guarded(sandbox: Sandbox, path: Path, write: bool) -> str:
    workspace = resolved(sandbox.workspace)
    chosen_by_user = path.is_relative_to(workspace) and is_credential(workspace)
    if is_credential(path) and not chosen_by_user:
        return "holds credentials, history or goaltui's own files"
    if write and is_protected(sandbox, path):
        return "can make git, a shell or goaltui run programs"
    return ""
