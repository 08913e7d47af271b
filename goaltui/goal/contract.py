"""Converts a contract, which is the goal that /draft proposes, to and from editable text."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from goaltui.util.errors import UserError

_HEADINGS = ("goal", "criteria", "checks", "plan")
_INDENT = "  "


class Contract(Struct, frozen=True):
    goal: str
    criteria: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    plan: tuple[str, ...] = ()


def to_text(contract: Contract) -> str:
    sections = ((contract.goal,), contract.criteria, contract.checks, contract.plan)
    return write_sections(dict(zip(_HEADINGS, sections, strict=True)))


def from_text(text: str) -> Contract:
    goal, *lists = read_sections(text, _HEADINGS)
    return Contract("\n".join(goal), *lists)


def write_sections(sections: Mapping[str, Sequence[str]]) -> str:
    """An item's later lines are indented, so that none reads as a heading."""
    lines = []
    for heading, items in sections.items():
        lines.append(f"{heading.title()}:")
        lines += ["- " + item.strip().replace("\n", "\n" + _INDENT) for item in items]
        lines.append("")
    return "\n".join(lines)


def read_sections(text: str, headings: Sequence[str]) -> list[tuple[str, ...]]:
    """Returns the items under each of the headings."""
    sections: dict[str, list[str]] = {heading: [] for heading in headings}
    items: list[str] | None = None
    for number, line in enumerate(text.split("\n"), 1):
        heading = line.rstrip(": ").lstrip("#").strip().lower()
        if heading in sections and not line.startswith(" "):
            items = sections[heading]
        elif items and (line.startswith(_INDENT) or not line.strip()):
            items[-1] += "\n" + line.removeprefix(_INDENT)
        elif items is not None and line.strip():
            items.append(re.sub(r"^[-*](\s+|$)", "", line))
        elif line.strip():
            raise UserError(f"Line {number} comes before the first heading. Start with “Goal:”.")
    return [tuple(filter(None, map(str.strip, found))) for found in sections.values()]
