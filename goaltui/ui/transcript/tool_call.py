"""Lays out a tool call: one line, and below it the useful part of the output."""

from msgspec import Struct
from rich.cells import cell_len

from goaltui.protocol import ToolFinished, ToolStarted
from goaltui.ui.drawing.raw_text import as_terminal_shows, as_typed, without_open_escape
from goaltui.ui.drawing.rows import NARROWEST, Row, Spans, cells, indented, shortened, wrap
from goaltui.ui.transcript.diff import FILE, DiffLine, diff_parts, parse_diff
from goaltui.ui.transcript.entries import INDENT, Entry, more
from goaltui.ui.transcript.parts import Excerpt, Part, beside, hanging, text_blocks
from goaltui.util.text import count, duration, one_line

LIVE_CHARACTERS = 16_000
TAIL_LINES = 5
DIFF_LINES = 12
DIFF_LINE_CHARACTERS = 300
SUMMARY_CHARACTERS = 300


class Headline(Struct, frozen=True):
    head: Spans
    summary: str
    outcome: Spans
    whole: bool

    def rows(self, width: int) -> list[Row]:
        room = width - cells(self.head + self.outcome)
        if cell_len(self.summary) <= room or (room >= NARROWEST and not self.whole):
            return [Row((*self.head, (shortened(self.summary, room), ""), *self.outcome))]
        summary = self.summary if self.whole else shortened(self.summary, width - 2)
        mark, *name = self.head
        rows = wrap([*name, (summary, ""), *self.outcome], width - 2)
        return indented(rows, (mark,), INDENT, copied=True)


class ToolCall(Entry):
    foldable = True

    def __init__(self, call: ToolStarted) -> None:
        self._call = call
        self._result: ToolFinished | None = None
        self._running = True
        self._waiting = False
        self._live = ""
        self.expanded = self.by_user = call.by == "user"

    def stream(self, text: str) -> None:
        self._live = (self._live + text)[-LIVE_CHARACTERS:]
        self._changed()

    def mark_waiting(self, waiting: bool) -> None:
        self._waiting = waiting
        self._changed()

    def finish(self, result: ToolFinished | None) -> None:
        """Ends the call. A result of None means that it was interrupted."""
        self._result, self._running = result, False
        if result:
            self._live = ""
        self._changed()

    def guess_height(self) -> int:
        return 2

    def _build(self) -> list[Part]:
        result, summary = self._result, as_typed(self._call.summary).strip()
        diff = []
        if result and result.diff:
            diff = [line for line in parse_diff(result.diff) if line.kind != FILE]
        body = self._diff(diff) if diff else self._output()
        parts = beside(body, (("  │ ", "border"),))
        line = one_line(summary[: 2 * SUMMARY_CHARACTERS], SUMMARY_CHARACTERS)
        if self.expanded and line != summary:
            parts = hanging(text_blocks(summary, verbatim=True), (("  › ", "dim"),)) + parts
        whole = self.expanded and line == summary
        return [Headline(self._head(), line, self._outcome(diff), whole), *parts]

    def _head(self) -> Spans:
        if self._result:
            mark = ("✓ ", "good") if self._result.ok else ("✗ ", "bold bad")
        else:
            mark = ("○ ", "accent") if self._running else ("⊘ ", "warning")
        name = one_line(as_typed(self._call.name), 40)
        match self._call.by:
            case "user":
                return mark, ("! ", "bold accent")
            case "agent":
                return mark, (f"{name} ", "bold")
            case role:
                return mark, (f"{role} ", "judge"), (f"{name} ", "bold")

    def _outcome(self, diff: list[DiffLine]) -> Spans:
        result = self._result
        if result is None:
            if not self._running:
                return (("  interrupted", "warning"),)
            return (("  needs permission", "warning") if self._waiting else ("  running…", "dim"),)
        spans = []
        if diff:
            kinds = [line.kind for line in diff]
            spans += [(f"  +{kinds.count('+')}", "good"), (f" -{kinds.count('-')}", "bad")]
        if result.exit_code:
            spans.append((f"  exit {result.exit_code}", "bad"))
        return (*spans, (f"  {_elapsed(result.seconds)}", "dim"))

    def _diff(self, lines: list[DiffLine]) -> list[Part]:
        if self.expanded:
            return diff_parts(lines)
        shown = lines if len(lines) <= DIFF_LINES + 2 else lines[:DIFF_LINES]
        parts = diff_parts(
            [line._replace(text=shortened(line.text, DIFF_LINE_CHARACTERS)) for line in shown]
        )
        hidden = len(lines) - len(shown)
        return [*parts, more(count(hidden, "more line"))] if hidden else parts

    def _output(self) -> list[Part]:
        result = self._result
        if result and result.ok and not self.expanded:
            return []
        text = as_terminal_shows(result.output if result else without_open_escape(self._live))
        text = text.rstrip().lstrip("\n")
        if not text:
            return []
        if self.expanded:
            return text_blocks(text, "" if self.by_user else "dim", verbatim=True)
        lines = text.split("\n")
        if result is None:
            return [Excerpt(tuple(lines[-TAIL_LINES:]), "dim")]
        if len(lines) <= TAIL_LINES + 1 and len(text) <= 2 * SUMMARY_CHARACTERS:
            return text_blocks(text, "dim")  # a short error is worth reading to its end
        hidden = len(lines) - TAIL_LINES
        note = more(count(hidden, "earlier line") if hidden > 0 else "long lines are cut")
        return [note, Excerpt(tuple(lines[-TAIL_LINES:]), "dim")]


def _elapsed(seconds: float) -> str:
    if seconds < 0.1:
        return f"{seconds * 1000:.0f}ms"
    return f"{seconds:.1f}s" if seconds < 60 else duration(seconds)
