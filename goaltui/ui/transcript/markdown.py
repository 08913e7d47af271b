"""Lays out Markdown's blocks from markdown-it's tokens."""

import re
from collections.abc import Sequence

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode as Node
from msgspec import Struct

from goaltui.ui.drawing.rows import (
    NARROWEST,
    Row,
    Span,
    Spans,
    blank,
    cells,
    filled,
    indented,
    wrap,
)
from goaltui.ui.transcript.inline import DEEPEST, PARSER, inline_spans
from goaltui.ui.transcript.table import Table

_HEADINGS = {"h1": "bold underline accent", "h2": "bold accent"}
_QUOTE: Spans = (("▎ ", "border"),)
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def markdown_rows(source: str, context: str, continues: bool, width: int) -> list[Row]:
    """Lays out one chunk. `context` and `continues` join it to a fence or table around it."""
    tokens = PARSER.parse(context + source)
    if context and not _is_one_block(tokens[0], context):
        return markdown_rows(source, "", continues, width)
    if any(token.level >= DEEPEST - 2 for token in tokens):
        return wrap([(source.rstrip("\n"), "")], width)
    # The tree is built of blocks alone, because inline tokens can nest without limit.
    inlines = {id(token): token.children for token in tokens}
    for token in tokens:
        token.children = None
    layout = _Layout(context, continues, (context + source).split("\n"), inlines)
    return layout.blocks(Node(tokens).children, width)


class _Layout(Struct, frozen=True):
    context: str
    continues: bool
    lines: list[str]
    inlines: dict[int, list[Token] | None]

    def blocks(self, nodes: Sequence[Node], width: int, style: str = "") -> list[Row]:
        rows: list[Row] = []
        for node in nodes:
            if rows and (self._follows_blank(node) or node.type == "heading"):
                rows.append(Row())
            rows += self._block(node, width, style)
        return rows

    def _block(self, node: Node, width: int, style: str) -> list[Row]:
        match node.type:
            case "heading":
                return wrap(self._text(node, _HEADINGS.get(node.tag, "bold")), width)
            case "bullet_list" | "ordered_list":
                return self.blocks(node.children, width, style)
            case "list_item":
                # Numbers are shown as typed, so a list reads the same wherever it is cut.
                mark = ((f"{node.info}{node.markup} " if node.info else "• ", "dim"),)
                return self._nested(node, mark, blank(cells(mark)), width, style)
            case "blockquote":
                return self._nested(node, _QUOTE, _QUOTE, width, "italic")
            case "fence" | "code_block":
                return self._code(node, width)
            case "table":
                return self._table(node).rows(width)
            case "hr":
                return [Row((("─" * width, "border"),))]
            case _:
                return wrap(self._text(node, style), width)

    def _nested(self, node: Node, first: Spans, rest: Spans, width: int, style: str) -> list[Row]:
        room = width - cells(first)
        if room < NARROWEST:
            return wrap(first, width) + self.blocks(node.children, width, style)
        rows = self.blocks(node.children, room, style) or [Row()]
        return indented(rows, first, rest, copied=node.type == "list_item")

    def _code(self, node: Node, width: int) -> list[Row]:
        code, label = node.content.removesuffix("\n"), node.info.strip()
        spans: list[Span] = [(code, "")]
        if label:
            # Pygments is imported only once there is code to colour.
            from goaltui.ui.transcript.highlight import highlighted

            spans = highlighted(code, re.split(r"[\s,:{]", label)[0])
        rows = wrap(spans, width - 2, words=False)
        if label and not self._is_continued(node):
            rows = wrap([(label, "dim")], width - 2) + rows
        return filled(indented(rows, blank(1), blank(1)), width, "on_surface")

    def _table(self, node: Node) -> Table:
        header, *records = (record for section in node.children for record in section.children)
        return Table(
            [self._text(cell) for cell in header.children],
            [self._cells(record) for record in records],
            [str(cell.attrs.get("style", "")).partition(":")[2] for cell in header.children],
            hidden=self.context.count("\n") - 2 if self._is_continued(node) else None,
            continues=self.continues and node.next_sibling is None,
        )

    def _cells(self, record: Node) -> list[list[Span]]:
        """Returns a row's cells. Extra ones, which markdown-it drops, join the last column."""
        texts = [self._text(cell) for cell in record.children]
        line = self.lines[_first_line(record)].lstrip("> \t").rstrip().removeprefix("|")
        surplus = "|".join(_CELL_BORDER.split(line)[len(texts) :]).rstrip("| ")
        return [*texts[:-1], [*texts[-1], (f" |{surplus}", "")]] if surplus else texts

    def _text(self, node: Node, style: str = "") -> list[Span]:
        return inline_spans(self.inlines[id(node.children[0].token)], style)

    def _is_continued(self, node: Node) -> bool:
        return bool(self.context) and _first_line(node) == 0

    def _follows_blank(self, node: Node) -> bool:
        return not self.lines[_first_line(node) - 1].strip("> \t")


def _is_one_block(first: Token, context: str) -> bool:
    """Returns whether the context parses as one fence or table. If not, it would show twice."""
    end = first.map[1] if first.map else 0
    return first.type in ("fence", "table_open") and end >= context.count("\n")


def _first_line(node: Node) -> int:
    return node.map[0] if node.map else 0
