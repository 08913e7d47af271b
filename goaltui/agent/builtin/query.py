"""Asks a model a question that it must answer in JSON. It may use tools first."""

from typing import Generic, TypeVar

from goaltui.agent.builtin.conversation import append_message
from goaltui.agent.builtin.loop import Role, result_message, run_tool_loop
from goaltui.agent.builtin.model_call import ModelCaller
from goaltui.agent.channel import Channel
from goaltui.agent.inquiry import ASK_AGAIN, READING_TRIES, Inquiry, Unreadable
from goaltui.model.api import Reply
from goaltui.model.blocks import storable
from goaltui.model.content import Message, ToolUse, user_message
from goaltui.tools.tool import ToolResult
from goaltui.util.codec import BYTES_PER_TOKEN, estimate_tokens
from goaltui.util.records import replace

T = TypeVar("T")


class Query(Generic[T]):
    def __init__(self, model: ModelCaller, inquiry: Inquiry[T]) -> None:
        self._model = model
        self._inquiry = inquiry
        self._prompt = replace(inquiry.prompt, tools=inquiry.tools.definitions())
        self._messages = list(inquiry.prompt.messages)
        self._longest_result = 0
        self._tries_left = READING_TRIES
        self._tools_allowed = True
        self._last_text = ""
        self._answer: T | None = None

    async def ask(self, channel: Channel) -> T:
        by, tools, tool_calls = self._inquiry.by, self._inquiry.tools, self._inquiry.tool_calls
        room = await self._model.window(self._prompt.model) * 3 // 4 - estimate_tokens(self._prompt)
        self._longest_result = max(room * BYTES_PER_TOKEN // tool_calls, 500)
        await run_tool_loop(self, Role(by, tools, tool_calls + READING_TRIES, tool_calls), channel)
        if self._answer is None:
            raise Unreadable(self._last_text)
        return self._answer

    async def next_reply(self, tools_allowed: bool) -> tuple[Reply, list[ToolUse]]:
        self._tools_allowed = tools_allowed
        prompt = replace(self._prompt, messages=(*self._messages,), forbid_tools=not tools_allowed)
        reply = await self._model.complete(prompt, self._inquiry.activity)
        content, calls = storable(reply, self._messages)
        if content and reply.stop_reason != "max_tokens":
            self._messages.append(Message("assistant", content))
        return reply, calls

    async def add_result(self, call: ToolUse, result: ToolResult) -> None:
        append_message(self._messages, result_message(call, result, self._longest_result))

    def is_finished(self, reply: Reply, called_tools: bool) -> bool:
        self._last_text = reply.text
        if called_tools and self._tools_allowed:
            return False
        if not called_tools and reply.stop_reason != "max_tokens":
            self._answer = self._inquiry.read(reply.text)
        if self._messages[-1].role == "assistant":
            self._messages.append(user_message(ASK_AGAIN))
        self._tries_left -= 1
        return self._answer is not None or not self._tries_left
