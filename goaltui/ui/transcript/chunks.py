"""Cuts growing Markdown into chunks that can be rendered alone.

Cuts depend only on the text, never on how it arrived, and a closed chunk never changes.
"""

import re
from copy import copy
from dataclasses import dataclass, replace

from goaltui.ui.transcript.foreign import LONGEST_LINE, as_typed, piece_end, settled
from goaltui.ui.transcript.rows import Row

# A block of this size is cut at the next good place, and anywhere at twice the size.
LONG_LINES, LONG_CHARACTERS = 30, 1_300

_MARKER = r"(?:[-*+]|\d{1,9}[.)]) +"
_ITEM = re.compile(rf" *{_MARKER}")
_FENCE = re.compile(rf"( *(?:{_MARKER})*)(`{{3,}}(?!.*`)|~{{3,}})")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ |:-]+$")
_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True, slots=True)
class Chunk:
    source: str = ""
    gap: bool = False  # a blank row comes first
    context: str = ""  # the start of the fence or table that `source` goes on with
    indent: int = 0  # of the list item that it goes on with
    glue: str = "\n"
    continues: bool = False  # the next chunk goes on with its table

    def rows(self, width: int) -> list[Row]:
        # markdown-it takes a while to import, and the first frame has no Markdown.
        from goaltui.ui.transcript.markdown import chunk_rows

        return chunk_rows(self, width)


@dataclass(slots=True)
class _Scanner:
    """What is open at the end of the lines read so far."""

    chunk: Chunk = Chunk()
    lines: tuple[str, ...] = ()
    size: int = 0
    after_blank: bool = False
    in_list: bool = False
    fence: str = ""  # its backticks or tildes
    fence_indent: int = 0
    in_table: bool = False
    context: str = ""  # of the open fence or table

    def read(self, line: str, glue: str) -> list[Chunk]:
        """Returns the chunk that this line closes, if any."""
        if not self.fence and not line.strip():
            if self.lines and not self.after_blank:
                self.lines += ("",)
            self.after_blank, self.in_table = True, False
            return []
        indent = len(line) - len(line.lstrip(" "))
        if self.in_table and "|" not in line:
            self.in_table = False
        closed = [self._cut(indent, glue)] if self._cuts_before(line, indent, glue) else []
        self._track(line, indent)
        self.lines += (line[min(indent, self.chunk.indent) :],)
        self.size += len(line)
        self.after_blank = not line.strip()
        return closed

    def open_chunk(self) -> Chunk:
        return replace(self.chunk, source="\n".join(self.lines) + "\n")

    def _cuts_before(self, line: str, indent: int, glue: str) -> bool:
        if not self.lines or self._closes_fence(line, indent):
            return False
        length = max(len(self.lines) // LONG_LINES, self.size // LONG_CHARACTERS)
        if length >= 2 or not glue:
            return True
        if self.fence:
            # Highlighting starts afresh in each chunk, so keep out of Python's long strings.
            pause = length > 0 and self.after_blank
            return pause and sum(line.count('"""') for line in self.lines) % 2 == 0
        if indent < self.chunk.indent or (self.after_blank and not line[0].isspace()):
            return True
        return length > 0 and not self.in_table and not indent and bool(_ITEM.match(line))

    def _cut(self, indent: int, glue: str) -> Chunk:
        closed = replace(self.open_chunk(), continues=self.in_table)
        if self.fence:
            indent = self.fence_indent
        self.chunk = Chunk(
            gap=self.after_blank and not self.fence,
            context=self.context if self.fence or self.in_table else "",
            indent=indent if self.in_list else 0,
            glue=glue,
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
    """Appending only stores the text. It is read, once, when its chunks are asked for."""

    def __init__(self, text: str = "") -> None:
        self._deltas = [text]
        self._read = ""
        self._unfinished = ""  # the last line
        self._glue = "\n"
        self._scanner = _Scanner()
        self._closed: list[Chunk] = []

    @property
    def source(self) -> str:
        return self._read + "".join(self._deltas)

    def append(self, text: str) -> None:
        self._deltas.append(text)

    def chunks(self) -> list[Chunk]:
        self._read_lines()
        scanner = copy(self._scanner)  # the last line may yet turn out to be something else
        last = as_typed(settled(self._unfinished)).rstrip("\n")
        half_a_fence = scanner.fence and not last.strip().strip(scanner.fence[0])
        closed = scanner.read(last, self._glue) if last and not half_a_fence else []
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
                end, following, glue = ending.start(), ending.end(), "\n"
            elif known - start > LONGEST_LINE:
                end = following = piece_end(text, start)
                glue = ""
            else:
                break
            self._closed += self._scanner.read(as_typed(text[start:end]), self._glue)
            start, self._glue = following, glue
        self._unfinished = text[start:]
