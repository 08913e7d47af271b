"""Cuts growing Markdown into chunks that can be rendered alone.

Cuts depend only on the text, never on how it arrived, and a closed chunk never changes.
"""

import re
from copy import copy

from msgspec import Struct

from goaltui.ui.drawing.raw_text import LONGEST_LINE, as_typed, piece_end, without_open_escape
from goaltui.ui.drawing.rows import NARROWEST, Row, blank, indented
from goaltui.util.records import replace

# A block of this size is cut at the next good place, and anywhere at twice the size.
LONG_LINES, LONG_CHARACTERS = 30, 1_300

_MARKER = r"(?:[-*+]|\d{1,9}[.)]) +"
_ITEM = re.compile(rf" *{_MARKER}")
_FENCE = re.compile(rf"( *(?:{_MARKER})*)(`{{3,}}(?!.*`)|~{{3,}})")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ |:-]+$")
_LINE_END = re.compile(r"\r\n?|\n")


class Chunk(Struct, frozen=True):
    source: str = ""
    gap: bool = False  # a blank row comes first
    context: str = ""  # the start of the fence or table that `source` continues
    indent: int = 0  # the indentation of the list item that it continues
    joiner: str = "\n"
    continues: bool = False  # the next chunk continues its table

    def rows(self, width: int) -> list[Row]:
        # markdown-it takes a while to import, and the first frame has no Markdown.
        from goaltui.ui.transcript.markdown import markdown_rows

        indent = self.indent if width - self.indent >= NARROWEST else 0
        rows = markdown_rows(self.source, self.context, self.continues, width - indent)
        if indent:
            rows = indented(rows, blank(indent), blank(indent))
        if rows and not self.joiner:
            rows[0] = rows[0]._replace(joiner="")
        return [Row(), *rows] if self.gap else rows


class _Scanner(Struct):
    """Reads lines, and tracks which list, fence or table is open after them."""

    chunk: Chunk = Chunk()
    lines: tuple[str, ...] = ()
    size: int = 0
    after_blank: bool = False
    in_list: bool = False
    fence: str = ""  # its backticks or tildes
    fence_indent: int = 0
    in_table: bool = False
    context: str = ""  # of the open fence or table

    def read(self, line: str, joiner: str) -> list[Chunk]:
        """Returns the chunk that this line closes, if any."""
        if not self.fence and not line.strip():
            if self.lines and not self.after_blank:
                self.lines += ("",)
            self.after_blank, self.in_table = True, False
            return []
        indent = len(line) - len(line.lstrip(" "))
        if self.in_table and "|" not in line:
            self.in_table = False
        closed = [self._cut(indent, joiner)] if self._cuts_before(line, indent, joiner) else []
        self._track(line, indent)
        self.lines += (line[min(indent, self.chunk.indent) :],)
        self.size += len(line)
        self.after_blank = not line.strip()
        return closed

    def open_chunk(self) -> Chunk:
        return replace(self.chunk, source="\n".join(self.lines) + "\n")

    def _cuts_before(self, line: str, indent: int, joiner: str) -> bool:
        if not self.lines or self._closes_fence(line, indent):
            return False
        length = max(len(self.lines) // LONG_LINES, self.size // LONG_CHARACTERS)
        if length >= 2 or not joiner:
            return True
        if self.fence:
            # Highlighting restarts in each chunk, so do not cut inside Python's long strings.
            pause = length > 0 and self.after_blank
            return pause and sum(line.count('"""') for line in self.lines) % 2 == 0
        if indent < self.chunk.indent or (self.after_blank and not line[0].isspace()):
            return True
        return length > 0 and not self.in_table and not indent and bool(_ITEM.match(line))

    def _cut(self, indent: int, joiner: str) -> Chunk:
        closed = replace(self.open_chunk(), continues=self.in_table)
        if self.fence:
            indent = self.fence_indent
        self.chunk = Chunk(
            gap=self.after_blank and not self.fence,
            context=self.context if self.fence or self.in_table else "",
            indent=indent if self.in_list else 0,
            joiner=joiner,
        )
        self.lines, self.size = (), 0
        return closed

    def _track(self, line: str, indent: int) -> None:
        if self.fence:
            if self._closes_fence(line, indent):
                self.fence = ""
            return
        if indent < 4 and _ITEM.match(line):
            self.in_list = True
        elif not indent:
            self.in_list = False
        if (opening := _FENCE.match(line)) and (self.in_list or indent < 4):
            self.fence, self.fence_indent = opening[2], len(opening[1])
            self.context = line[self.fence_indent :] + "\n"
        elif self.in_table:
            if len(self.context) < LONG_CHARACTERS:  # enough rows to set the columns' widths
                self.context += f"{line.lstrip()}\n"
        elif self.lines and "|" in self.lines[-1] and _TABLE_RULE.match(line):
            self.in_table, self.context = True, f"{self.lines[-1].lstrip()}\n{line.lstrip()}\n"

    def _closes_fence(self, line: str, indent: int) -> bool:
        if not self.fence or indent >= self.fence_indent + 4:
            return False
        marks = line.strip()
        return marks.startswith(self.fence) and not marks.strip(self.fence[0])


class MarkdownStream:
    """Stores appended text, and reads each part of it once, when `chunks` is called."""

    def __init__(self, text: str = "") -> None:
        self._deltas = [text]
        self._read = ""
        self._unfinished = ""  # the last line
        self._joiner = "\n"
        self._scanner = _Scanner()
        self._closed: list[Chunk] = []

    @property
    def source(self) -> str:
        return self._read + "".join(self._deltas)

    def append(self, text: str) -> None:
        self._deltas.append(text)

    def chunks(self) -> list[Chunk]:
        self._read_lines()
        scanner = copy(self._scanner)  # the last line may still change its meaning
        last = as_typed(without_open_escape(self._unfinished)).rstrip("\n")
        half_a_fence = scanner.fence and not last.strip().strip(scanner.fence[0])
        closed = scanner.read(last, self._joiner) if last and not half_a_fence else []
        return self._closed + closed + ([scanner.open_chunk()] if scanner.lines else [])

    def _read_lines(self) -> None:
        new, self._deltas = "".join(self._deltas), []
        self._read += new
        text = self._unfinished + new
        known = len(text) - text.endswith("\r")  # a line feed may follow
        start = 0
        while True:
            ending = _LINE_END.search(text, start, min(known, start + LONGEST_LINE + 2))
            if ending and ending.start() - start <= LONGEST_LINE:
                end, following, joiner = ending.start(), ending.end(), "\n"
            elif known - start > LONGEST_LINE:
                end = following = piece_end(text, start)
                joiner = ""
            else:
                break
            self._closed += self._scanner.read(as_typed(text[start:end]), self._joiner)
            start, self._joiner = following, joiner
        self._unfinished = text[start:]
