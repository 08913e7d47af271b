"""Runs one tool call, and shows it to the user."""

import time

from goaltui.agent.channel import Channel
from goaltui.model.content import ToolUse
from goaltui.protocol import Actor, Choice, Question, ToolFinished, ToolOutputStreamed, ToolStarted
from goaltui.sandbox.consent import Consent, PermissionRequest
from goaltui.tools.registry import ToolRegistry
from goaltui.tools.tool import ToolResult
from goaltui.util.records import replace
from goaltui.util.text import one_line

_CONSENTS: dict[str, Consent] = {"once": "once", "session": "session", "always": "always"}
_CHOICES = (
    Choice("once", "y", "Allow once"),
    Choice("session", "s", "Allow for this session"),
    Choice("always", "a", "Always allow"),
    Choice("deny", "n", "Deny"),
)
_NOT_JSON = ToolResult("Error: the tool's input was not a valid JSON object. Send it again.", False)


async def run_call(tools: ToolRegistry, call: ToolUse, channel: Channel, by: Actor) -> ToolResult:
    summary = tools.summary(call.name, call.input or {})
    channel.show(ToolStarted(call.id, call.name, summary, by))
    prefix = "" if by == "agent" else f"{by}: "
    channel.busy(f"{prefix}{call.name} {one_line(summary, 80)}")
    caller = ChannelCaller(channel, call.id, may_ask=by == "agent")
    result = ToolResult("Interrupted.", ok=False)
    try:
        result = _NOT_JSON if call.input is None else await tools.run(call.name, call.input, caller)
    finally:
        seconds = round(time.monotonic() - caller.started, 3)
        channel.show(
            ToolFinished(call.id, result.ok, result.text, seconds, result.exit_code, result.diff)
        )
    return replace(result, seconds=seconds)


class ChannelCaller:
    def __init__(self, channel: Channel, call_id: str, may_ask: bool) -> None:
        self._channel = channel
        self._call_id = call_id
        self._may_ask = may_ask
        self.started = time.monotonic()

    def stream(self, text: str) -> None:
        self._channel.show(ToolOutputStreamed(self._call_id, text))

    async def consent(self, request: PermissionRequest) -> Consent:
        if not self._may_ask:
            return "deny"
        remark = f"“This session” and “always” cover {request.scope}."
        question = Question(
            request.title, request.subject, _CHOICES, remark=remark, call_id=self._call_id
        )
        answer = await self._channel.ask_user(question)
        self.started = time.monotonic()  # the time spent waiting is not the tool's
        return _CONSENTS.get(answer.choice, "deny")
