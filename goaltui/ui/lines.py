"""Laying plain text out in rows of terminal cells. Nothing here reads text as markup."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from goaltui.util.text import printable

Line = list[Segment]

_JOINER = "\u200d"


def width_of(line: Line) -> int:
    return sum(cell_len(segment.text) for segment in line)


def continues_glyph(text: str, at: int) -> bool:
    """Whether the character at `at` is drawn as part of the one before it."""
    if not 0 < at < len(text) or text[at].isascii() or text[at - 1] == "\n":
        return False
    return text[at - 1] == _JOINER or cell_len(text[at]) == 0


def fitting(text: str, start: int, width: int) -> int:
    """Where the longest run of whole glyphs from `start` that fits `width` cells ends."""
    if text[start : start + width + 1].isascii():
        return min(start + width, len(text))
    end = start
    while end < len(text):
        after = end + 1
        while continues_glyph(text, after):
            after += 1
        width -= cell_len(text[end:after])
        if width < 0:
            break
        end = after
    return end


@lru_cache(maxsize=2048)
def row_spans(line: str, width: int) -> tuple[tuple[int, int], ...]:
    """Where each row of a wrapped line starts and ends. One closing space may overhang."""
    cuts = [0]
    while (end := fitting(line, cuts[-1], max(width, 2))) < len(line):
        space = line.rfind(" ", cuts[-1] + 1, end + 1)
        cuts.append(space + 1 if space >= 0 else max(end, cuts[-1] + 1))
    return tuple(pairwise([*cuts, len(line)]))


def wrap(text: str, width: int) -> Iterator[str]:
    for line in printable(text).expandtabs(4).split("\n"):
        yield from (line[start:end] for start, end in row_spans(line, width))


def hanging(mark: Segment, text: str, style: Style, width: int) -> list[Line]:
    """Wrapped text behind a mark, with its later rows indented to match."""
    indent = Segment(" " * cell_len(mark.text), style)
    rows = wrap(text, width - len(indent.text))
    return [[indent if number else mark, Segment(row, style)] for number, row in enumerate(rows)]


def flow(pieces: Iterable[Line], width: int) -> list[Line]:
    """The pieces side by side, going on to a new row where one would not fit."""
    rows: list[Line] = []
    for piece in pieces:
        if not rows or width_of(rows[-1]) + width_of(piece) > width:
            rows.append([])
        rows[-1] += piece
    return rows


def brief(text: str, width: int) -> str:
    """Foreign text on one row, ending in an ellipsis if it had to be cut."""
    line = " ".join(printable(text[: 400 + 4 * width]).split())
    if cell_len(line) <= width:
        return line
    return line[: fitting(line, 0, width - 1)] + "…" if width > 0 else ""


def spread(left: Line, right: Line, width: int, filler: Segment) -> Line:
    """One row with `right` at its far end, or without it where there is no room."""
    gap = width - width_of(left) - width_of(right)
    if gap < 0:
        right, gap = [], width - width_of(left)
    return [*left, Segment(filler.text * gap, filler.style), *right]


def window(selected: int, count: int, room: int) -> range:
    """The part of a list that fits `room` rows, with the selected item in view."""
    first = max(0, min(selected - room // 2, count - room))
    return range(first, min(first + room, count))
