"""The core as a screen sees it. It imports the rest in a thread, after the first frame."""

import asyncio

from goaltui.protocol import Command, Emit, SessionOpened
from goaltui.session.launch import Launch as Launch
from goaltui.util import memory
from goaltui.util.threads import import_module

PREVIEW_SECONDS = 0.05  # to draw the end of a long session before the rest is loaded


class Host:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._commands: asyncio.Queue[Command] = asyncio.Queue()

    def send(self, command: Command) -> None:
        self._commands.put_nowait(command)

    async def run(self, emit: Emit) -> None:
        """Runs one session after another, since /new, /resume and /reload each open one."""
        if not self._launch.state:
            await import_module("goaltui.session.state")
        from goaltui.session.state import SessionState

        launch: Launch | None = self._launch
        while launch:
            state = launch.state or SessionState.new(launch.workspace)
            try:
                if preview := state.preview():
                    emit(SessionOpened(state.id, tuple(preview)))
                    await asyncio.sleep(PREVIEW_SECONDS)
                await asyncio.to_thread(state.load)
                emit(SessionOpened(state.id, tuple(state.take_fresh())))
                if state.remark:
                    emit(state.remark)
                await import_module("goaltui.session.lifecycle")
                from goaltui.session.lifecycle import run_session

                launch = await run_session(launch, state, self._commands, emit)
            finally:
                state.close()
            if launch:
                del state
                memory.collect_again()
