"""The requests that the agent worker handles. It keeps no conversation; the session does."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from goaltui.agent import draft, prompts
from goaltui.agent.channel import Channel, HistoryChannel
from goaltui.agent.model_call import ModelCaller
from goaltui.agent.query import Query, Unreadable
from goaltui.agent.turn import Turn
from goaltui.config import Settings
from goaltui.goal.contract import Contract
from goaltui.model.api import Model, Setup
from goaltui.model.retry import SHORT_PATIENCE
from goaltui.tools.registry import ToolRegistry
from goaltui.util.errors import UserError
from goaltui.workers.worker import Request


@dataclass(frozen=True, slots=True)
class AgentResources:
    model: Model
    workspace: Path
    tools: ToolRegistry
    reading_tools: ToolRegistry


@dataclass(frozen=True, slots=True)
class TakeTurn(Request[AgentResources, None]):
    channel: HistoryChannel
    settings: Settings
    instructions: str
    for_goal: bool

    async def handle(self, agent: AgentResources) -> None:
        self._update_setup(agent)
        model = _caller(agent, self.channel, self.settings, user_is_waiting=not self.for_goal)
        await Turn(model, self.settings, self.channel).run(agent.tools)

    def _update_setup(self, agent: AgentResources) -> None:
        """The system prompt must not change, so new instructions are added as a note."""
        setup = self.channel.history(take_queued=False).setup
        if setup is None:
            system = prompts.system(agent.workspace, self.instructions)
            self.channel.store_setup(
                Setup(system, (*agent.tools.definitions(),), self.instructions)
            )
        elif setup.instructions != self.instructions:
            self.channel.note(prompts.instructions_changed(self.instructions))
            self.channel.store_setup(replace(setup, instructions=self.instructions))


@dataclass(frozen=True, slots=True)
class Summarise(Request[AgentResources, None]):
    channel: HistoryChannel
    settings: Settings

    async def handle(self, agent: AgentResources) -> None:
        model = _caller(agent, self.channel, self.settings, user_is_waiting=True)
        await Turn(model, self.settings, self.channel).compact_now()


@dataclass(frozen=True, slots=True)
class ProposeContract(Request[AgentResources, Contract]):
    channel: Channel
    settings: Settings
    instructions: str
    goal: str

    async def handle(self, agent: AgentResources) -> Contract:
        model = _caller(agent, self.channel, self.settings, user_is_waiting=True)
        prompt = draft.prompt(self.settings.model, self.goal, self.instructions)
        query = Query(model, prompt, partial(draft.read, self.goal), "drafting")
        try:
            return await query.ask("agent", agent.reading_tools, draft.TOOL_CALLS, self.channel)
        except Unreadable:
            raise UserError("The agent proposed no contract that could be read.") from None


def _caller(
    agent: AgentResources, channel: Channel, settings: Settings, user_is_waiting: bool
) -> ModelCaller:
    retry_for = min(settings.retry_for, SHORT_PATIENCE) if user_is_waiting else settings.retry_for
    return ModelCaller(agent.model, channel, retry_for)
