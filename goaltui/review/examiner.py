"""Asks the examiner to break the work, and reads its objections."""

from pathlib import Path

import msgspec

from goaltui.agent.inquiry import STRING, json_objects, object_schema
from goaltui.goal.state import Objection
from goaltui.model.api import Prompt
from goaltui.model.content import user_message
from goaltui.util.text import clip, count

TOOL_CALLS = 20
MOST_OBJECTIONS = 5
COMMAND_CHARACTERS = 20_000
TEXT_CHARACTERS = 1_000
REPLY_TOKENS = 16_000

_OLD_CODE = "`{switch} old` puts the old code in your copy, and `{switch} new` the new code."
_OBJECTION = object_schema(criterion={"type": "integer"}, problem=STRING, command=STRING)
_SCHEMA = object_schema(objections={"type": "array", "items": _OBJECTION}, summary=STRING)


class Report(msgspec.Struct, frozen=True):
    objections: tuple[Objection, ...]
    summary: str
    notes: tuple[str, ...]  # about objections that were dropped
    ran: bool = True  # whether it ran any command


def prompt(model: str, effort: str | None, evidence: str, switch: str) -> Prompt:
    system = Path(__file__).with_name("examiner.md").read_text(encoding="utf-8")
    question = (user_message(f"{evidence}\n\n{_OLD_CODE.format(switch=switch)}"),)
    return Prompt(
        model, system, question, schema=_SCHEMA, max_tokens=REPLY_TOKENS, think=True, effort=effort
    )


def read(answer: str) -> Report | None:
    found = [each for each in json_objects(answer) if isinstance(each.get("objections"), list)]
    if not found:
        return None
    given = found[-1]["objections"]
    objections = list(filter(None, map(_objection, given)))
    notes = []
    if malformed := len(given) - len(objections):
        notes.append(f"The examiner gave {count(malformed, 'malformed objection')}, now dropped.")
    if len(objections) > MOST_OBJECTIONS:
        notes.append(f"Only the examiner's first {MOST_OBJECTIONS} objections were run.")
    summary = clip(str(found[-1].get("summary") or "").strip(), TEXT_CHARACTERS)
    return Report(tuple(objections[:MOST_OBJECTIONS]), summary, tuple(notes))


def _objection(given: object) -> Objection | None:
    try:
        read = msgspec.convert(given, Objection, strict=False)
    except msgspec.ValidationError:
        return None
    command = read.command.strip()
    if not command or "\0" in command or len(command) > COMMAND_CHARACTERS:
        return None
    return Objection(clip(read.problem.strip(), TEXT_CHARACTERS), command, read.criterion)
