"""Hands each command to its handler."""

import asyncio
import difflib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from goaltui import protocol
from goaltui.session import catalog, slash
from goaltui.session.commands import changes, conversation, criteria, draft, goal, handoff
from goaltui.session.coordinator import Coordinator
from goaltui.util.errors import UserError

HANDLERS: dict[str, Callable[[Coordinator, str], None]] = {
    "subgoal": criteria.subgoal,
    "check": criteria.check,
    "draft": draft.draft,
    "amend": goal.amend,
    "budget": goal.budget,
    "accept": goal.accept,
    "diff": changes.diff,
    "rewind": changes.rewind,
    "compact": conversation.compact,
    "model": conversation.model,
    "export": conversation.export,
}


@dataclass(frozen=True, slots=True)
class Switch:
    """Leave this session for the one in `journal`, or for a new one."""

    journal: Path | None
    reload: bool = False


async def route(session: Coordinator, command: protocol.Command) -> Switch | None:
    """Raises UserError for a command that was refused."""
    match command:
        case protocol.Interrupt():
            session.interrupt()
        case protocol.Pause():
            goal.pause(session)
        case protocol.Resume():
            await goal.resume(session)
        case protocol.StartGoal(text):
            goal.start(session, text)
        case protocol.Recall():
            conversation.recall(session)
        case protocol.Answer():
            session.questions.answer(command)
        case protocol.Submit(text) if typed := slash.split(text):
            return await _slash(session, *typed)
        case protocol.Submit(text) if text.startswith("!"):
            conversation.shell(session, text[1:])
        case protocol.Submit(text) if text.strip():
            conversation.say(session, text)
    return None


async def _slash(session: Coordinator, typed: str, argument: str) -> Switch | None:
    entry = slash.find(typed)
    if entry is None or entry.on_screen:
        close = difflib.get_close_matches(typed, slash.NAMES, n=1)
        hint = f"Did you mean /{close[0]}?" if close else "/help lists them."
        raise UserError(f"Unknown command /{typed}. {hint}")
    if argument and not entry.usage:
        raise UserError(f"/{typed} takes no argument.")
    match entry.name:
        case "goal":
            await goal.goal(session, argument)
        case "new":
            return Switch(None)
        case "reload":
            journal = session.record.journal
            return Switch(journal.path if journal.on_disk else None, reload=True)
        case "resume":
            return await _resume(session, argument)
        case name if name.startswith("pantheon:"):
            handoff.pantheon(session, name, argument)
        case name:
            HANDLERS[name](session, argument)
    return None


async def _resume(session: Coordinator, wanted: str) -> Switch | None:
    async def offer() -> None:
        if not (found := await asyncio.to_thread(catalog.summaries, workspace)):
            raise UserError("This folder has no sessions yet.")
        session.emit(protocol.SessionsListed(found))

    workspace = session.parts.workspace
    if not wanted:
        session.errands.start(offer(), "listing sessions")
        return None
    if (journal := catalog.find(workspace, wanted)) == session.record.journal.path:
        raise UserError("That session is open here already. /goal resume resumes its goal.")
    return Switch(journal)
