"""What goaltui needs of an agent, whoever made it.

An agent reports what it does through the channel. To stop it, cancel the call.
"""

from typing import Protocol, TypeVar

from msgspec import Struct

from goaltui.agent.channel import Channel
from goaltui.agent.inquiry import Inquiry
from goaltui.config import Settings

T = TypeVar("T")


class TurnOrder(Struct, frozen=True):
    settings: Settings
    instructions: str  # the user's own, and their skills
    for_goal: bool = False
    is_first: bool = False  # since the session was opened


class Answerer(Protocol):
    """Enough for a judge, an examiner or a planner."""

    async def answer(self, inquiry: Inquiry[T], channel: Channel) -> T:
        """Raises `Unreadable` if no reply can be read, and `ModelError` if none comes."""

    async def window(self, model: str) -> int:
        """Returns how many tokens a conversation can hold."""


class Agent(Answerer, Protocol):
    async def take_turn(self, order: TurnOrder, channel: Channel) -> None:
        """Works on what the session has delivered, and returns when the turn ends."""

    async def compact(self, order: TurnOrder, channel: Channel) -> None: ...
