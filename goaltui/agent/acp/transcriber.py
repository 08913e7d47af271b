"""Turns what an agent reports during a prompt into the transcript's events."""

import os
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from acp import schema

from goaltui import protocol
from goaltui.agent.channel import Channel
from goaltui.sandbox.output import RESULT_CHARACTERS, OutputBuffer
from goaltui.tools.line_diff import DIFF_CHARACTERS, unified_diff
from goaltui.tools.registry import SUMMARY_CHARACTERS
from goaltui.util.codec import Json
from goaltui.util.secrets import redact
from goaltui.util.text import clip, encodable, one_line, printable

REPLY_CHARACTERS = 1_000_000  # a longer reply is shown as several

_TOOLS: dict[str | None, tuple[str, protocol.ToolKind]] = {
    "execute": ("bash", "command"),
    "edit": ("edit", "edit"),
    "delete": ("delete", "edit"),
    "move": ("move", "edit"),
    "read": ("read", "read"),
    "search": ("search", "read"),
}


def new_call_id() -> str:
    """An agent's own ids may repeat in its next session."""
    return f"call_{os.urandom(8).hex()}"


@dataclass(slots=True)
class Call:
    """One tool call. The agent describes it bit by bit."""

    known: schema.ToolCallUpdate
    id: str = field(default_factory=new_call_id)
    shown: protocol.ToolStarted | None = None
    began: float = 0.0
    terminal: OutputBuffer = field(default_factory=OutputBuffer)
    exit_code: int | None = None
    diff: str = ""

    @property
    def command(self) -> str:
        return _command(self.known) or self.known.title or ""


class Transcriber:
    def __init__(
        self, channel: Channel, by: protocol.Actor, place: Path, activity: str, visible: bool
    ) -> None:
        """Replies are shown only if `visible`. Paths are shown relative to `place`."""
        self.channel = channel
        self.last_reply = ""
        self.calls_made = 0
        self.open_calls: dict[str, Call] = {}
        self._finished: set[str] = set()
        self._by = by
        self._place = place
        self._activity = activity
        self._visible = visible
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._length = 0
        self._running = ExitStack()

    def begin(self) -> None:
        self.last_reply = ""
        self.channel.busy(self._activity)

    def say(self, text: str, thinking: bool) -> None:
        if (thinking and self._text) or self._length > REPLY_CHARACTERS:
            self.end_reply()
        (self._thinking if thinking else self._text).append(text := encodable(text))
        self._length += len(text)
        if self._visible:
            self.channel.busy("thinking" if thinking else "replying")
            self.channel.show(protocol.ReplyStreamed(text, thinking))

    @property
    def reply_so_far(self) -> str:
        return "".join(self._text)

    def end_reply(self, cut_short: bool = False) -> None:
        text, thinking = self.reply_so_far, "".join(self._thinking)
        self._text, self._thinking, self._length = [], [], 0
        self.last_reply = text or self.last_reply
        if self._visible and (text or thinking):
            self.channel.show(protocol.AgentReplied(redact(text), redact(thinking), cut_short))

    def discard_reply(self) -> None:
        self._text, self._thinking, self._length = [], [], 0
        if self._visible:
            self.channel.show(protocol.ReplyDiscarded())

    def update(self, given: Json, is_asking: bool = False) -> Call | None:
        """Takes news of a call. Returns the call, unless it had already ended."""
        news = schema.ToolCallUpdate.model_validate(given)
        if news.tool_call_id in self._finished and given.get("sessionUpdate") != "tool_call":
            return None
        call = self.open_calls.setdefault(news.tool_call_id, Call(news))
        call.known = known = call.known.model_copy(update={k: v for k, v in news if v is not None})
        # A first report often comes before the model has written the call's input.
        is_described = (
            given.get("sessionUpdate") != "tool_call"
            and known.raw_input
            and known.kind != "execute"
        )
        if not call.shown and (is_asking or _command(known) or is_described or _began(known)):
            self._start(call)
        self._take_results(call, news)
        if known.status in ("completed", "failed"):
            self._finished.add(news.tool_call_id)
            self._finish(self.open_calls.pop(news.tool_call_id), _output(call))
        return call

    def release(self) -> None:
        """Call it when no tool is running. It raises if a pause was waiting for that."""
        self._running.close()
        self.channel.busy(self._activity)

    def close(self, cut_short: bool) -> None:
        self.end_reply(cut_short)
        while self.open_calls:
            call = self.open_calls.pop(next(iter(self.open_calls)))
            ending = "Interrupted." if cut_short else "[It had not ended when the turn did.]"
            self._finish(call, f"{call.terminal.text(RESULT_CHARACTERS)}\n{ending}".lstrip())
        self.release()

    def _start(self, call: Call) -> None:
        self.end_reply()
        known = call.known
        name, kind = _TOOLS.get(known.kind, (known.name or known.kind or "tool", "other"))
        files = ", ".join(self._relative(each.path) for each in known.locations or ())
        summary = _command(known) or (files if known.kind in ("edit", "read") else "")
        summary = clip(redact(printable(summary or known.title or "")), SUMMARY_CHARACTERS)
        self._running.enter_context(self.channel.running_tool())
        call.shown = protocol.ToolStarted(call.id, one_line(name, 60), summary, self._by, kind)
        call.began = time.monotonic()
        self.calls_made += 1
        self.channel.show(call.shown)
        prefix = "" if self._by == "agent" else f"{self._by}: "
        self.channel.busy(f"{prefix}{call.shown.name} {one_line(summary, 80)}")

    def _take_results(self, call: Call, news: schema.ToolCallUpdate) -> None:
        match news.field_meta:
            case {"terminal_output": {"data": str(data)}}:
                call.terminal.add((data := redact(encodable(data))).encode())
                self.channel.show(protocol.ToolOutputStreamed(call.id, data))
        match news.field_meta, news.raw_output:
            case ({"terminal_exit": {"exit_code": int(code)}}, _) | (
                _,
                {"metadata": {"exit": int(code)}} | {"exit_code": int(code)},
            ):
                call.exit_code = code
        diffs = [each for each in news.content or () if isinstance(each, schema.Diff)]
        texts = (unified_diff(self._relative(d.path), d.old_text, d.new_text) for d in diffs)
        call.diff = "".join(texts) or call.diff

    def _finish(self, call: Call, output: str) -> None:
        if call.shown:
            ok = call.known.status == "completed" and not call.exit_code
            text = clip(redact(encodable(output)), RESULT_CHARACTERS).rstrip() or "(no output)"
            diff = clip(redact(encodable(call.diff)), DIFF_CHARACTERS) if ok else ""
            seconds = round(time.monotonic() - call.began, 3)
            self.channel.show(
                protocol.ToolFinished(call.id, ok, text, seconds, call.exit_code, diff)
            )

    def _relative(self, path: str) -> str:
        return path.removeprefix(f"{self._place}/")


def _began(known: schema.ToolCallUpdate) -> bool:
    return known.status not in (None, "pending")


def _command(known: schema.ToolCallUpdate) -> str:
    match known.kind, known.raw_input:
        case "execute", {"command": str(command)}:
            return command
    return ""


def _output(call: Call) -> str:
    blocks = (getattr(each, "content", None) for each in call.known.content or ())
    text = "\n".join(each.text for each in blocks if isinstance(each, schema.TextContentBlock))
    raw = call.known.raw_output
    return call.terminal.text(RESULT_CHARACTERS) or text or (raw if isinstance(raw, str) else "")
