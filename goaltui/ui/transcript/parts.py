"""The small parts that entries are made of. They are immutable, so their rows can be cached."""

from functools import lru_cache
from typing import Protocol

from msgspec import Struct
from rich.cells import cell_len

from goaltui.ui.drawing.raw_text import pieces
from goaltui.ui.drawing.rows import (
    NARROWEST,
    Row,
    Spans,
    blank,
    cells,
    filled,
    indented,
    restyled,
    shortened,
    wrap,
)
from goaltui.util.records import replace


class Part(Protocol):
    def __hash__(self) -> int: ...

    def rows(self, width: int) -> list[Row]: ...


@lru_cache(maxsize=512)
def laid_out(part: Part, width: int) -> list[Row]:
    return part.rows(width)


class TextBlock(Struct, frozen=True):
    text: str
    style: str = ""
    verbatim: bool = False  # broken and tabbed as in a terminal
    joiner: str = "\n"

    def rows(self, width: int) -> list[Row]:
        spans = [(self.text, self.style)]
        first, *rest = wrap(spans, width, words=not self.verbatim, tab=8 if self.verbatim else 4)
        return [first._replace(joiner=self.joiner), *rest]


class Excerpt(Struct, frozen=True):
    """Lines that get one row each, however long they are."""

    lines: tuple[str, ...]
    style: str

    def rows(self, width: int) -> list[Row]:
        lines = (line[: 4 * width].expandtabs() for line in self.lines)
        return [Row(((shortened(line, width), self.style),)) for line in lines]


class Rule(Struct, frozen=True):
    """A line across the pane, perhaps with corners and a title."""

    style: str
    left: str = "─"
    right: str = "─"
    title: str = ""
    title_style: str = ""

    def rows(self, width: int) -> list[Row]:
        head: Spans = ((self.left, self.style),)
        if self.title and cell_len(self.title) + 5 > width:
            return self._above_title(width)
        if self.title:
            head = ((f"{self.left}─ ", self.style), (self.title, self.title_style), (" ", ""))
        line = "─" * (width - cells(head) - 1) + self.right
        margin, edge = (3, len(line) + 1) if self.title else (1, len(line))
        return [Row((*head, (line, self.style)), margin, edge=edge)]

    def _above_title(self, width: int) -> list[Row]:
        title: Part = TextBlock(self.title, self.title_style)
        if self.left != "─":
            [title] = boxed([title], self.style)
        return replace(self, title="").rows(width) + title.rows(width)


class Decorated(Struct, frozen=True):
    """A part with something beside it or behind it."""

    part: Part
    first: Spans  # before the first row
    rest: Spans  # before the others, and as wide
    right: Spans = ()
    background: str = ""
    style: str = ""  # overrides the part's own styles
    copied: bool = False

    def rows(self, width: int) -> list[Row]:
        room = width - cells(self.first + self.right)
        if room < NARROWEST:
            lead = wrap(self.first, width) if self.copied and self.first != self.rest else []
            return lead + self.part.rows(width)
        rows = self.part.rows(room)
        if self.style:
            rows = [row._replace(spans=restyled(row.spans, over=self.style)) for row in rows]
        rows = indented(rows, self.first, self.rest, copied=self.copied)
        return (
            filled(rows, width, self.background, self.right)
            if self.background or self.right
            else rows
        )


GAP = TextBlock("")


def text_blocks(text: str, style: str = "", *, verbatim: bool = False) -> list[Part]:
    return [TextBlock(piece, style, verbatim, joiner) for piece, joiner in pieces(text)]


def hanging(
    parts: list[Part], mark: Spans, *, background: str = "", copied: bool = False
) -> list[Part]:
    """Indents the parts, with `mark` before the very first row."""
    space = blank(cells(mark))
    return [
        Decorated(part, space if number else mark, space, background=background, copied=copied)
        for number, part in enumerate(parts)
    ]


def boxed(parts: list[Part], style: str) -> list[Part]:
    return beside(parts, (("│ ", style),), ((" │", style),))


def beside(parts: list[Part], left: Spans, right: Spans = ()) -> list[Part]:
    return [Decorated(part, left, left, right) for part in parts]
