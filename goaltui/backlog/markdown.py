"""Reads goals from a Markdown list.

Nesting follows indentation alone. A CommonMark parser would misread lists as people type them: it
takes an indented list for code, and two spaces under "1." for a new top-level item.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from goaltui.util.errors import UserError
from goaltui.util.text import one_line, printable

NESTING = 2  # columns by which an item must be indented to belong to the one above

_BOX = r"\[ ?(?P<tick>[xX✓✔]?) ?\](?:\s+|$)"
_ITEM = re.compile(
    rf"(?:[-*+–—](?:\s+|$|(?=\[))|[•◦▪‣●○·]\s*|\d{{1,4}}[.)](?:\s+|$)|(?=\[[ xX]\]\s))(?:{_BOX})?"
)
_ITEM_WITH_NO_SPACE = re.compile(r"(?:-|\d{1,4}[.)])(?=[^\W\d])(?P<tick>)")
_FRONT_MATTER = re.compile(r"---[ \t]*\n\w[^\n]*:.*?\n---[ \t]*\n", re.DOTALL)
_DIVIDER = re.compile(r"([-*_=])(?:\s*\1){2,}")
_HEADING = re.compile(r"#{1,6}\s.*|.*:\**")
_FENCE = re.compile(r"(`{3,}|~{3,})[^`]*")
_CHECK = re.compile(r"check\s*:\s*(`+)(.+)\1", re.IGNORECASE)
_AFTER = re.compile(r"after\s*:\s*(.+)", re.IGNORECASE)
_NUMBERS = re.compile(r"(?:#?[0-9]{1,9}\b(?:[\s,.]|and)*)+")


@dataclass(frozen=True, slots=True)
class ListedGoal:
    line: int
    text: str
    subgoals: tuple[str, ...]
    checks: tuple[str, ...]
    after: tuple[int, ...]  # the lines of the goals that it depends on


@dataclass(slots=True)
class _Item:
    line: int
    indent: int
    ticked: bool
    pieces: list[str]
    nested: list["_Item"] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()


def read_goals(text: str) -> list[ListedGoal]:
    """Returns the goals that are not ticked, in the order of the list."""
    items = [item for item in _top_level_items(printable(text).replace("\xa0", " ")) if item.text]
    goals = [_goal(item, items) for item in items if not item.ticked]
    if not goals:
        found = "Every item is ticked." if items else "Write one goal a line, each after “- ”."
        raise UserError(f"The list is empty, so there are no goals to add. {found}")
    try:
        TopologicalSorter({goal.line: goal.after for goal in goals}).prepare()
    except CycleError as error:
        lines = " → ".join(map(str, error.args[1]))
        raise UserError(f"The goals depend on each other in a circle: lines {lines}.") from None
    return goals


def _goal(item: _Item, items: list[_Item]) -> ListedGoal:
    subgoals: list[str] = []
    checks: list[str] = []
    after: list[_Item] = []
    for nested in item.nested:
        if nested.ticked or not nested.text:
            continue
        if check := _CHECK.fullmatch(nested.text):
            checks.append(check[2].strip())
        elif wanted := _AFTER.fullmatch(nested.text):
            after += _named(wanted[1], nested.line, items)
        else:
            subgoals.append(nested.text)
    lines = tuple(other.line for other in after if not other.ticked)
    return ListedGoal(item.line, item.text, tuple(subgoals), tuple(checks), lines)


def _named(name: str, line: int, items: list[_Item]) -> list[_Item]:
    """Finds items by their places in the list, or one item by the start of its text."""
    if _NUMBERS.fullmatch(name):
        places = [int(number) for number in re.findall("[0-9]+", name)]
        if all(1 <= place <= len(items) for place in places):
            return [items[place - 1] for place in places]
    else:
        start = name.strip("\"'“”`").casefold()
        found = [item for item in items if item.text.casefold().startswith(start)]
        if len(found := [item for item in found if item.text.casefold() == start] or found) == 1:
            return found
    raise UserError(
        f"Line {line}: “after: {one_line(name, 60)}” names no single goal of this list. "
        f"Give the goal's place in the list, from 1 to {len(items)}, or its first words."
    )


def _top_level_items(text: str) -> list[_Item]:
    items: list[_Item] = []
    open_items: list[_Item] = []  # the latest top-level item, and the nested items that lead on
    after_blank = False
    for number, indent, line, is_code in _lines(text):
        inside = bool(open_items) and indent >= open_items[0].indent + NESTING
        marker = _ITEM.match(line) or (None if inside else _ITEM_WITH_NO_SPACE.match(line))
        if is_code:
            if inside:
                margin = " " * (indent - open_items[0].indent - NESTING)
                open_items[-1].pieces.append(f"\n{margin}{line}")
        elif _DIVIDER.fullmatch(line):
            open_items.clear()
        elif marker:
            _close_deeper(open_items, indent)
            ticked = bool(marker["tick"]) or any(item.ticked for item in open_items)
            item = _Item(number, indent, ticked, [line[marker.end() :]])
            (open_items[0].nested if open_items else items).append(item)
            open_items.append(item)
        elif line and after_blank:
            _close_deeper(open_items, indent)
            if open_items:
                open_items[-1].pieces.append(f"\n\n{line}")
        elif line and open_items and (inside or not _HEADING.fullmatch(line)):
            open_items[-1].pieces.append(f" {line}")
        elif line:
            open_items.clear()
        after_blank = is_code or not line
    return items


def _close_deeper(open_items: list[_Item], indent: int) -> None:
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
