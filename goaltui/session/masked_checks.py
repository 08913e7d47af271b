"""Keeps secrets out of Hermes's files, which may be shared, without losing a check's own text."""

import hashlib
from contextlib import suppress
from pathlib import Path

from goaltui.goal.state import Goal
from goaltui.util.atomic import write_atomically
from goaltui.util.codec import to_json
from goaltui.util.paths import make_private, workspace_state
from goaltui.util.records import replace
from goaltui.util.secrets import redact


def masked(workspace: Path, goal: Goal) -> Goal:
    """Masks the goal's words and checks. A check that changes is kept in the state folder."""
    for check in goal.checks:
        if (shown := redact(check)) != check:
            with suppress(OSError):
                make_private((file := _file(workspace, shown)).parent)
                write_atomically(file, check.encode(), 0o600)
    if review := goal.review:
        results = (replace(each, command=redact(each.command)) for each in review.checks)
        review = replace(review, checks=tuple(results))
    subgoals, checks = tuple(map(redact, goal.subgoals)), tuple(map(redact, goal.checks))
    return replace(goal, text=redact(goal.text), subgoals=subgoals, checks=checks, review=review)


def as_typed(workspace: Path, check: str) -> str:
    with suppress(OSError):
        return _file(workspace, check).read_bytes().decode()
    return check


def _file(workspace: Path, shown: str) -> Path:
    return workspace_state(workspace) / "masked-checks" / hashlib.sha256(to_json(shown)).hexdigest()
