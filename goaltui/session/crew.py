"""The three workers, and which of them gets which order."""

import asyncio
from typing import Any

from goaltui.agent.worker import AgentOrder, AgentWorker
from goaltui.config import Settings
from goaltui.goal.events import Stop
from goaltui.judge.worker import Audit, Judge, JudgeWorker
from goaltui.session.parts import Parts
from goaltui.session.steward.worker import Steward, StewardOrder
from goaltui.tools.file_tools import reading_tools, writing_tools
from goaltui.tools.registry import ToolRegistry
from goaltui.tools.shell_tools import shell_tools
from goaltui.workers.worker import Do, Post, Worker
from goaltui.workspace.permissions import Permissions

Order = AgentOrder | Judge | Audit | StewardOrder


class Crew:
    def __init__(self, post: Post, parts: Parts, settings: Settings) -> None:
        workspace, permissions = parts.workspace, parts.permissions
        changing = [
            *shell_tools(parts.shell, permissions, settings.command_timeout),
            *writing_tools(workspace, permissions),
        ]
        reading = reading_tools(workspace, permissions)
        confined = reading_tools(workspace, Permissions(workspace, "sandbox"))
        self._agent = AgentWorker(post, parts.model, workspace, reading, changing)
        self._judge = JudgeWorker(post, parts.model, ToolRegistry(confined))
        self._steward = Steward(post, parts)
        self._busy: Worker[Any] = self._steward

    async def run(self) -> None:
        await asyncio.gather(self._agent.run(), self._judge.run(), self._steward.run())

    def give(self, generation: int, order: Order) -> None:
        self._busy = self._worker_for(order)
        self._busy.send(Do(generation, order))

    def _worker_for(self, order: Order) -> Worker[Any]:
        if isinstance(order, AgentOrder):
            return self._agent
        return self._judge if isinstance(order, Judge | Audit) else self._steward

    def stop(self, stop: Stop) -> None:
        self._busy.send(stop)
