"""Keeps a supervisor ready, inside the sandbox or outside it, and starts commands under it."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from goaltui.util.secrets import clean_environment
from goaltui.util.text import encodable
from goaltui.workspace.commands.mounts import Layout
from goaltui.workspace.commands.process import Process, Supervisor
from goaltui.workspace.commands.sandbox import Sandbox, find_program
from goaltui.workspace.commands.scratch import Scratch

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
RENEWED = (
    "[The sandbox was renewed, to guard a path that had appeared or changed. Earlier background "
    "jobs go on, but their ports are out of reach: stop and restart a server that you still need.]"
)


class LaunchError(Exception):
    """The command did not run. The message says why."""


class Launcher:
    def __init__(self, workspace: Path, sandbox: Sandbox | None) -> None:
        self.sandbox = sandbox
        self._workspace = workspace
        self._lock = asyncio.Lock()
        self._current: Supervisor | None = None
        self._supervisors: list[Supervisor] = []  # an outdated one stays until its commands end
        self._scratch: Scratch | None = None
        self._layout: Layout | None = None
        self._notes: list[str] = []
        self._unchecked = False  # whether anything has run since redirections were last undone
        self._bash = "bash"

    async def launch(self, command: str, on_output: Callable[[str], None] | None) -> Process:
        if "\0" in command:
            raise LaunchError("it holds a NUL character")
        complaint = ""
        for _ in range(2):  # the last command may have killed the supervisor
            try:
                supervisor = await asyncio.shield(self._supervisor())
                self._unchecked = True
                process = Process(supervisor, on_output)
            except OSError as error:
                raise LaunchError(str(error)) from None
            try:
                if await process.start(
                    self._workspace, self._arguments(command), self._variables()
                ):
                    return process
            except asyncio.CancelledError:
                await process.stop()
                raise
            if process.stopped:
                raise LaunchError("it was stopped")
            complaint = await self._discard(supervisor)
        raise LaunchError(complaint or "the process that runs commands ended")

    def take_notes(self) -> list[str]:
        """What the agent should know of the sandbox since this was last called."""
        self._undo_redirections()
        notes, self._notes = self._notes, []
        return notes

    async def _stop_all(self) -> None:
        running = [process for supervisor in self._supervisors for process in supervisor.processes]
        await asyncio.gather(*(process.stop() for process in running))
        self._undo_redirections()

    async def close(self) -> None:
        async with self._lock:
            await self._stop_all()
            for supervisor in list(self._supervisors):
                await self._discard(supervisor)
            layout, scratch, self._layout, self._scratch = self._layout, self._scratch, None, None
            if layout:
                layout.close()
            if scratch:
                await asyncio.to_thread(scratch.remove)

    async def _supervisor(self) -> Supervisor:
        async with self._lock:
            self._undo_redirections()
            if self._current and not (self._layout and self._layout.outdated()):
                return self._current
            if self._current and self._current.processes:
                self._notes.append(RENEWED)
            self._current = None
            for idle in [each for each in self._supervisors if not each.processes]:
                await self._discard(idle)
            wrapper = await asyncio.to_thread(self._prepare)
            # Started on the loop's thread: bubblewrap dies with the thread that started it.
            self._current = Supervisor(wrapper)
            self._supervisors.append(self._current)
            return self._current

    def _prepare(self) -> list[str]:
        self._bash = find_program("bash", self._workspace) or "/bin/sh"
        if not self.sandbox:
            return []
        self._scratch = self._scratch or Scratch(self.sandbox)
        outdated, self._layout = self._layout, Layout(self.sandbox, self._scratch)
        if outdated:
            outdated.close()
        return self._layout.command

    async def _discard(self, supervisor: Supervisor) -> str:
        if supervisor is self._current:
            self._current = None
        if supervisor.processes or supervisor not in self._supervisors:
            return ""  # keepers outlive a supervisor that was killed, and still serve their jobs
        self._supervisors.remove(supervisor)
        return await supervisor.close()

    def _undo_redirections(self) -> None:
        """Only after something ran, since any other change is the user's own."""
        if not (self._layout and self._unchecked):
            return
        self._unchecked = any(supervisor.processes for supervisor in self._supervisors)
        for path in self._layout.undo_redirections():
            self._notes.append(f"[Sandbox: {path} may not be changed; it was put back as it was.]")

    def _arguments(self, command: str) -> list[str]:
        command = encodable(command)
        if len(command) <= ARGUMENT_CHARACTERS:
            return [self._bash, "-c", command, "bash"]
        starts = range(0, len(command), ARGUMENT_CHARACTERS)
        pieces = [command[start : start + ARGUMENT_CHARACTERS] for start in starts]
        return [self._bash, "-c", JOIN_AND_RUN, "bash", *pieces]

    def _variables(self) -> dict[str, str]:
        private = self._scratch.variables if self._scratch else {}
        return clean_environment() | UNATTENDED | private | {"PWD": str(self._workspace)}
