"""Converts a contract, which is the goal that /draft proposes, to and from editable text."""

import re
from dataclasses import dataclass

from goaltui.util.errors import UserError

_HEADINGS = ("goal", "criteria", "checks", "plan")
_INDENT = "  "


@dataclass(frozen=True, slots=True)
class Contract:
    goal: str
    criteria: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    plan: tuple[str, ...] = ()


def to_text(contract: Contract) -> str:
    """Formats the contract. An item's later lines are indented, so that none reads as a heading."""
    sections = ((contract.goal,), contract.criteria, contract.checks, contract.plan)
    lines = []
    for heading, items in zip(_HEADINGS, sections, strict=True):
        lines.append(f"{heading.title()}:")
        lines += ["- " + item.strip().replace("\n", "\n" + _INDENT) for item in items]
        lines.append("")
    return "\n".join(lines)


def from_text(text: str) -> Contract:
    sections: dict[str, list[str]] = {heading: [] for heading in _HEADINGS}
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
    goal, *lists = (tuple(filter(None, map(str.strip, found))) for found in sections.values())
    return Contract("\n".join(goal), *lists)
