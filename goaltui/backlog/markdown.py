"""Reads goals from a Markdown list.

Nesting follows indentation alone. A CommonMark parser would misread lists as people type them: it
takes an indented list for code, and two spaces under "1." for a new top-level item.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from textwrap import dedent

from goaltui.util.errors import UserError
from goaltui.util.text import one_line, printable

NESTING = 2  # columns by which an item must be indented to belong to the one above

_BULLET = r"[-*+–—](?:\s+|$|(?=\[))|[•◦▪‣●○·]\s*"
_NUMBER = r"\(?(?:\d{1,4}|[a-z]|[ivx]{2,4})[.)](?:\s+|$)"
_BOX = r"\[ ?(?P<tick>[-xX✓✔]?) ?\](?:\s+|$)"
_ITEM = re.compile(rf"(?:{_BULLET}|{_NUMBER}|(?=\[[ xX]\]\s))(?:{_BOX})?")
_BOX_SIGN = re.compile(r"^(?:[-*+] )?(?:☐|([☑☒✅]))\ufe0f?\s*")
_STRUCK_OUT = re.compile(r"~~[^~]+~~\.?")
_ITEM_WITH_NO_SPACE = re.compile(r"(?:-|\d{1,4}[.)])(?=[^\W\d])(?P<tick>)")
_FRONT_MATTER = re.compile(r"---[ \t]*\n\w[^\n]*:.*?\n---[ \t]*\n", re.DOTALL)
_DIVIDER = re.compile(r"([-*_=])(?:\s*\1){2,}")
_HEADING = re.compile(r"#{1,6}\s.*|.*:\**")
_FENCE = re.compile(r"(`{3,}|~{3,})[^`]*")
_LABEL = r"[*_]*(?:{})[*_]*\s*[:：](?:[*_]+(?=[\s`]))?\s*(.*)"
_CHECK = re.compile(_LABEL.format("checks?"), re.IGNORECASE | re.DOTALL)
_AFTER = re.compile(_LABEL.format("after|depends on"), re.IGNORECASE)
_COMMAND = re.compile(
    r"(?:```+\w*\n(?P<block>.+)\n\s*```+|(`+)(?P<line>(?:(?!\2).)+)\2\.?)", re.DOTALL
)
_PROSE = re.compile(r"(that|whether|if|the|it|its|an?|all|each|every|no|for)\s", re.IGNORECASE)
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
    number: str  # as it was typed, if the list is numbered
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
        if (check := _CHECK.fullmatch(nested.text)) and not _PROSE.match(check[1]):
            checks.append(_command(check[1], nested.line))
        elif wanted := _AFTER.fullmatch(nested.text):
            after += _named(wanted[1], nested.line, items)
        else:
            subgoals.append(nested.text)
    lines = tuple(other.line for other in after if not other.ticked)
    return ListedGoal(item.line, item.text, tuple(subgoals), tuple(checks), lines)


def _command(text: str, line: int) -> str:
    """Refuses what may be prose, because a check that is taken for a subgoal would never run."""
    if command := _COMMAND.fullmatch(text):
        return dedent(command["block"] or command["line"]).strip()
    raise UserError(
        f"Line {line}: write a check as one command in backticks, such as check: `pytest -q`. "
        "If this is a subgoal, leave out “check:”."
    )


def _named(name: str, line: int, items: list[_Item]) -> list[_Item]:
    """Finds items by their places in the list, or one item by the start of its text."""
    if _NUMBERS.fullmatch(name):
        places = [int(number) for number in re.findall("[0-9]+", name)]
        # A list may count from 3, or again under each heading. A repeated "1." is no count.
        counts = len({item.number for item in items}) > 1
        misplaced = {item.number for n, item in enumerate(items, 1) if item.number != str(n)}
        if counts and misplaced.intersection(map(str, places)):
            raise UserError(
                f"Line {line}: “after: {one_line(name, 60)}” is ambiguous, because the list is not "
                "numbered 1, 2, 3 and so on. Give the goal's first words instead."
            )
        if all(1 <= place <= len(items) for place in places):
            return [items[place - 1] for place in places]
    else:
        start = _words(name)
        found = [item for item in items if start and _words(item.text).startswith(start)]
        if len(found := [item for item in found if _words(item.text) == start] or found) == 1:
            return found
    raise UserError(
        f"Line {line}: “after: {one_line(name, 60)}” names no single goal of this list. "
        f"Give the goal's place in the list, from 1 to {len(items)}, or its first words."
    )


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text)).casefold()


def _top_level_items(text: str) -> list[_Item]:
    items: list[_Item] = []
    open_items: list[_Item] = []  # the latest top-level item, and the nested items that lead on
    after_blank = False
    for number, indent, line, is_code in _lines(text):
        inside = bool(open_items) and indent >= open_items[0].indent + NESTING
        if not is_code:
            line = _BOX_SIGN.sub(lambda box: "- [x] " if box[1] else "- ", line)
            if inside and (_CHECK.match(line) or _AFTER.match(line)):
                line = f"- {line}"
        marker = _ITEM.match(line) or (None if inside else _ITEM_WITH_NO_SPACE.match(line))
        if is_code:
            if inside:
                margin = " " * (indent - open_items[0].indent - NESTING)
                open_items[-1].pieces.append(f"\n{margin}{line}")
        elif _DIVIDER.fullmatch(line):
            open_items.clear()
        elif marker:
            _close_deeper(open_items, indent)
            rest = line[marker.end() :]
            is_done = marker["tick"] or _STRUCK_OUT.fullmatch(rest)
            ticked = bool(is_done) or any(item.ticked for item in open_items)
            item = _Item(number, indent, re.sub(r"\D", "", marker[0]), ticked, [rest])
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
