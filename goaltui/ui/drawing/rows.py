"""Wraps and indents styled text into rows."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from rich.cells import cell_len, split_graphemes

from goaltui.ui.drawing.glyphs import fitting_end

# Text and its style: words such as "bold accent on_surface", which `paint` turns into colours.
Span = tuple[str, str]
Spans = tuple[Span, ...]

NARROWEST = 6  # cells; decoration is left out if it would leave the text less room


class Row(NamedTuple):
    spans: Spans = ()
    margin: int = 0  # leading characters that are decoration, and so are not copied
    joiner: str = "\n"  # what came before this row in the unwrapped text
    edge: int = 0  # trailing characters that are decoration

    @property
    def text(self) -> str:
        return plain(self.spans)

    def copied(self, start: int = 0, end: int | None = None) -> str:
        text = self.text
        return text[: len(text) - self.edge][max(start, self.margin) : end]


def plain(spans: Iterable[Span]) -> str:
    return "".join([text for text, _ in spans])


def cells(spans: Iterable[Span]) -> int:
    return cell_len(plain(spans))


def cut(spans: Iterable[Span], start: int, end: int) -> Spans:
    """Returns the characters from `start` up to `end`."""
    kept = []
    for text, style in spans:
        if end <= 0:
            break
        if start < len(text):
            kept.append((text[max(start, 0) : end], style))
        start -= len(text)
        end -= len(text)
    return tuple(kept)


def restyled(spans: Iterable[Span], under: str = "", over: str = "") -> Spans:
    return tuple((text, f"{under} {style} {over}".strip()) for text, style in spans)


def marked(spans: Spans, start: int, end: int, style: str) -> Spans:
    """Adds `style` to the characters from `start` up to `end`."""
    inside = restyled(cut(spans, start, end), over=style)
    return cut(spans, 0, start) + inside + cut(spans, end, len(plain(spans)))


def fitted(spans: Spans, width: int) -> Spans:
    """Cuts or pads the spans to exactly `width` cells."""
    if cells(spans) > width:
        spans = cut(spans, 0, fitting_end(plain(spans), 0, max(width, 0)))
    return spans + blank(width - cells(spans))


def shortened(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    return text[: fitting_end(text, 0, width - 1)] + "…" if width > 1 else ""


def wrap(spans: Iterable[Span], width: int, *, words: bool = True, tab: int = 4) -> list[Row]:
    """Returns at least one row. Without `words`, rows break at any cell, as in a terminal."""
    rows = []
    for line in _lines(spans, tab):
        text, previous = plain(line), None
        for start, end in _breaks(text, width, words):
            joiner = "\n" if previous is None else text[previous:start]
            rows.append(Row(cut(line, start, end), joiner=joiner))
            previous = end
    return rows


def indented(rows: Iterable[Row], first: Spans, rest: Spans, *, copied: bool = False) -> list[Row]:
    """Puts a prefix before each row. With `copied`, a selection includes it, like a bullet."""
    result: list[Row] = []
    for row in rows:
        prefix = rest if result else first
        is_text = copied and row.joiner == "\n" and not row.margin
        margin = row.margin + (0 if is_text else len(plain(prefix)))
        result.append(Row(prefix + row.spans, margin, row.joiner, row.edge))
    return result


def filled(rows: Iterable[Row], width: int, style: str = "", right: Spans = ()) -> list[Row]:
    """Pads rows to `width` on the background `style`, and ends each with `right`."""
    result = []
    for row in rows:
        tail = ((" " * (width - cells(row.spans + right)), ""), *right)
        spans = restyled(row.spans + tail, under=style)
        result.append(Row(spans, row.margin, row.joiner, row.edge + len(plain(tail))))
    return result


def blank(width: int) -> Spans:
    return ((" " * width, ""),)


def _lines(spans: Iterable[Span], tab: int) -> Iterator[list[Span]]:
    line: list[Span] = []
    for text, style in spans:
        for piece in re.split(r"([\n\t])", text) if "\n" in text or "\t" in text else (text,):
            if piece == "\n":
                yield line
                line = []
            elif piece == "\t":
                line.append((" " * (tab - cells(line) % tab), style))
            elif piece:
                line.append((piece, style))
    yield line


def _breaks(text: str, width: int, words: bool) -> Iterator[tuple[int, int]]:
    """Yields where each row starts and ends. A wide or combined character is never split."""
    offsets: Sequence[int] = range(len(text) + 1)
    columns = offsets
    if not text.isascii():
        graphemes, _ = split_graphemes(text)
        offsets = [0, *(end for _, end, _ in graphemes)]
        columns = [0, *accumulate(size for _, _, size in graphemes)]
    start = 0
    while True:
        first = bisect_right(offsets, start) - 1
        last = max(bisect_right(columns, columns[first] + width) - 1, first + 1)
        if last >= len(offsets) - 1:
            yield start, len(text)
            return
        end = following = offsets[last]
        if words and (space := text.rfind(" ", start, end + 1)) > start:
            word = text[space + 1 : space + 2 + width].partition(" ")[0]
            # A word that is too long for any row begins on this one.
            if text[start:space].strip() and (space == end or cell_len(word) <= width):
                end, following = space, space + 1
        yield start, end
        start = following
