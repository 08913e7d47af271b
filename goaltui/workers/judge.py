"""The judge worker takes one question at a time, and answers each in a fresh conversation."""

from dataclasses import dataclass
from typing import TypeVar

from goaltui.agent.api import Answerer
from goaltui.agent.channel import Channel
from goaltui.agent.inquiry import Inquiry
from goaltui.util.worker import Request, Worker

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Ask(Request[Answerer, T]):
    channel: Channel
    inquiry: Inquiry[T]

    async def handle(self, judge: Answerer) -> T:
        return await judge.answer(self.inquiry, self.channel)


class JudgeWorker(Worker[Answerer]):
    async def answer(self, inquiry: Inquiry[T], channel: Channel) -> T:
        return await self.ask(Ask(channel, inquiry))

    async def window(self, model: str) -> int:
        return await self._resources.window(model)
