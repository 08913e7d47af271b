"""Styles Markdown's inline text. Markup that could also be code is shown as typed."""

from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

from goaltui.ui.drawing.rows import Span, plain, restyled
from goaltui.util.text import printable

DEEPEST = 40  # markdown-it drops whatever is nested deeper

_EMPHASIS = {"em": "italic", "strong": "bold", "s": "strike"}
_WORTH_ESCAPING = "*_`|#[]<>~"  # before anything else, a backslash is part of a path or a pattern


class _Parser(MarkdownIt):
    """Leaves addresses as typed, because decoding one could produce control characters."""

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


PARSER = (
    _Parser("commonmark", {"html": False, "maxNesting": DEEPEST})
    .enable(["table", "strikethrough"])
    .disable(["reference", "entity", "text_join"])
)


def inline_spans(tokens: Sequence[Token] | None, style: str = "") -> list[Span]:
    spans: list[Span] = []
    opened: list[tuple[Token, int, str]] = []  # each with where it began and the style outside it
    for token in tokens or ():
        if token.nesting > 0:
            opened.append((token, len(spans), style))
            if token.type == "link_open":
                style = f"{style} accent underline"
        elif token.nesting < 0:
            opening, start, style = opened.pop()
            if opening.type == "link_open":
                spans += _address(opening, "href", plain(spans[start:]))
            else:
                spans[start:] = _emphasised(
                    opening, spans[start:], plain(spans[:start][-1:]), style
                )
        elif token.type == "image":
            spans += [(f"[image: {token.content}]", style), *_address(token, "src", "")]
        elif token.type == "code_inline":
            spans.append((token.content, f"{style} code"))
        elif token.type in ("softbreak", "hardbreak"):
            spans.append(("\n", style))
        elif token.type == "text_special" and token.content not in _WORTH_ESCAPING:
            spans.append((token.markup, style))
        elif token.content:
            spans.append((token.content, style))
    return spans


def _address(link: Token, attribute: str, label: str) -> list[Span]:
    """Returns the address to show after a link, unless its label already is the address."""
    address = str(link.attrs[attribute])
    words = [] if address in (label, f"mailto:{label}") else [address]
    words += [f'"{link.attrs["title"]}"'] if "title" in link.attrs else []
    # Entities in an address are decoded whatever the parser's rules.
    return [(printable(f" ({' '.join(words)})"), "dim")] if words else []


def _emphasised(opening: Token, inside: list[Span], before: str, style: str) -> list[Span]:
    last, text = before[-1:], plain(inside)
    is_code = (
        (last.isascii() and last.isalnum())  # 2*3*4
        or last in ("/", ".")  # src/*.py and lib/*.py
        or (opening.tag == "em" and text.startswith((".", "/")))  # *.py,*.js
        or (opening.markup == "__" and " " not in text)  # __init__
    )
    if is_code:
        return [(opening.markup, style), *inside, (opening.markup, style)]
    return list(restyled(inside, over=_EMPHASIS[opening.tag]))
