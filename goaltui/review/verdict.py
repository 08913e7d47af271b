"""Asks the judge for a verdict, and reads it from the reply."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import get_args

import msgspec

from goaltui.agent.inquiry import STRING, json_objects, object_schema
from goaltui.goal.state import ChangeRuling, Mark, Ruling, Verdict
from goaltui.model.api import Prompt
from goaltui.model.content import user_message
from goaltui.util.codec import Json
from goaltui.util.records import replace
from goaltui.util.text import clip

TOOL_CALLS = 10
VERDICT_TOKENS = 16_000
REASON_CHARACTERS = 4_000
EVIDENCE_CHARACTERS = 1_000

_RULING = re.compile(r"""(?<!\\)["']verdict["']\s*:\s*["']?\s*(\w+)""")
_MARK = object_schema(id={"type": "integer"}, met={"type": "boolean"}, evidence=STRING)
_CHANGE = object_schema(id={"type": "integer"}, required={"type": "boolean"}, why=STRING)
SCHEMA = object_schema(
    criteria={"type": "array", "items": _MARK},
    test_changes={"type": "array", "items": _CHANGE},
    verdict={"type": "string", "enum": list(get_args(Ruling))},
    reason=STRING,
    progress={"type": "boolean"},
    waiver=STRING,
)


def system_prompt() -> str:
    return Path(__file__).with_name("system.md").read_text(encoding="utf-8")


def prompt(model: str, evidence: str) -> Prompt:
    question = (user_message(evidence),)
    return Prompt(model, system_prompt(), question, schema=SCHEMA, max_tokens=VERDICT_TOKENS)


def read(answer: str) -> Verdict | None:
    """Returns the verdict, or None if the reply has none or several: one could be a quote."""
    verdicts = [_verdict(found) for found in json_objects(answer) if "verdict" in found]
    # The raw text counts too: the judge's own object may be the one that failed to parse.
    rulings = {ruling.lower() for ruling in _RULING.findall(answer)}
    return verdicts[-1] if verdicts and all(verdicts) and len(rulings) == 1 else None


def _verdict(found: Json) -> Verdict | None:
    try:
        marks = [
            msgspec.convert(_without_nulls(mark), Mark, strict=False)
            for mark in found.get("criteria") or ()
        ]
        given: Json = {
            "verdict": str(found["verdict"]).strip().lower(),
            "criteria": (),
            "test_changes": (),
        }
        if not isinstance(found.get("progress"), bool):
            given["progress"] = None
        verdict = msgspec.convert(_without_nulls(found) | given, Verdict)
    except (msgspec.ValidationError, AttributeError, TypeError):
        return None
    return Verdict(
        verdict.verdict,
        clip(verdict.reason.strip(), REASON_CHARACTERS),
        tuple(Mark(m.id, m.met, clip(m.evidence.strip(), EVIDENCE_CHARACTERS)) for m in marks),
        verdict.waiver,
        verdict.progress,
        tuple(_change_rulings(found.get("test_changes"))),
    )


def _change_rulings(given: object) -> Iterator[ChangeRuling]:
    """An entry that cannot be read approves nothing, and does not spoil the verdict."""
    for entry in given if isinstance(given, list) else ():
        with suppress(msgspec.ValidationError, AttributeError):
            ruling = msgspec.convert(_without_nulls(entry), ChangeRuling, strict=False)
            yield replace(ruling, why=clip(ruling.why.strip(), EVIDENCE_CHARACTERS))


def _without_nulls(found: Json) -> Json:
    return {key: value for key, value in found.items() if value is not None}
