"""Keeps a supervisor ready, inside the sandbox or outside it, and starts commands under it."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from goaltui.sandbox.bubblewrap import find_program
from goaltui.sandbox.guards import Guards
from goaltui.sandbox.network.ways_out import WaysOut
from goaltui.sandbox.original import (
    Redirects,
    link_neighbours,
    redirect_script,
    redirected_variables,
)
from goaltui.sandbox.policy import NOTHING_MORE, Grant, Sandbox
from goaltui.sandbox.process import Process, Supervisor
from goaltui.sandbox.view import View
from goaltui.util import debug_log, paths
from goaltui.util.secrets import clean_environment, remember_env_files
from goaltui.util.text import encodable
from goaltui.workspace.hard_links import PACKAGES, unlink_named
from goaltui.workspace.rules import rules_for

if TYPE_CHECKING:  # a session loads only the back end that it uses
    from goaltui.sandbox.confinement import Confinement
    from goaltui.sandbox.mounts import Layout

# Nobody is there to answer, so whatever would ask must fail instead.
UNATTENDED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_SEQUENCE_EDITOR": "false",
    "GIT_MERGE_AUTOEDIT": "no",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GPG_TTY": "",
    "DEBIAN_FRONTEND": "noninteractive",
    "PIP_NO_INPUT": "1",
    "PYTHONUNBUFFERED": "1",
}
ARGUMENT_CHARACTERS = 30_000  # Linux takes 128 KiB in one argument
JOIN_AND_RUN = 'IFS=; set -- "$*"; IFS=$\' \\t\\n\'; eval "set --; $1"'
NETWORK_NOTES = 5  # for one command


class LaunchError(Exception):
    """The command did not run. The message says why."""


class Launcher:
    def __init__(self, view: View, sandbox: Sandbox | None, grant: Grant = NOTHING_MORE) -> None:
        self.without_overlay: set[Path] = set()  # known once a command has run
        self._view = view
        self._sandbox = sandbox
        self._grant = grant
        self._ways_out = WaysOut(sandbox, grant, self._note) if sandbox else None
        self._lock = asyncio.Lock()
        self._current: Supervisor | None = None
        self._supervisors: list[Supervisor] = []  # an outdated one stays until its commands end
        self._guards: Guards | None = None
        self._rules: object = None  # those that the current supervisor was started with
        self._ports: set[int] = set()
        self._variables: dict[str, str] = {}
        self._file_notes: list[str] = []
        self._network_notes: list[str] = []
        self._unchecked = False  # whether anything has run since guarded paths were last put back
        self._has_failed = False
        self._bash = "bash"

    async def launch(
        self,
        command: str | Sequence[str],
        on_output: Callable[[str], None] | None,
        *,
        is_check: bool = False,
        streams: tuple[int, int] | None = None,
        folder: Path | None = None,
    ) -> Process:
        """Starts a line of bash, or a program with its arguments."""
        if "\0" in "".join(command):
            raise LaunchError("it holds a NUL character")
        remember_env_files(self._view.workspace)
        # A copy's dependencies are copies or overlays already.
        if isinstance(command, str) and not self._view.original and PACKAGES.search(command):
            await asyncio.to_thread(unlink_named, command, self._view.workspace)
        reason = ""
        for _ in range(2):  # the last command may have killed the supervisor
            try:
                supervisor = await asyncio.shield(self._supervisor())
                # A check outside the sandbox may hand its folder to a service such as Docker,
                # which sees no mount. So it starts at the copy's real path.
                is_real = not self._view.moved or (is_check and not self._sandbox)
                redirects = self._view.redirects if is_real else {}
                place = folder or (self._view.workspace if is_real else self._view.place)
                variables = self._environment(supervisor, redirects) | {"PWD": str(place)}
                self._unchecked = True
                process = Process(supervisor, on_output, streams)
            except OSError as error:
                raise LaunchError(str(error)) from None
            try:
                if await process.start(place, self._arguments(command, redirects), variables):
                    return process
            except asyncio.CancelledError:
                await process.stop()
                raise
            if process.stopped:
                raise LaunchError("it was stopped")
            reason, self._has_failed = await self._discard(supervisor), True
        raise LaunchError(reason or "the process that runs commands ended")

    def explain(self, command: str, output: str, *, failed: bool, is_check: bool = False) -> str:
        """Returns what the sandbox has refused since the last call, and how to fix a failure."""
        if not self._sandbox:
            return ""
        self._put_back()
        from goaltui.sandbox import hints  # loaded late, to keep the start quick

        hint = ""
        if not self._network_notes:
            hint = hints.explain(
                self._sandbox,
                command,
                output,
                failed=failed,
                is_check=is_check,
                mounts=self._view.mounts,
            )
        notes = [f"[Sandbox: {note}]" for note in (*self._file_notes, *self._network_notes)]
        self._file_notes, self._network_notes = [], []
        return "\n".join(filter(None, [*notes, hint]))

    def is_outdated(self) -> bool:
        """Returns whether the next command needs a new sandbox."""
        if not (self._sandbox and self._guards):
            return False
        return self._restrictions() != self._rules or self._guards.outdated()

    def accept_changes(self) -> None:
        if self._guards:
            self._guards.remember()

    async def close(self) -> None:
        async with self._lock:
            running = [process for each in self._supervisors for process in each.processes]
            await asyncio.gather(*(process.stop() for process in running))
            self._put_back()
            for supervisor in list(self._supervisors):
                await self._discard(supervisor)
            if self._ways_out:
                await self._ways_out.close()
            guards, self._guards = self._guards, None
            if guards:
                guards.close()

    async def _supervisor(self) -> Supervisor:
        async with self._lock:
            self._put_back()
            mounts = await asyncio.to_thread(lambda: self._view.mounts)
            ports = await self._ways_out.fixed_ports() if self._ways_out and not mounts else set()
            if self._sandbox and not (denied := rules_for(self._view.owner)).found:
                await asyncio.to_thread(denied.look_again)
            rules = self._restrictions()
            if self.is_outdated() or ports != self._ports:
                self._current = None
            for each in list(self._supervisors):
                if each is not self._current:
                    await self._discard(each)
            if not (supervisor := self._current):
                wrapper, own_folders = await asyncio.to_thread(self._prepare, ports)
                debug_log.write("supervisor", wrapper=" ".join(wrapper))
                # Started on the loop's thread: bubblewrap dies with the thread that started it.
                supervisor = self._current = Supervisor(wrapper)
                self._supervisors.append(supervisor)
                self._rules, self._ports = rules, ports
                if self._ways_out and not mounts:
                    await self._ways_out.check_connections(supervisor, own_folders)
            elif self._guards and not self._unchecked:
                self._guards.remember()
            if self._ways_out and mounts:
                await self._ways_out.open(supervisor, self._supervisors)
            return supervisor

    def _restrictions(self) -> object:
        denied = rules_for(self._view.owner).found
        return self._sandbox and (self._sandbox.restrictions.unsaved, denied)

    def _prepare(self, ports: set[int]) -> tuple[list[str], list[Path]]:
        """Returns the command to start the supervisor under and, without mounts, its folders."""
        view, sandbox = self._view, self._sandbox
        self._bash = find_program("bash", view.workspace) or "/bin/sh"
        if view.original and not (view.moved and sandbox):
            link_neighbours(*view.own_tree)
        plan: Layout | Confinement
        if view.moved or (sandbox and view.mounts):
            from goaltui.sandbox import mounts

            plan, folders = mounts.Layout(view, sandbox, self._grant, careful=self._has_failed), []
        elif sandbox:
            from goaltui.sandbox import confinement

            plan = confinement.Confinement(view, sandbox, self._grant, ports)
            folders = plan.writable
        else:
            return [], []
        self.without_overlay = plan.without_overlay
        outdated, self._guards, self._variables = self._guards, plan.guards, plan.variables
        if outdated:
            outdated.close()
        return plan.command, folders

    def _note(self, text: str) -> None:
        if text not in self._network_notes and len(self._network_notes) < NETWORK_NOTES:
            self._network_notes.append(text)

    async def _discard(self, supervisor: Supervisor) -> str:
        """Ends the supervisor if it is idle, and returns its last error message."""
        if supervisor is self._current:
            self._current = None
        if supervisor.processes or supervisor not in self._supervisors:
            return ""  # keepers outlive a supervisor that was killed, and still serve their jobs
        self._supervisors.remove(supervisor)
        if self._ways_out:
            await self._ways_out.forget(supervisor)
        return await supervisor.close()

    def _put_back(self) -> None:
        """Restores guarded paths, but only after something ran: other changes are the user's."""
        if not (self._guards and self._unchecked):
            return
        self._unchecked = any(supervisor.processes for supervisor in self._supervisors)
        for path in self._guards.put_back(is_idle=not self._unchecked):
            self._file_notes.append(f"{path} may not be changed; it was put back as it was.")

    def _arguments(self, command: str | Sequence[str], redirects: Redirects) -> list[str]:
        if not isinstance(command, str):
            return [self._bash, "-c", 'exec "$@"', "bash", *command]
        command = encodable(redirect_script(command, redirects) if redirects else command)
        if len(command) <= ARGUMENT_CHARACTERS:
            return [self._bash, "-c", command, "bash"]
        starts = range(0, len(command), ARGUMENT_CHARACTERS)
        pieces = [command[start : start + ARGUMENT_CHARACTERS] for start in starts]
        return [self._bash, "-c", JOIN_AND_RUN, "bash", *pieces]

    def _environment(self, supervisor: Supervisor, redirects: Redirects) -> dict[str, str]:
        variables = clean_environment() | UNATTENDED | self._variables
        if redirects:
            start_up = paths.make_private(self._view.scratch.folder / "python")
            variables = redirected_variables(variables, redirects, start_up)
        if self._ways_out:
            variables = self._ways_out.variables(supervisor, variables)
        return variables | dict(self._grant.variables)
