"""Writes a card as Markdown, for a pull request or a CI summary. Its text stays text."""

import re

from goaltui.cards.rows import Card, Row
from goaltui.util.text import printable

# Also what a forge would turn into a mention, a reference to an issue or a link.
_SPECIAL = re.compile(r"([\\`*_\[\]<>|~&!$])")
_REFERENCE = re.compile(r"([@#]|\bGH-|:(?=//)|\bwww(?=\.))(?=\S)")
_NO_WIDTH = "&#8203;"


def as_markdown(card: Card) -> str:
    lines = [f"### {_escaped(card.title)}", ""] if card.title else []
    for row in card.rows:
        if row.look == "heading":
            lines += ["", f"**{_escaped(row.text)}**", ""]
        elif row.look == "diff" or row.indent or "\n" in row.text:
            lines += _fenced(row)
        else:
            lines.append(f"- {_escaped(f'{row.mark} {row.text}')}")
    return "\n".join(lines).strip() + "\n"


def _escaped(text: str) -> str:
    plain = _SPECIAL.sub(r"\\\1", " ".join(printable(text).split()))
    return _REFERENCE.sub(rf"\1{_NO_WIDTH}", plain)


def _fenced(row: Row) -> list[str]:
    text = printable(f"{row.mark} {row.text}" if row.mark else row.text).rstrip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    language = "diff" if row.look == "diff" else "text"
    return [f"  {line}" for line in (fence + language, *text.split("\n"), fence)]
