"""Reads and writes a backlog file: a Markdown list of goals."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from textwrap import dedent, indent

from msgspec import Struct

from goaltui.backlog.outline import FIELD, Item
from goaltui.backlog.sections import USE_PLAN, sort_items, speaks_of_all, words
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.util.text import one_line

_COMMAND = re.compile(
    r"(?:```++\w*\n(?P<block>.+)\n[ \t]*```+|(`{1,9}+)(?P<line>(?:(?!\2).)+)\2\.?)", re.DOTALL
)
_PROSE = re.compile(r"(that|whether|if|the|it|its|an?|all|each|every|no|for)\s", re.IGNORECASE)
_GLOBS = re.compile(r"(?:`[^`\n]+`(?:[\s,.]|and)*+)+")
_ISSUE = re.compile(r"#[0-9]+|https?://[\w.:-]+(/[\w.-]+){2}/issues/[0-9]+")
_NUMBERS = re.compile(r"(?:#?[0-9]{1,9}\b(?:[\s,.]|and)*+)+")
_LABELS = re.compile(r"(?:[A-Z]{1,4}-?[0-9]{1,9}\b(?:[\s,]|and)*+)+")  # such as T012, T013
# At the end of a goal: "(needs 3 first)" or "(depends on T012)", but not "(needs a design)".
_ORDER = re.compile(
    r"\((?:(?:depends on|blocked by):? (?P<sure>[^()]+?)"
    r"|(?:needs|requires|after):? (?P<maybe>[^()]+?))(?P<first> (?:done )?first)?\)\.?$",
    re.IGNORECASE,
)


class ListedGoal(Struct, frozen=True):
    text: str
    subgoals: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    after: tuple[int, ...] = ()  # the indexes of the goals that it depends on
    tests_may_change: tuple[str, ...] = ()
    issue: str = ""  # the one that its pull request closes
    line: int = 0  # in the file, if it comes from one


class GoalList(Struct, frozen=True):
    goals: tuple[ListedGoal, ...]
    skipped: tuple[str, ...] = ()  # each completes "Skipped ..."


def read_list(text: str) -> GoalList:
    """Returns the goals that are still to do, in the order of the list."""
    found = sort_items(text)
    wanted = [item for item in found.items if not item.ticked and item.line not in found.put_off]
    if not wanted:
        skipped = "".join(f" Skipped {each.rstrip('.')}." for each in found.skipped)
        advice = "" if found.items else f" Write one goal a line, each after “- ”. {USE_PLAN}"
        raise UserError(f"The list is empty, so there are no goals to add.{skipped}{advice}")
    names, indexes = _Names(found.items), {item.line: n for n, item in enumerate(wanted)}
    goals = []
    for item in wanted:
        goal, needed = _goal(item, names)
        if late := found.put_off.intersection(other.line for other in needed):
            raise UserError(f"Line {item.line} depends on line {min(late)}, which is put off.")
        after = dict.fromkeys(indexes[other.line] for other in needed if not other.ticked)
        goals.append(replace(goal, after=tuple(after)))
    try:
        TopologicalSorter({n: goal.after for n, goal in enumerate(goals)}).prepare()
    except CycleError as error:
        lines = one_line(" → ".join(str(goals[n].line) for n in error.args[1]), 200)
        raise UserError(f"The goals depend on each other in a circle: lines {lines}.") from None
    return GoalList(tuple(goals), tuple(found.skipped))


def write_list(goals: Sequence[ListedGoal]) -> str:
    """Returns a backlog file, in which no goal's or subgoal's text can be read as a setting."""
    numbered = enumerate(goals, 1)
    return "\n".join(write_goal(g, str(n), [str(i + 1) for i in g.after]) for n, g in numbered)


def write_goal(goal: ListedGoal, number: str, after: Sequence[str]) -> str:
    nested = [*map(_as_text, goal.subgoals), *(f"check:{_as_code(c)}" for c in goal.checks)]
    nested += [f"tests may change: `{glob}`" for glob in goal.tests_may_change]
    nested += [f"after: {', '.join(after)}"] if after else []
    nested += [f"closes: {goal.issue}"] if goal.issue else []
    lines = (indent(f"- {each}", "   ") for each in nested)
    return "\n".join([f"{number}. {_as_text(goal.text)}", *lines])


def _as_text(text: str) -> str:
    text = " ".join(text.split())
    is_special = text.startswith(("[", "~~")) or FIELD.match(text) or _ORDER.search(text)
    return f"“{text}”" if is_special or speaks_of_all(text) else text


def _as_code(command: str) -> str:
    if "\n" in command:
        return indent(f"\n```\n{command}\n```", "  ")
    ticks = "`" * (max(map(len, re.findall("`+", command)), default=0) + 1)
    return f" `{command}`" if ticks == "`" else f" {ticks} {command} {ticks}"


def _goal(item: Item, names: "_Names") -> tuple[ListedGoal, list[Item]]:
    """Returns the goal, and the items that it depends on."""
    text, needed = _without_order(item, names)
    subgoals, checks, globs, issue = [], [], [], ""
    for nested in item.nested:
        if nested.ticked or not nested.text:
            continue
        field = FIELD.fullmatch(nested.text)
        name, value = (field["name"].lower(), field["value"]) if field else ("", "")
        if name.startswith("check") and not _PROSE.match(value):
            checks.append(_command(value, nested.line))
        elif name in ("after", "depends on"):
            needed += names.require(value, nested.line)
        elif name == "tests may change":
            if not _GLOBS.fullmatch(value):
                raise UserError(
                    f"Line {nested.line}: write the files in backticks, "
                    "such as tests may change: `tests/test_import*.py`."
                )
            globs += re.findall("`([^`]+)`", value)
        elif name == "closes" and _ISSUE.fullmatch(value):
            issue = value
        else:
            subgoals.append(nested.text)
    goal = ListedGoal(text, tuple(subgoals), tuple(checks), (), tuple(globs), issue, item.line)
    return goal, needed


def _without_order(item: Item, names: "_Names") -> tuple[str, list[Item]]:
    text = item.text
    if not (order := _ORDER.search(text)) or not order.start():
        return text, []
    name = order["sure"] or order["maybe"]
    if order["sure"] or order["first"] or _NUMBERS.fullmatch(name):
        needed = names.require(name, item.line)
    else:
        needed = [other for other in names.find(name) if other is not item]
    return (text[: order.start()].rstrip(), needed) if needed else (text, [])


def _command(text: str, line: int) -> str:
    """Refuses what may be prose, because a check that is taken for a subgoal would never run."""
    if command := _COMMAND.fullmatch(text):
        return dedent(command["block"] or command["line"]).strip()
    raise UserError(
        f"Line {line}: write a check as one command in backticks, such as check: `pytest -q`. "
        "If this is a subgoal, leave out “check:”."
    )


class _Names:
    """Finds items by their places in the list, or by the start of their text."""

    def __init__(self, items: list[Item]) -> None:
        self._items = items
        self._by_words = sorted((words(item.text), n) for n, item in enumerate(items))
        # A list may count from 3, or again under each heading. A repeated "1." is no count.
        counts = len({item.number for item in items}) > 1
        numbered = enumerate(items if counts else (), 1)
        self._misplaced = {item.number for n, item in numbered if item.number != str(n)}

    def require(self, name: str, line: int) -> list[Item]:
        start = f"Line {line}: the dependency “{one_line(name, 60)}”"
        if _NUMBERS.fullmatch(name) and not re.search(r"\d\.\d", name):
            places = [int(number) for number in re.findall("[0-9]+", name)]
            if self._misplaced.intersection(map(str, places)):
                raise UserError(
                    f"{start} is ambiguous, because the list is not numbered 1, 2, 3 and so on. "
                    "Give the goal's first words instead."
                )
            if all(1 <= place <= len(self._items) for place in places):
                return [self._items[place - 1] for place in places]
        elif found := self.find(name):
            return found
        raise UserError(
            f"{start} names no single goal of this list. Give the goal's place in the list, "
            f"from 1 to {len(self._items)}, or its first words. {USE_PLAN}"
        )

    def find(self, name: str) -> list[Item]:
        """Returns the item that starts with these words, or one for each label such as T012."""
        is_labels = _LABELS.fullmatch(name) or _NUMBERS.fullmatch(name)
        starts = [words(each) for each in re.split(",|and", name)] if is_labels else [words(name)]
        found = [self._starting(f"{each} " if is_labels else each) for each in starts if each]
        return [item for item in found if item] if all(found) else []

    def _starting(self, start: str) -> Item | None:
        first = bisect_left(self._by_words, (start,))
        near = [each for each in self._by_words[first : first + 2] if each[0].startswith(start)]
        near = [each for each in near if each[0] == start] or near
        return self._items[near[0][1]] if len(near) == 1 else None
