"""The agent worker. It holds no state: the coordinator hands it the history at each step."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from goaltui.agent import draft, prompts
from goaltui.agent.plan_tool import plan_tool
from goaltui.agent.turn import Turn
from goaltui.config import Settings
from goaltui.goal.contract import Contract
from goaltui.goal.events import Failed
from goaltui.model.api import Model, Setup
from goaltui.model.retry import SHORT_PATIENCE
from goaltui.tools.registry import ToolRegistry
from goaltui.workers import reports
from goaltui.workers.inquiry import Inquiry, Unreadable
from goaltui.workers.line import Line
from goaltui.workers.worker import Post, Worker
from goaltui.workspace import project
from goaltui.workspace.tool import Tool


@dataclass(frozen=True, slots=True)
class TakeTurn:
    settings: Settings
    for_goal: bool


@dataclass(frozen=True, slots=True)
class Compact:
    settings: Settings


@dataclass(frozen=True, slots=True)
class Draft:
    settings: Settings
    goal: str


AgentOrder = TakeTurn | Compact | Draft


class AgentWorker(Worker[AgentOrder]):
    def __init__(
        self,
        post: Post,
        model: Model,
        workspace: Path,
        reading: Sequence[Tool],
        changing: Sequence[Tool],
    ) -> None:
        super().__init__(post)
        self._model = model
        self._workspace = workspace
        self._reading = reading
        self._changing = changing

    async def perform(self, order: AgentOrder, line: Line) -> object:
        line.tell(reports.Busy("thinking"))
        found = await asyncio.to_thread(project.instructions, self._workspace)
        instructions = prompts.project_instructions(found)
        settings = order.settings
        unattended = isinstance(order, TakeTurn) and order.for_goal
        patience = settings.retry_for if unattended else min(settings.retry_for, SHORT_PATIENCE)
        if isinstance(order, Draft):
            return await self._draft(order, instructions, patience, line)
        toolbox = ToolRegistry([*self._changing, *self._reading, plan_tool(self._workspace, line)])
        await self._set_up(toolbox, instructions, line)
        turn = Turn(self._model, toolbox, settings, patience, line)
        return await (turn.compact_on_request() if isinstance(order, Compact) else turn.run())

    async def _set_up(self, toolbox: ToolRegistry, instructions: str, line: Line) -> None:
        setup = (await line.ask(reports.HistoryWanted(take_queued=False))).setup
        if setup is None:
            system = prompts.system(self._workspace, instructions)
            fresh = Setup(system, tuple(toolbox.definitions()), instructions)
            await line.ask(reports.SetupChosen(fresh))
        elif setup.instructions != instructions:
            line.tell(reports.NoteLeft(prompts.instructions_changed(instructions)))
            await line.ask(reports.SetupChosen(replace(setup, instructions=instructions)))

    async def _draft(
        self, order: Draft, instructions: str, patience: float, line: Line
    ) -> Contract | Failed:
        toolbox = ToolRegistry(self._reading)
        inquiry = Inquiry(self._model, toolbox, line, "agent", "drafting", draft.LOOKS, patience)
        prompt = draft.prompt(order.settings.model, order.goal, instructions)
        try:
            return await inquiry.answer(prompt, lambda answer: draft.read(order.goal, answer))
        except Unreadable:
            return Failed("agent_error", "The agent proposed no contract that could be read.")
