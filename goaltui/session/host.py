"""The core as a screen sees it. This module is light, so that the first frame need not wait."""

import asyncio
import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goaltui.config import Settings
from goaltui.protocol import Command, Emit, SessionOpened

if TYPE_CHECKING:
    from goaltui.model.api import Model
    from goaltui.session.record import Record

PREVIEW_SECONDS = 0.05  # to draw the end of a long session before its replay takes the processor


@dataclass(frozen=True, slots=True)
class Launch:
    workspace: Path
    settings: Settings
    flags: Mapping[str, Any] = field(default_factory=dict)  # they outlast /reload
    record: "Record | None" = None  # a reopened session
    subgoals: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    amends_goal: bool = True  # those and the budget flags are for a reopened goal, not the next
    unattended: bool = False  # a refusal is then raised from `run`, since no one would read it
    model: "Callable[[], Model] | None" = None  # instead of the API


class Host:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._commands: asyncio.Queue[Command] = asyncio.Queue()

    def send(self, command: Command) -> None:
        self._commands.put_nowait(command)

    async def run(self, emit: Emit) -> None:
        launch: Launch | None = self._launch
        while launch:
            record = launch.record or await _new_record(launch.workspace)
            try:
                if preview := record.preview():
                    emit(SessionOpened(record.id, tuple(preview)))
                    await asyncio.sleep(PREVIEW_SECONDS)
                await asyncio.to_thread(record.load)
                emit(SessionOpened(record.id, tuple(record.take_fresh())))
                if record.remark:
                    emit(record.remark)
                # Only now, so that a reopened transcript does not wait for the rest of the core.
                await _load("goaltui.session.serving")
                from goaltui.session.serving import serve

                launch = await serve(launch, record, self._commands, emit)
            finally:
                record.journal.close()


async def _new_record(workspace: Path) -> "Record":
    await _load("goaltui.session.record")
    from goaltui.session.record import Record

    return Record.new(workspace)


async def _load(module: str) -> None:
    await asyncio.to_thread(importlib.import_module, module)
