"""Builds the transcript's list of entries from events."""

from collections.abc import Iterable

from goaltui import protocol
from goaltui.ui.transcript.card import CardEntry
from goaltui.ui.transcript.entries import Entry, Reply, UserMessage
from goaltui.ui.transcript.tool_call import ToolCall


class Document:
    """Holds the entries. They are only appended, so an entry's index never changes."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries: list[Entry] = []
        self.starts: list[int] = []  # the guessed number of rows above each entry
        self._detailed = False
        self._streaming: Reply | None = None
        self._running: dict[str, ToolCall] = {}
        for entry in entries:
            self._add(entry)

    def guess_height(self) -> int:
        return self.starts[-1] + self.entries[-1].guess_height() if self.entries else 0

    def apply(self, event: protocol.TranscriptEvent | protocol.StreamEvent) -> None:
        match event:
            case protocol.ReplyStreamed():
                self._open_reply().stream(event)
            case protocol.AgentReplied():
                self._close_reply(event)
            case protocol.ReplyDiscarded():
                self._close_reply(protocol.AgentReplied(""))
            case protocol.UserSaid():
                self._add(UserMessage(event.text))
            case protocol.ToolStarted():
                self._start(event)
            case protocol.ToolOutputStreamed():
                if call := self._running.get(event.id):
                    call.stream(event.text)
            case protocol.ToolFinished():
                if event.id not in self._running:
                    self._start(protocol.ToolStarted(event.id, "tool", ""))
                self._running.pop(event.id).finish(event)
            case _:
                self._add(CardEntry(event))

    def mark_waiting(self, call_id: str | None) -> None:
        for running_id, call in self._running.items():
            call.mark_waiting(running_id == call_id)

    def interrupt_calls(self) -> None:
        while self._running:
            self._running.popitem()[1].finish(None)

    def toggle_details(self) -> None:
        self._detailed = not self._detailed
        for entry in self.entries:
            if entry.foldable:
                entry.expand(self._detailed or (isinstance(entry, ToolCall) and entry.by_user))

    def last_reply(self) -> str | None:
        texts = (entry.text for entry in reversed(self.entries) if isinstance(entry, Reply))
        return next((text for text in texts if text.strip()), None)

    def _add(self, entry: Entry) -> None:
        if self._detailed:
            entry.expand(True)
        self.starts.append(self.guess_height())
        self.entries.append(entry)

    def _open_reply(self) -> Reply:
        if self._streaming is None:
            self._streaming = Reply()
            self._add(self._streaming)
        return self._streaming

    def _close_reply(self, reply: protocol.AgentReplied) -> None:
        if self._streaming or reply.text or reply.thinking or reply.cut_short:
            self._open_reply().close(reply)
        self._streaming = None

    def _start(self, event: protocol.ToolStarted) -> None:
        if same_id := self._running.get(event.id):
            same_id.finish(None)
        call = self._running[event.id] = ToolCall(event)
        previous = self.entries[-1] if self.entries else None
        call.spaced = call.by_user or not isinstance(previous, ToolCall) or previous.by_user
        self._add(call)
