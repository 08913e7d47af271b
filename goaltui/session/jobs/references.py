"""Stores what a goal refers to before the agent can change it: recent messages and named files."""

import asyncio
import os
import re
from pathlib import Path

from goaltui.goal.state import Goal
from goaltui.session import entries
from goaltui.session.session import Session
from goaltui.util import secrets
from goaltui.util.text import clip, decode
from goaltui.workspace.credentials import is_credential
from goaltui.workspace.files import read_start
from goaltui.workspace.rules import rules_for

FILES = 10
CHARACTERS = 20_000  # for one file, and for the conversation
_CONVERSATION = ""  # a name that no file has
_NAME = re.compile(r"""[`"']([^`"'\n\0]{1,200})[`"']|([^\s`"'(),;:@\0]{1,200})""")


async def store_references(session: Session, goal: Goal) -> None:
    known = session.state.annotations(goal.id, "reference")
    if (
        not goal.total.turns
        and _CONVERSATION not in known
        and (talk := session.state.recent_messages())
    ):
        text = f"The conversation before the goal was set:\n{clip(talk, CHARACTERS)}"
        session.write(entries.GoalAnnotated(goal.id, "reference", _CONVERSATION, text))
    if session.is_first_time("references", goal.id, *goal.criteria):
        named = await asyncio.to_thread(_named_files, session.workspace, "\n".join(goal.criteria))
        for name, content in named.items():
            if name not in known:
                text = f"The file {name}, before the agent worked on it:\n{content}"
                session.write(entries.GoalAnnotated(goal.id, "reference", name, text))


def _named_files(workspace: Path, text: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in dict.fromkeys(
        (quoted or bare).rstrip(".!?") for quoted, bare in _NAME.findall(text)
    ):
        if len(found) == FILES or not os.path.isfile(workspace / name):
            continue
        path = (workspace / name).resolve()
        is_denied = any(map(rules_for(workspace).denies_path, (name, path)))
        if path.is_relative_to(workspace) and not is_credential(path) and not is_denied:
            content = decode(read_start(path, 4 * CHARACTERS))
            if "\0" not in content:
                found[name] = clip(secrets.redact(content), CHARACTERS)
    return found
