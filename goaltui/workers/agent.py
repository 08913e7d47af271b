"""The requests that the agent worker handles. It keeps no conversation; the session does."""

from dataclasses import dataclass
from functools import partial

from goaltui.agent import draft
from goaltui.agent.api import Agent, TurnOrder
from goaltui.agent.channel import Channel
from goaltui.agent.inquiry import Inquiry, Unreadable
from goaltui.config import Settings
from goaltui.goal.contract import Contract
from goaltui.model.retry import SHORT_RETRY_SECONDS
from goaltui.tools.registry import ToolRegistry
from goaltui.util.errors import UserError
from goaltui.util.worker import Request


@dataclass(frozen=True, slots=True)
class TakeTurn(Request[Agent, None]):
    channel: Channel
    order: TurnOrder

    async def handle(self, agent: Agent) -> None:
        await agent.take_turn(self.order, self.channel)


@dataclass(frozen=True, slots=True)
class Summarise(Request[Agent, None]):
    channel: Channel
    order: TurnOrder

    async def handle(self, agent: Agent) -> None:
        await agent.compact(self.order, self.channel)


@dataclass(frozen=True, slots=True)
class ProposeContract(Request[Agent, Contract]):
    channel: Channel
    settings: Settings
    tools: ToolRegistry
    instructions: str
    goal: str

    async def handle(self, agent: Agent) -> Contract:
        prompt = draft.prompt(self.settings.model, self.goal, self.instructions)
        read = partial(draft.read, self.goal)
        retry_for = min(self.settings.retry_for, SHORT_RETRY_SECONDS)
        inquiry = Inquiry(
            "agent", "drafting", prompt, read, self.tools, draft.TOOL_CALLS, retry_for
        )
        try:
            return await agent.answer(inquiry, self.channel)
        except Unreadable:
            raise UserError("The agent proposed no contract that could be read.") from None
