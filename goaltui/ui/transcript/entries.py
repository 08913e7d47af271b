"""The entries of the transcript. Each builds its parts only when it is first shown."""

from abc import ABC, abstractmethod

from goaltui.protocol import AgentReplied, ReplyStreamed
from goaltui.ui.drawing.raw_text import as_typed
from goaltui.ui.drawing.rows import blank
from goaltui.ui.transcript.chunks import MarkdownStream
from goaltui.ui.transcript.parts import GAP, Decorated, Part, TextBlock, hanging, text_blocks
from goaltui.util.text import count

INDENT = blank(2)
CHARACTERS_IN_A_ROW = 50  # for guessing heights
MESSAGE_LINES_SHOWN, MESSAGE_CHARACTERS_SHOWN = 12, 1_200


class Entry(ABC):
    spaced = True  # a blank row comes before it
    foldable = False
    expanded = False
    _parts: list[Part] | None = None

    def parts(self) -> list[Part]:
        if self._parts is None:
            parts = self._build()
            self._parts = [GAP, *parts] if parts and self.spaced else parts
        return self._parts

    def expand(self, expanded: bool) -> None:
        self.expanded = expanded
        self._changed()

    @abstractmethod
    def guess_height(self) -> int:
        """Returns a quick estimate, which is used only to place the scroll bar."""

    @abstractmethod
    def _build(self) -> list[Part]: ...

    def _changed(self) -> None:
        self._parts = None


def more(what: str) -> Part:
    return TextBlock(f"… {what} (click or Ctrl+O)", "dim italic")


class UserMessage(Entry):
    def __init__(self, text: str) -> None:
        self._text = text
        # Nothing is folded to save only a line or two.
        self.foldable = (
            len(text) > 2 * MESSAGE_CHARACTERS_SHOWN or text.count("\n") >= 2 * MESSAGE_LINES_SHOWN
        )

    def guess_height(self) -> int:
        return 2 + min(len(self._text) // CHARACTERS_IN_A_ROW, MESSAGE_LINES_SHOWN)

    def _build(self) -> list[Part]:
        text = as_typed(self._text).strip("\n")
        if self.expanded or not self.foldable:
            parts = text_blocks(text)
        else:
            head = "\n".join(text[:MESSAGE_CHARACTERS_SHOWN].split("\n")[:MESSAGE_LINES_SHOWN])
            lines = text.count("\n", len(head))
            rest = (
                count(lines, "more line") if lines else f"{len(text) - len(head):,} more characters"
            )
            parts = [*text_blocks(head), more(rest)]
        return hanging(parts, (("❯ ", "bold accent"),), background="on_surface")


class Reply(Entry):
    def __init__(self) -> None:
        self._reply = AgentReplied("")
        self._size = 0
        self._streams: tuple[MarkdownStream, MarkdownStream] | None = None

    @property
    def text(self) -> str:
        return self._streams[1].source if self._streams else self._reply.text

    def stream(self, delta: ReplyStreamed) -> None:
        thinking, text = self._open_streams()
        (thinking if delta.thinking else text).append(delta.text)
        self._size += len(delta.text)
        self._changed()

    def close(self, reply: AgentReplied) -> None:
        if self._streams and [s.source for s in self._streams] != [reply.thinking, reply.text]:
            self._streams = None
        self._reply, self._size = reply, len(reply.text) + len(reply.thinking)
        self._changed()

    def guess_height(self) -> int:
        return 2 + self._size // CHARACTERS_IN_A_ROW

    def _open_streams(self) -> tuple[MarkdownStream, MarkdownStream]:
        if self._streams is None:
            self._streams = MarkdownStream(self._reply.thinking), MarkdownStream(self._reply.text)
        return self._streams

    def _build(self) -> list[Part]:
        thinking, text = (stream.chunks() for stream in self._open_streams())
        parts: list[Part] = [
            Decorated(chunk, INDENT if number else (("∴ ", "dim"),), INDENT, style="dim italic")
            for number, chunk in enumerate(thinking)
        ]
        if thinking and text:
            parts.append(GAP)
        parts += [Decorated(chunk, INDENT, INDENT) for chunk in text]
        if self._reply.cut_short:
            parts.append(Decorated(TextBlock("⊘ cut short", "warning"), INDENT, INDENT))
        return parts
