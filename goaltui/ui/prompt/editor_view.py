"""Draws a row of an editor, with its chips and its cursor."""

from itertools import pairwise

from rich.segment import Segment
from rich.style import Style

from goaltui.ui.lines import Line, continues_glyph
from goaltui.ui.prompt.editor import Editor
from goaltui.ui.theme import BOLD, REVERSE, Ink


def editor_row(editor: Editor, row: tuple[int, int], ink: Ink, style: Style, cursor: bool) -> Line:
    """`cursor` says whether this row shows the cursor."""
    start, end = row
    text, chips = editor.text, editor.chips()
    cuts = {start, end, *(edge for chip in chips for edge in chip)}
    if cursor:
        after = editor.cursor + 1
        while continues_glyph(text, after):
            after += 1
        cuts |= {editor.cursor, after}
    line = []
    for left, right in pairwise(sorted(cut for cut in cuts if start <= cut <= end)):
        look = ink.accent + BOLD if any(first <= left < last for first, last in chips) else style
        if cursor and left == editor.cursor:
            look += REVERSE
        line.append(Segment(text[left:right].replace("\t", " "), look))
    if cursor and editor.cursor == end:
        line.append(Segment(" ", ink.text + REVERSE))
    return line
