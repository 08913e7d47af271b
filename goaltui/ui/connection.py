"""The screen's connection to a core: it starts the core, sends it commands and stops it."""

import asyncio
from collections.abc import Callable

from goaltui import protocol
from goaltui.util.records import replace

CLOSING_SECONDS = 5.0
ENDED = (
    "This session's process has ended, so you cannot send it messages. "
    "To continue a queued goal, use the board or `goaltui queue resume ID`."
)


class Connection:
    def __init__(self, core: protocol.Core) -> None:
        self.status = protocol.StatusChanged()
        self._may_be_starting = False  # a command was sent that `status` does not show yet
        self.ended = False  # the core has stopped, which one in another process may do by itself
        self._core = core
        self._running: asyncio.Task[None] | None = None
        self._closing: asyncio.Task[None] | None = None

    @property
    def working(self) -> bool:
        goal = self.status.goal
        return not self.ended and (self.status.busy or bool(goal and goal.status == "active"))

    def start(self, emit: protocol.Emit, on_error: Callable[[Exception], None]) -> None:
        async def run() -> None:
            try:
                await self._core.run(emit)
            except Exception as error:
                on_error(error)
            self.ended = True
            if not self._closing:
                emit(protocol.Noticed(ENDED, "warning"))
                emit(_stopped(self.status))

        if not self._closing:
            self._running = asyncio.create_task(run())

    def send(self, command: protocol.Command) -> None:
        if self._closing:
            return
        self._core.send(command)
        if isinstance(command, protocol.Submit | protocol.Resume | protocol.Answer):
            self._may_be_starting = True

    def interrupt(self) -> bool:
        """Interrupts any work. Returns False if the core is not known to be working."""
        if self.working or self._may_be_starting:
            self.send(protocol.Interrupt())
        return self.working

    def set_status(self, status: protocol.StatusChanged) -> None:
        self.status, self._may_be_starting = status, False

    def close(self) -> asyncio.Task[None]:
        """Returns a task that ends when the core has stopped, or has taken too long."""
        if not self._closing:
            self.send(protocol.Close())
            self._closing = asyncio.create_task(self._wait())
        return self._closing

    def leave(self) -> asyncio.Task[None]:
        """Disconnects, and lets the core go on. Returns a task that ends when that is done."""
        if not self._closing:
            self._closing = asyncio.create_task(self._wait())
            if self._running:
                self._running.cancel()
        return self._closing

    async def _wait(self) -> None:
        if self._running:
            await asyncio.wait([self._running], timeout=CLOSING_SECONDS)
            self._running.cancel()


def _stopped(status: protocol.StatusChanged) -> protocol.StatusChanged:
    """Returns the status with nothing running, because a killed process sends no final status."""
    goal = status.goal
    if goal and goal.status == "active":
        goal = replace(goal, status="paused", reason="interrupted")
    return replace(status, goal=goal, busy=False, activity="", resumes_at=None, clocked_at=None)
