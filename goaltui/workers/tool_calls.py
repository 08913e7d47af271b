"""Runs one tool call in view of the user."""

import time
from typing import Literal, cast

from goaltui.model.content import ToolUse
from goaltui.protocol import Choice, Question, ToolFinished, ToolOutputStreamed, ToolStarted
from goaltui.tools.registry import ToolRegistry
from goaltui.util.text import one_line
from goaltui.workers.line import Line
from goaltui.workers.reports import Busy
from goaltui.workspace.tool import Consent, PermissionRequest, ToolResult

Actor = Literal["agent", "judge", "user"]

_CONSENTS = (
    Choice("once", "y", "Allow once"),
    Choice("session", "s", "Allow for this session"),
    Choice("always", "a", "Always allow"),
    Choice("deny", "n", "Deny"),
)
_NOT_JSON = ToolResult("Error: the tool's input was not a valid JSON object. Send it again.", False)


class _LineCaller:
    def __init__(self, line: Line, call_id: str, may_ask: bool) -> None:
        self._line = line
        self._call_id = call_id
        self._may_ask = may_ask
        self.started = time.monotonic()

    def stream(self, text: str) -> None:
        self._line.tell(ToolOutputStreamed(self._call_id, text))

    async def consent(self, request: PermissionRequest) -> Consent:
        if not self._may_ask:
            return "deny"
        remark = f"“This session” and “always” cover {request.scope}."
        question = Question(
            request.title, request.subject, _CONSENTS, remark=remark, call_id=self._call_id
        )
        answer = await self._line.ask_user(question)
        self.started = time.monotonic()
        return cast(Consent, answer.choice)


async def run_call(toolbox: ToolRegistry, call: ToolUse, line: Line, by: Actor) -> ToolResult:
    summary = toolbox.summary(call.name, call.input or {})
    line.tell(ToolStarted(call.id, call.name, summary, by))
    lead = "judge: " if by == "judge" else ""
    line.tell(Busy(f"{lead}{call.name} {one_line(summary, 80)}"))
    caller = _LineCaller(line, call.id, may_ask=by != "judge")
    result = ToolResult("Interrupted.", ok=False)
    try:
        result = (
            _NOT_JSON if call.input is None else await toolbox.run(call.name, call.input, caller)
        )
    finally:
        seconds = round(time.monotonic() - caller.started, 3)
        line.tell(
            ToolFinished(call.id, result.ok, result.text, seconds, result.exit_code, result.diff)
        )
    return result
