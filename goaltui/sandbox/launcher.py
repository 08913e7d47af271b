"""Keeps a supervisor ready, inside the sandbox or outside it, and starts commands under it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from goaltui.sandbox.bubblewrap import find_program
from goaltui.sandbox.guards import Guards
from goaltui.sandbox.network.ports import listening_ports
from goaltui.sandbox.original import redirect, redirected_variables
from goaltui.sandbox.policy import Sandbox
from goaltui.sandbox.process import Process, Supervisor
from goaltui.sandbox.view import View
from goaltui.util import debug_log
from goaltui.util.secrets import clean_environment, remember_env_files
from goaltui.util.text import encodable

if TYPE_CHECKING:
    from goaltui.sandbox.network.gateway import Gateway, NewSocket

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
# With no network, these make package managers use their caches instead of trying it and failing.
OFFLINE = {"UV_OFFLINE": "1", "npm_config_offline": "true", "CARGO_NET_OFFLINE": "true"}
PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
ARGUMENT_CHARACTERS = 30_000  # Linux takes 128 KiB in one argument
JOIN_AND_RUN = 'IFS=; set -- "$*"; IFS=$\' \\t\\n\'; eval "set --; $1"'
NETWORK_NOTES = 5  # for one command


class LaunchError(Exception):
    """The command did not run. The message says why."""


class Launcher:
    def __init__(self, view: View, sandbox: Sandbox | None) -> None:
        self.without_overlay: set[Path] = set()  # known once a command has run
        self._view = view
        self._sandbox = sandbox
        self._lock = asyncio.Lock()
        self._current: Supervisor | None = None
        self._supervisors: list[Supervisor] = []  # an outdated one stays until its commands end
        self._gateways: dict[Supervisor, Gateway] = {}
        self._guards: Guards | None = None
        self._variables: dict[str, str] = {}
        self._file_notes: list[str] = []
        self._network_notes: list[str] = []
        self._unchecked = False  # whether anything has run since guarded paths were last put back
        self._bash = "bash"

    async def launch(self, command: str, on_output: Callable[[str], None] | None) -> Process:
        if "\0" in command:
            raise LaunchError("it holds a NUL character")
        remember_env_files(self._view.workspace)
        reason = ""
        for _ in range(2):  # the last command may have killed the supervisor
            try:
                supervisor = await asyncio.shield(self._supervisor())
                self._unchecked = True
                process = Process(supervisor, on_output)
            except OSError as error:
                raise LaunchError(str(error)) from None
            try:
                variables = self._environment(supervisor)
                if await process.start(self._view.place, self._arguments(command), variables):
                    return process
            except asyncio.CancelledError:
                await process.stop()
                raise
            if process.stopped:
                raise LaunchError("it was stopped")
            reason = await self._discard(supervisor)
        raise LaunchError(reason or "the process that runs commands ended")

    def explain(self, command: str, output: str, *, failed: bool, is_check: bool = False) -> str:
        """Returns what the sandbox has refused since the last call, and how to fix a failure."""
        if not self._sandbox:
            return ""
        self._put_back()
        from goaltui.sandbox import hints  # loaded late, to keep the start quick

        hint = ""
        if not self._network_notes:
            hint = hints.explain(self._sandbox, command, output, failed=failed, is_check=is_check)
        notes = [f"[Sandbox: {note}]" for note in (*self._file_notes, *self._network_notes)]
        self._file_notes, self._network_notes = [], []
        return "\n".join(filter(None, [*notes, hint]))

    async def close(self) -> None:
        async with self._lock:
            running = [process for each in self._supervisors for process in each.processes]
            await asyncio.gather(*(process.stop() for process in running))
            self._put_back()
            for supervisor in list(self._supervisors):
                await self._discard(supervisor)
            guards, self._guards = self._guards, None
            if guards:
                guards.close()

    async def _supervisor(self) -> Supervisor:
        async with self._lock:
            self._put_back()
            if self._guards and self._guards.outdated():
                self._current = None
            for each in list(self._supervisors):
                if each is not self._current:
                    await self._discard(each)
            if not self._current:
                wrapper = await asyncio.to_thread(self._prepare)
                debug_log.write("supervisor", wrapper=" ".join(wrapper))
                # Started on the loop's thread: bubblewrap dies with the thread that started it.
                self._current = Supervisor(wrapper)
                self._supervisors.append(self._current)
            await self._open_network(supervisor := self._current)
            return supervisor

    def _prepare(self) -> list[str]:
        """Returns the command to start the supervisor under."""
        view = self._view
        self._bash = find_program("bash", view.workspace) or "/bin/sh"
        if not (self._sandbox or view.moved):
            if view.original:
                self._variables = redirected_variables(
                    view.original.workspace, view.workspace, view.scratch.new_folder()
                )
            return []
        from goaltui.sandbox.mounts import Layout

        layout = Layout(view, self._sandbox)
        self.without_overlay = layout.without_overlay
        outdated, self._guards, self._variables = self._guards, layout.guards, layout.variables
        if outdated:
            outdated.close()
        return layout.command

    async def _open_network(self, supervisor: Supervisor) -> None:
        """Lets its commands reach the allowed hosts, and the servers in outdated sandboxes."""
        sandbox = self._sandbox
        earlier = [each for each in self._supervisors if each is not supervisor]
        if not sandbox or sandbox.allow_network:
            return
        if supervisor not in self._gateways:
            if sandbox.offline and not earlier:
                return
            from goaltui.sandbox.network.gateway import Gateway  # most sessions never need it

            self._gateways[supervisor] = Gateway(sandbox.hosts, supervisor.new_socket, self._note)
        with suppress(OSError):  # a supervisor has ended, which starting the command will show
            servers: dict[int, NewSocket] = {}
            for each in earlier:
                ports = listening_ports(await asyncio.to_thread(each.process_id))
                ports -= self._gateways[each].own_ports() if each in self._gateways else set()
                servers |= dict.fromkeys(ports, each.new_socket)
            await self._gateways[supervisor].update(servers)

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
        if gateway := self._gateways.pop(supervisor, None):
            await gateway.close()
        return await supervisor.close()

    def _put_back(self) -> None:
        """Restores guarded paths, but only after something ran: other changes are the user's."""
        if not (self._guards and self._unchecked):
            return
        self._unchecked = any(supervisor.processes for supervisor in self._supervisors)
        for path in self._guards.put_back():
            self._file_notes.append(f"{path} may not be changed; it was put back as it was.")

    def _arguments(self, command: str) -> list[str]:
        command, view = encodable(command), self._view
        if view.original and not view.moved:
            command = redirect(command, view.original.workspace, view.workspace)
        if len(command) <= ARGUMENT_CHARACTERS:
            return [self._bash, "-c", command, "bash"]
        starts = range(0, len(command), ARGUMENT_CHARACTERS)
        pieces = [command[start : start + ARGUMENT_CHARACTERS] for start in starts]
        return [self._bash, "-c", JOIN_AND_RUN, "bash", *pieces]

    def _environment(self, supervisor: Supervisor) -> dict[str, str]:
        variables = clean_environment() | UNATTENDED | self._variables
        if self._sandbox and self._sandbox.offline:
            # The user's own proxy is out of reach, and trying it would hide the cause.
            variables = {k: v for k, v in variables.items() if k.lower() not in PROXY_VARIABLES}
            variables |= OFFLINE
        elif gateway := self._gateways.get(supervisor):
            variables |= gateway.variables()
        return variables | {"PWD": str(self._view.place)}
