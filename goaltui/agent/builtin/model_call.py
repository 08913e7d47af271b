"""Calls a model, and reports the call's progress, retries and cost."""

import asyncio

from goaltui.agent.channel import Channel
from goaltui.model.api import Model, Prompt, Reply, Usage
from goaltui.model.retry import complete_with_retries
from goaltui.protocol import AgentReplied, Noticed, ReplyDiscarded, ReplyStreamed
from goaltui.util.secrets import redact
from goaltui.util.text import one_line


class ModelCaller:
    def __init__(self, model: Model, channel: Channel, retry_for: float) -> None:
        self._model = model
        self._channel = channel
        self._retry_for = retry_for

    async def window(self, name: str) -> int:
        return await self._model.window(name)

    async def complete(self, prompt: Prompt, activity: str, visible: bool = False) -> Reply:
        """With `visible`, the reply appears in the transcript as it arrives."""
        progress = _Progress(self._channel, activity, visible)
        try:
            reply = await complete_with_retries(self._model, prompt, progress, self._retry_for)
        except asyncio.CancelledError:
            progress.interrupted()
            raise
        for notice in reply.notices:
            self._channel.show(Noticed(notice, "warning"))
        if visible:
            cut_short = reply.stop_reason == "max_tokens"
            self._channel.show(AgentReplied(reply.text, reply.thinking, cut_short))
        return reply


class _Progress:
    def __init__(self, channel: Channel, activity: str, visible: bool) -> None:
        self._channel = channel
        self._activity = activity
        self._visible = visible
        self._text: list[str] = []
        self._thinking: list[str] = []

    async def before_attempt(self) -> None:
        self._channel.check_budgets()
        self._channel.busy(self._activity)

    def streamed(self, text: str, thinking: bool) -> None:
        if not self._visible:
            return
        if not thinking and not self._text:
            self._channel.busy("replying")
        (self._thinking if thinking else self._text).append(text)
        self._channel.show(ReplyStreamed(text, thinking))

    def composing(self, tool: str) -> None:
        if self._visible:
            self._channel.busy(f"preparing {one_line(tool, 20)}")

    def used(self, model: str, usage: Usage) -> None:
        self._channel.charge(model, usage)

    def discarded(self) -> None:
        if self._text or self._thinking:
            self._text, self._thinking = [], []
            self._channel.show(ReplyDiscarded())

    def interrupted(self) -> None:
        """The screen keeps the partial reply, though the conversation does not."""
        if self._text or self._thinking:
            self._channel.show(AgentReplied("".join(self._text), "".join(self._thinking), True))

    async def wait_to_retry(self, cause: str, attempt: int, seconds: float) -> None:
        self._channel.busy(f"retry {attempt}: {one_line(redact(cause), 200)}", seconds)
        await asyncio.sleep(seconds)
