"""Measures text in glyphs, so that neither the cursor nor a cut ever splits one."""

from functools import lru_cache
from itertools import pairwise

from rich.cells import cell_len

_JOINER = "\u200d"


def continues_glyph(text: str, at: int) -> bool:
    """Returns whether the character at `at` is drawn as part of the one before it."""
    if not 0 < at < len(text) or text[at].isascii() or text[at - 1] == "\n":
        return False
    return text[at - 1] == _JOINER or cell_len(text[at]) == 0


def glyph_end(text: str, start: int) -> int:
    end = start + 1
    while continues_glyph(text, end):
        end += 1
    return end


def fitting_end(text: str, start: int, width: int) -> int:
    """Returns the end of the most whole glyphs from `start` that fit in `width` cells."""
    if text[start : start + width + 1].isascii():
        return min(start + width, len(text))
    end = start
    while end < len(text) and (width := width - cell_len(text[end : glyph_end(text, end)])) >= 0:
        end = glyph_end(text, end)
    return end


@lru_cache(maxsize=2048)
def row_ranges(line: str, width: int) -> tuple[tuple[int, int], ...]:
    """Returns where each row of a wrapped line starts and ends. A last space may not fit."""
    cuts = [0]
    while (end := fitting_end(line, cuts[-1], max(width, 2))) < len(line):
        space = line.rfind(" ", cuts[-1] + 1, end + 1)
        cuts.append(space + 1 if space >= 0 else max(end, cuts[-1] + 1))
    return tuple(pairwise([*cuts, len(line)]))
