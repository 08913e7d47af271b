"""Runs the app so that `/detach` can close the screen while the same session goes on."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from goaltui import protocol
from goaltui.cli.detach_process import Foreground
from goaltui.protocol import Command, Core, Emit, Event, StatusChanged
from goaltui.session.launch import Launch
from goaltui.util import locks, paths, signals

if TYPE_CHECKING:  # the first frame must not wait for this import
    from goaltui.protocol.remote import SharedCore

IDLE_SECONDS = 0.5  # so that a command that is still on its way can start its work


def sockets_folder(workspace: Path) -> Path:
    """Returns where a detached session has its ID.socket, and holds ID.lock while it lives."""
    return paths.workspace_state(workspace) / "detached"


def run_detachable(
    core: Core, launch: Launch, foreground: Foreground, on_board: bool = False
) -> int:
    """Runs the app on `core`. After a detach, the core goes on until its work is done."""
    from goaltui.ui.launch import run_app

    def go_on() -> None:
        loop.run_until_complete(session.go_on_alone(launch, foreground))

    loop, session = asyncio.new_event_loop(), DetachableSession(core)
    asyncio.set_event_loop(loop)
    try:
        return run_app(
            session,
            launch.workspace,
            launch.settings,
            loop=loop,
            on_detach=go_on,
            on_board=on_board,
        )
    finally:
        loop.run_until_complete(session.cancel())


class DetachableSession:
    """A core that keeps running when the screen cancels `run`."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._started: tuple[SharedCore, asyncio.Task[None]] | None = None
        self._screen: Emit | None = None
        self._session = str(os.getpid())  # until the session has opened
        self._status: StatusChanged | None = None

    def send(self, command: Command) -> None:
        self._core.send(command)

    async def run(self, emit: Emit) -> None:
        self._screen = emit
        try:
            await asyncio.shield(self._start()[1])
        finally:
            self._screen = None

    async def go_on_alone(self, launch: Launch, foreground: Foreground) -> None:
        """Leaves the terminal, and returns when the work is done and no screen is attached."""
        from goaltui.cli.detach_notice import Notice
        from goaltui.session.failures import explain

        notice, (shared, running) = Notice(launch.settings), self._start()
        signals.on_ending(lambda _: self.send(protocol.Close()))
        socket = sockets_folder(launch.workspace) / f"{self._session}.socket"
        async with locks.waiting_for(socket.with_suffix(".lock")), shared.listening(socket):
            with suppress(OSError):  # the terminal may be gone
                os.write(1, self._farewell().encode())
            foreground.leave()
            idle_checks = 0
            while not running.done():
                idle_checks = idle_checks + 1 if self._is_idle() and not shared.is_watched else 0
                if idle_checks > 1:
                    self.send(protocol.Close())
                await asyncio.wait([running], timeout=IDLE_SECONDS)
        if error := running.exception():
            notice.send(explain(error))
        elif idle_checks > 1:  # a user who closed it needs no notification
            notice.send(self._news())

    async def cancel(self) -> None:
        """Stops a core that has not ended, though the screen closed it and waited."""
        if self._started and self._started[1].cancel():
            await asyncio.wait([self._started[1]], timeout=IDLE_SECONDS)

    def _start(self) -> "tuple[SharedCore, asyncio.Task[None]]":
        from goaltui.protocol.remote import SharedCore

        if self._started is None:
            shared = SharedCore(self._core)
            self._started = shared, asyncio.create_task(shared.run(self._on_event))
        return self._started

    def _on_event(self, event: Event) -> None:
        if isinstance(event, protocol.SessionOpened):
            self._session = event.session
        elif isinstance(event, StatusChanged):
            self._status = event
        if self._screen:
            self._screen(event)

    def _is_idle(self) -> bool:
        status = self._status
        return bool(
            status and not status.busy and not (status.goal and status.goal.status == "active")
        )

    def _news(self) -> str:
        goal = self._status.goal if self._status else None
        return f"{goal.status}: {goal.text}" if goal else "The agent has finished."

    def _farewell(self) -> str:
        lines = ["", "The session goes on in the background, and ends when its work is done."]
        if self._status and self._status.permissions == "ask":
            lines.append("While you are away, whatever needs your permission will be refused.")
        lines.append("Watch it with: goaltui attach")
        lines.append(f"Later, open it with: goaltui --resume {self._session}\n")
        return "\n".join(lines)
