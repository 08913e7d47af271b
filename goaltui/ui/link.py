"""The app's line to the core: starting it, commanding it, and seeing it stop."""

import asyncio
from collections.abc import Callable

from goaltui import protocol

CLOSING_SECONDS = 5.0


class CoreLink:
    def __init__(self, core: protocol.Core) -> None:
        self.status = protocol.StatusChanged()
        self.may_be_starting = False  # a command is on its way that `status` doesn't show yet
        self._core = core
        self._running: asyncio.Task[None] | None = None
        self._closing: asyncio.Task[None] | None = None

    @property
    def working(self) -> bool:
        goal = self.status.goal
        return self.status.busy or (goal is not None and goal.status == "active")

    @property
    def closing(self) -> bool:
        return self._closing is not None

    def start(self, emit: protocol.Emit, fail: Callable[[Exception], None]) -> None:
        async def run() -> None:
            try:
                await self._core.run(emit)
            except Exception as error:
                fail(error)

        if not self._closing:
            self._running = asyncio.create_task(run())

    def send(self, command: protocol.Command) -> None:
        if self._closing:
            return
        self._core.send(command)
        if isinstance(command, protocol.Submit | protocol.Resume | protocol.Answer):
            self.may_be_starting = True

    def note(self, status: protocol.StatusChanged) -> None:
        self.status = status
        self.may_be_starting = False

    def close(self) -> asyncio.Task[None]:
        """Done when the core has stopped or has had its time. It may be asked for again."""
        if not self._closing:
            self.send(protocol.Close())
            self._closing = asyncio.create_task(self._wait())
        return self._closing

    async def _wait(self) -> None:
        if self._running:
            await asyncio.wait([self._running], timeout=CLOSING_SECONDS)
            self._running.cancel()
