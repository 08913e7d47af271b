"""Decides which items of a file are work to do, and refuses a file that is more than a list."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from goaltui.backlog.outline import LABEL_LEVEL, LABEL_WORDS, Item, Note, read_outline
from goaltui.util.errors import UserError
from goaltui.util.text import count, one_line

NOTES = 3  # paragraphs; with more it is a document, whose order and context its goals would lose
USE_PLAN = "To have a model turn the file into goals: goaltui queue plan FILE, or /plan in the app."

# These two are matched against a heading's words, in lower case and with no numbering.
_NOT_WORK = re.compile(
    r".*\b(non ?goals?|out of scope|not (in scope|for now|now|tonight|today|yet|planned|doing)"
    r"|for later|some ?day)\b.*"
    r"|(later|maybe|future|deferred|postponed|icebox|long term)\b.*"
    r"|(won t|will not|do not|don t) (do|fix)\b.*"
    r"|(already |recently )?(done|completed?|finished|shipped|implemented)( tasks| items| work)?"
    r"|.* (completed|shipped)|notes?|background|context|references|ideas|(open )?questions"
)
_RULES = re.compile(
    r"(.* )?(constraints|conventions|guidelines|ground rules|acceptance criteria|execution order)"
    r"|rules|definition of done"
)
_FOR_ALL = re.compile(
    r"[*_#> ]*+(?:(?:for|in|applies to) (?:all|each|every|both)(?: one)?(?: of)?"
    r"(?: (?:these|them|(?:the )?(?:above|below|following|goals?|items?|tasks?))\b"
    r"|[*_ ]*+(?:[:,]|$))"
    r"|(?:all|each) of (?:these|the above)\b)",
    re.IGNORECASE,
)


@dataclass(slots=True)
class Sorted:
    items: list[Item] = field(default_factory=list)  # those that have a place: all but the notes
    put_off: set[int] = field(default_factory=set)  # the lines of items under such as "Later"
    skipped: list[str] = field(default_factory=list)  # each completes "Skipped ..."


def speaks_of_all(text: str) -> bool:
    return bool(_FOR_ALL.match(text))


def sort_items(text: str) -> Sorted:
    parts = [part for part in read_outline(text, _FOR_ALL) if part.text]
    is_checklist = any(isinstance(part, Item) and _has_box(part) for part in parts)
    found, notes = Sorted(), []
    passed_over: dict[str, list[int]] = defaultdict(list)  # the lines, by the reason
    headings: list[Note] = []
    for _, run in groupby(parts, type):
        group = list(run)
        for part in group:
            if speaks_of_all(part.text):
                raise _not_a_goal(part)
            if isinstance(part, Note) and not part.level and _NOT_WORK.fullmatch(_name(part)):
                part.level = LABEL_LEVEL
            if isinstance(part, Note) and part.level:
                headings = [*(each for each in headings if each.level < part.level), part]
            if isinstance(part, Note) and _says_something(part):
                notes.append(part)
        items = [part for part in group if isinstance(part, Item)]
        boxed = any(map(_has_box, items))
        aside = next((each for each in headings if _NOT_WORK.fullmatch(_name(each))), None)
        if items and headings and not (boxed or aside) and _RULES.fullmatch(_name(headings[-1])):
            raise _not_a_goal(headings[-1])
        for item in items:
            if is_checklist and not boxed:
                passed_over["with no box, as notes"].append(item.line)
                continue
            found.items.append(item)
            steps = [each for each in item.nested if each.has_box] or item.nested
            if steps and not item.has_box and all(each.ticked for each in steps):
                item.ticked = True
            is_heading = (
                item.nested and item.text.endswith(":") and _NOT_WORK.fullmatch(_name(item))
            )
            if item.ticked:
                passed_over["ticked or marked as done"].append(item.line)
            elif under := aside or (item if is_heading else None):
                found.put_off.add(item.line)
                passed_over[f"under “{one_line(under.text.strip('#*: '), 60)}”"].append(item.line)
    if len(notes) > NOTES:
        raise UserError(
            f"This is more than a plain list: it has {len(notes):,} paragraphs of other text, "
            f"from line {notes[0].line} on. {USE_PLAN}"
        )
    for reason, lines in passed_over.items():
        where = f"line {lines[0]}" if len(lines) == 1 else f"lines {lines[0]} to {lines[-1]}"
        found.skipped.append(f"{count(len(lines), 'item')} {reason} ({where})")
    found.skipped += (f"the text at line {each.line}: {one_line(each.text, 70)}" for each in notes)
    return found


def words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text)).casefold()


def _name(heading: Item | Note) -> str:
    return words(heading.text[:200]).lstrip("0123456789 ")


def _has_box(item: Item) -> bool:
    return item.has_box or any(each.has_box for each in item.nested)


def _says_something(note: Note) -> bool:
    """A label such as "Backend:" only names a section."""
    is_name = note.text.endswith((":", "*")) and len(note.text.split()) <= LABEL_WORDS
    return not note.level or (note.level == LABEL_LEVEL and not is_name)


def _not_a_goal(part: Item | Note) -> UserError:
    return UserError(
        f"Line {part.line}: “{one_line(part.text.strip('# '), 60)}” is about the goals, and is not "
        f"one of them. Remove it, and give what applies to every goal with --subgoal. {USE_PLAN}"
    )
