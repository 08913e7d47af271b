"""Markdown's blocks, laid out from markdown-it's tokens."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode as Node

from goaltui.ui.transcript.chunks import Chunk
from goaltui.ui.transcript.inline import DEEPEST, PARSER, inline_spans
from goaltui.ui.transcript.rows import (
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
from goaltui.ui.transcript.table import Table

_HEADINGS = {"h1": "bold underline accent", "h2": "bold accent"}
_QUOTE: Spans = (("▎ ", "border"),)
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def chunk_rows(chunk: Chunk, width: int) -> list[Row]:
    source = chunk.context + chunk.source
    tokens = PARSER.parse(source)
    if chunk.context and not _goes_on(tokens[0], chunk.context):
        return chunk_rows(replace(chunk, context=""), width)
    indent = chunk.indent if width - chunk.indent >= NARROWEST else 0
    if any(token.level >= DEEPEST - 2 for token in tokens):
        rows = wrap([(chunk.source.rstrip("\n"), "")], width - indent)
    else:
        # The tree is built of blocks alone: inline tokens can nest without limit.
        inlines = {id(token): token.children for token in tokens}
        for token in tokens:
            token.children = None
        layout = _Layout(chunk, source.split("\n"), inlines)
        rows = layout.blocks(Node(tokens).children, width - indent)
    if indent:
        rows = indented(rows, blank(indent), blank(indent))
    if rows and not chunk.glue:
        rows[0] = rows[0]._replace(glue="")
    return [Row(), *rows] if chunk.gap else rows


@dataclass(frozen=True, slots=True)
class _Layout:
    chunk: Chunk
    lines: list[str]
    inlines: dict[int, list[Token] | None]

    def blocks(self, nodes: Sequence[Node], width: int, look: str = "") -> list[Row]:
        rows: list[Row] = []
        for node in nodes:
            if rows and (self._follows_blank(node) or node.type == "heading"):
                rows.append(Row())
            rows += self._block(node, width, look)
        return rows

    def _block(self, node: Node, width: int, look: str) -> list[Row]:
        match node.type:
            case "heading":
                return wrap(self._text(node, _HEADINGS.get(node.tag, "bold")), width)
            case "bullet_list" | "ordered_list":
                return self.blocks(node.children, width, look)
            case "list_item":
                # Numbers are shown as typed, so a list reads the same wherever it is cut.
                mark = ((f"{node.info}{node.markup} " if node.info else "• ", "dim"),)
                return self._nested(node, mark, blank(cells(mark)), width, look)
            case "blockquote":
                return self._nested(node, _QUOTE, _QUOTE, width, "italic")
            case "fence" | "code_block":
                return self._code(node, width)
            case "table":
                return self._table(node).rows(width)
            case "hr":
                return [Row((("─" * width, "border"),))]
            case _:
                return wrap(self._text(node, look), width)

    def _nested(self, node: Node, first: Spans, rest: Spans, width: int, look: str) -> list[Row]:
        room = width - cells(first)
        if room < NARROWEST:
            return wrap(first, width) + self.blocks(node.children, width, look)
        rows = self.blocks(node.children, room, look) or [Row()]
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
            hidden=self.chunk.context.count("\n") - 2 if self._is_continued(node) else None,
            continues=self.chunk.continues and node.next_sibling is None,
        )

    def _cells(self, record: Node) -> list[list[Span]]:
        """markdown-it drops the cells that have no column; here the last column takes them."""
        texts = [self._text(cell) for cell in record.children]
        line = self.lines[_first_line(record)].lstrip("> \t").rstrip().removeprefix("|")
        surplus = "|".join(_CELL_BORDER.split(line)[len(texts) :]).rstrip("| ")
        return [*texts[:-1], [*texts[-1], (f" |{surplus}", "")]] if surplus else texts

    def _text(self, node: Node, look: str = "") -> list[Span]:
        return inline_spans(self.inlines[id(node.children[0].token)], look)

    def _is_continued(self, node: Node) -> bool:
        return bool(self.chunk.context) and _first_line(node) == 0

    def _follows_blank(self, node: Node) -> bool:
        return not self.lines[_first_line(node) - 1].strip("> \t")


def _goes_on(first: Token, context: str) -> bool:
    """Whether the context is the one block that it was taken for. If not, it would show twice."""
    end = first.map[1] if first.map else 0
    return first.type in ("fence", "table_open") and end >= context.count("\n")


def _first_line(node: Node) -> int:
    return node.map[0] if node.map else 0
