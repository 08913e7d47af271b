"""Draws one row of an editor, with its paste labels and its cursor."""

from itertools import pairwise

from goaltui.ui.drawing.glyphs import glyph_end
from goaltui.ui.drawing.rows import Spans
from goaltui.ui.input_box.editor import Editor


def editor_row(editor: Editor, start: int, end: int, *, cursor: bool, style: str = "") -> Spans:
    text, labels = editor.text, editor.paste_labels()
    cuts = {start, end, *(edge for label in labels for edge in label)}
    if cursor:
        cuts |= {editor.cursor, glyph_end(text, editor.cursor)}
    spans = []
    for left, right in pairwise(sorted(cut for cut in cuts if start <= cut <= end)):
        base = "bold accent" if any(first <= left < last for first, last in labels) else style
        reverse = " reverse" if cursor and left == editor.cursor else ""
        spans.append((text[left:right].replace("\t", " "), base + reverse))
    return (*spans, (" ", "reverse")) if cursor and editor.cursor == end else tuple(spans)
