"""The long-lived things that one session works with."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from goaltui.config import PermissionMode, Settings
from goaltui.model.api import Model
from goaltui.proof.checks import Checks
from goaltui.protocol import Emit
from goaltui.session.keeper import Keeper
from goaltui.workspace.commands import sandbox
from goaltui.workspace.commands.shell import Shell
from goaltui.workspace.permissions import Permissions
from goaltui.workspace.snapshots.store import Snapshots


@dataclass(frozen=True, slots=True)
class Parts:
    workspace: Path
    model: Model
    shell: Shell
    permissions: Permissions
    checks: Checks
    snapshots: Snapshots
    keeper: Keeper
    unattended: bool  # there is no one to answer a question

    async def close(self) -> None:
        await asyncio.gather(self.shell.close(), self.keeper.close(), self.model.close())


async def permission_mode(workspace: Path, settings: Settings) -> tuple[PermissionMode, str | None]:
    """The mode in force, and why, if that is for want of a sandbox."""
    if settings.permissions in ("ask", "full"):
        return settings.permissions, None
    missing = await asyncio.to_thread(sandbox.unavailable, workspace)
    return ("ask" if missing else "sandbox"), missing


def assemble(
    workspace: Path,
    settings: Settings,
    mode: PermissionMode,
    model: Model,
    session: str,
    emit: Emit,
    unattended: bool,
) -> Parts:
    walls = sandbox.Sandbox(workspace, settings.allow_network, settings.sandbox_writable)
    shell = Shell(workspace, walls if mode == "sandbox" else None)
    return Parts(
        workspace,
        model,
        shell,
        Permissions(workspace, mode, settings.sandbox_writable),
        Checks(workspace, shell, settings),
        Snapshots(workspace),
        Keeper(workspace, session, emit),
        unattended,
    )
