"""Splits a Markdown file into list items, and the headings and notes between them.

Nesting follows indentation alone. A CommonMark parser would misread lists as people type them: it
takes an indented list for code, and two spaces under "1." for a new top-level item.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec import Struct

from goaltui.util.text import printable

NESTING = 2  # columns by which an item must be indented to belong to the one above
LABEL_LEVEL = 7  # of a line such as "Backend:", which any real heading outranks
LABEL_WORDS = 4  # a longer line says more than a name does

_BULLET = r"[-*+–—](?:\s+|$|(?=\[))|[•◦▪‣●○·]\s*"
_NUMBER = r"\(?(?:\d{1,4}|[a-z]|[ivx]{2,4})[.)](?:\s+|$)"
_BOX = r"\[ ?(?P<tick>[-xX✓✔]?) ?\](?:\s+|$)"
_ITEM = re.compile(rf"(?:{_BULLET}|{_NUMBER}|(?=\[[ xX]\]\s))(?:{_BOX})?")
# A nested item that is a setting of its goal. It needs no bullet.
FIELD = re.compile(
    r"[*_]*(?P<name>checks?|after|depends on|tests may change|closes)[*_]*\s*[:：]"
    r"(?:[*_]+(?=[\s`]))?\s*(?P<value>.*)",
    re.IGNORECASE | re.DOTALL,
)
_BOX_SIGN = re.compile(r"^(?:[-*+] )?(?:☐|([☑☒]))\ufe0f?\s*")
# An item is also done if it is struck out, or if a status is set apart at its start or its end.
_STATUS = r"(?:[\[(] ?(?i:done|completed?) ?[])]|[✅✔]\ufe0f?)"
_DONE = re.compile(
    rf"^~~[^~]+~~\.?$|^\**(?:{_STATUS}|(?i:done):|DONE )|\s{_STATUS}[.*]*$"
    r"|\s[-–—]{1,3} (?:(?i:done|completed?)\.?$|DONE\b)"
)
_ITEM_WITH_NO_SPACE = re.compile(r"(?:-|\d{1,4}[.)])(?=[^\W\d])(?P<tick>(?!))?")
_FRONT_MATTER = re.compile(r"---[ \t]*\n\w[^\n:]*:.*?\n---[ \t]*\n", re.DOTALL)
_DIVIDER = re.compile(r"([-*_=])(?:\s*\1){2,}")
_HEADING = re.compile(r"(#{1,6})\s.*")
_LABEL = re.compile(r".*:\**|\*\*[^*]+\*\*")
_FENCE = re.compile(r"(`{3,}|~{3,})[^`]*")


@dataclass(slots=True)
class Item:
    line: int
    indent: int
    number: str  # as it was typed, if the list is numbered
    has_box: bool
    ticked: bool
    pieces: list[str]
    nested: list["Item"] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()


class Note(Struct):
    """A heading, or the first line of a paragraph, table or code block outside the lists."""

    line: int
    text: str
    level: int = 0  # of a heading


def read_outline(text: str, ends_item: re.Pattern[str]) -> list[Item | Note]:
    """Returns the top-level parts. A line that `ends_item` matches never continues an item."""
    parts: list[Item | Note] = []
    open_items: list[Item] = []  # the latest top-level item, and the nested items that lead on
    after_blank, after_code = True, False
    for number, indent, line, is_code in _lines(printable(text).replace("\xa0", " ")):
        inside = bool(open_items) and indent >= open_items[0].indent + NESTING
        last = parts[-1] if parts else None
        if not is_code:
            line = _BOX_SIGN.sub(lambda box: "- [x] " if box[1] else "- [ ] ", line)
            line = f"- {line}" if inside and FIELD.match(line) else line
        marker = _ITEM.match(line) or (None if inside else _ITEM_WITH_NO_SPACE.match(line))
        stands_alone = _HEADING.fullmatch(line) or _LABEL.fullmatch(line) or ends_item.match(line)
        if is_code and inside:
            margin = " " * (indent - open_items[0].indent - NESTING)
            open_items[-1].pieces.append(f"\n{margin}{line}")
        elif is_code:
            parts += [] if after_code else [Note(number, line)]
        elif _DIVIDER.fullmatch(line):
            open_items.clear()
            if isinstance(last, Note) and last.line == number - 1 and line[0] in "=-":
                last.level = 1 if line[0] == "=" else 2
        elif marker:
            _close_deeper(open_items, indent)
            rest, tick = line[marker.end() :], marker["tick"]
            ticked = bool(tick or _DONE.search(rest) or any(i.ticked for i in open_items))
            digits = re.sub(r"\D", "", marker[0])
            item = Item(number, indent, digits, tick is not None, ticked, [rest])
            (open_items[0].nested if open_items else parts).append(item)
            open_items.append(item)
        elif line:
            if after_blank or (stands_alone and not inside):
                _close_deeper(open_items, indent)
            if open_items:
                open_items[-1].pieces.append(f"\n\n{line}" if after_blank else f" {line}")
            elif after_blank or stands_alone or not isinstance(last, Note) or last.level:
                parts.append(Note(number, line, _level(line)))
        after_blank, after_code = is_code or not line, is_code
    return parts


def _level(line: str) -> int:
    if heading := _HEADING.fullmatch(line):
        return len(heading[1])
    is_name = len(line.split()) <= LABEL_WORDS and line[-1] not in ".!?|"
    return LABEL_LEVEL if is_name or _LABEL.fullmatch(line) else 0


def _close_deeper(open_items: list[Item], indent: int) -> None:
    while open_items and indent < open_items[-1].indent + NESTING:
        open_items.pop()


def _lines(text: str) -> Iterator[tuple[int, int, str, bool]]:
    """Yields each line's number, indentation and text, and whether it is fenced code.

    Front matter and HTML comments are left out.
    """
    skipped = front[0].count("\n") if (front := _FRONT_MATTER.match(text)) else 0
    fence, in_comment = "", False
    for number, raw in enumerate(text.split("\n")[skipped:], skipped + 1):
        line = raw.strip().strip("\ufeff\u200b")
        indent = len(raw[: len(raw) - len(raw.lstrip())].expandtabs(4))
        if fence:
            fence = "" if line.startswith(fence) and not line.strip(fence[0]) else fence
            yield number, indent, line, True
        elif in_comment or line.startswith("<!--"):
            in_comment = "-->" not in line
        elif opening := _FENCE.fullmatch(line):
            fence = opening[1]
            yield number, indent, line, True
        else:
            yield number, indent, line, False
