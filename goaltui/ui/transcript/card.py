"""Lays out cards: a box for a goal's start or end, a line for a turn, else a bar on the left."""

from goaltui import cards
from goaltui.protocol import CardEvent
from goaltui.ui.drawing.raw_text import as_terminal_shows, as_typed
from goaltui.ui.transcript.diff import diff_parts, parse_diff
from goaltui.ui.transcript.entries import Entry
from goaltui.ui.transcript.parts import GAP, Part, Rule, beside, boxed, hanging, text_blocks

_COLOURS: dict[cards.Tone, str] = {
    "goal": "accent",
    "continuing": "accent",
    "verdict": "judge",
    "paused": "warning",
    "achieved": "good",
    "info": "border",
    "warning": "warning",
    "error": "bad",
}
_STYLES = {"plain": "", "heading": "bold", "diff": ""}  # others keep their name
_SIGNS: dict[cards.Tone, str] = {"warning": "! ", "error": "✗ "}  # so that colour is not needed
_BOXED = ("goal", "paused", "achieved")


class CardEntry(Entry):
    def __init__(self, source: cards.Card | CardEvent) -> None:
        self._source = source

    def guess_height(self) -> int:
        return 5

    def _build(self) -> list[Part]:
        source = self._source
        card = source if isinstance(source, cards.Card) else cards.card_for(source)
        colour = _COLOURS[card.tone]
        title = " ".join(as_typed(card.title).split())
        title_style = "bold" if card.tone == "info" else f"bold {colour}"
        body = _body(card)
        if card.tone == "continuing":
            return [Rule("border", title=title, title_style=colour), *body]
        if card.tone in _BOXED:
            top = Rule(colour, "╭", "╮", title, title_style)
            return [top, *boxed(body, colour), Rule(colour, "╰", "╯")]
        parts = text_blocks(title, title_style) + body if title else body
        if sign := _SIGNS.get(card.tone):
            parts = hanging(parts, ((sign, title_style),))
        return beside(parts, (("▎ ", colour),))


def _body(card: cards.Card) -> list[Part]:
    parts: list[Part] = []
    for row in card.rows:
        if row.look == "heading" and parts and parts[-1] is not GAP:
            parts.append(GAP)
        parts += _row(row)
    return parts + text_blocks(as_typed(card.hint), "dim") if card.hint else parts


def _row(row: cards.Row) -> list[Part]:
    if not (row.text or row.mark):
        return [GAP]
    style = _STYLES.get(row.look, row.look)
    if row.look == "diff":
        parts = diff_parts(list(parse_diff(row.text)))
    else:
        # Indented rows quote a command's output.
        text = as_terminal_shows(row.text) if row.indent else as_typed(row.text)
        parts = text_blocks(text.rstrip("\n"), "" if row.mark and style == "good" else style)
    lead = " " * row.indent + (f"{as_typed(row.mark)} " if row.mark else "")
    return hanging(parts, ((lead, style or "accent"),), copied=True) if lead else parts
