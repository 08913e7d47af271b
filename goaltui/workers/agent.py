"""The requests that the agent worker handles. It keeps no conversation; the session does."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from goaltui import __version__
from goaltui.agent import draft, prompts
from goaltui.agent.channel import Channel, HistoryChannel
from goaltui.agent.conversation import Preamble
from goaltui.agent.model_call import ModelCaller
from goaltui.agent.query import Query, Unreadable
from goaltui.agent.turn import Turn
from goaltui.config import Settings
from goaltui.goal.contract import Contract
from goaltui.model.api import Model
from goaltui.model.content import without_thinking
from goaltui.model.retry import SHORT_RETRY_SECONDS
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
    is_first: bool  # since the session was opened

    async def handle(self, agent: AgentResources) -> None:
        fresh = _fresh_preamble(agent, self.instructions)
        self._update_preamble(fresh)
        model = _caller(agent, self.channel, self.settings, user_is_waiting=not self.for_goal)
        await Turn(model, self.settings, self.channel, fresh).run(agent.tools)

    def _update_preamble(self, fresh: Preamble) -> None:
        """Tells the agent about changes in notes, which keeps the cache and the stored thinking.

        The stored tools are replaced only if the user changed a setting, since that loses both.
        """
        history = self.channel.history(take_queued=False)
        stored = history.preamble
        tools_differ = self.is_first and stored is not None and stored.tools != fresh.tools
        if stored is None or (tools_differ and stored.version == fresh.version):
            if history.messages != (bare := without_thinking(history.messages)):
                self.channel.replace_history(bare)
            self.channel.store_preamble(fresh)
            return
        if tools_differ and (changes := prompts.tools_changed(stored.tools, fresh.tools)):
            self.channel.note(changes)
        if stored.instructions != fresh.instructions:
            self.channel.note(prompts.instructions_changed(fresh.instructions))
            self.channel.store_preamble(replace(stored, instructions=fresh.instructions))


@dataclass(frozen=True, slots=True)
class Summarise(Request[AgentResources, None]):
    channel: HistoryChannel
    settings: Settings
    instructions: str

    async def handle(self, agent: AgentResources) -> None:
        model = _caller(agent, self.channel, self.settings, user_is_waiting=True)
        fresh = _fresh_preamble(agent, self.instructions)
        await Turn(model, self.settings, self.channel, fresh).compact_now()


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


def _fresh_preamble(agent: AgentResources, instructions: str) -> Preamble:
    system = prompts.system(agent.workspace, instructions)
    return Preamble(system, tuple(agent.tools.definitions()), instructions, __version__)


def _caller(
    agent: AgentResources, channel: Channel, settings: Settings, user_is_waiting: bool
) -> ModelCaller:
    retry_for = (
        min(settings.retry_for, SHORT_RETRY_SECONDS) if user_is_waiting else settings.retry_for
    )
    return ModelCaller(agent.model, channel, retry_for)
