"""/new, /resume, /reload and /export."""

import asyncio
import os
import re
from collections.abc import Iterator
from pathlib import Path

from goaltui import cards, protocol
from goaltui.protocol import Noticed, ToolFinished, ToolStarted
from goaltui.session import catalog
from goaltui.session.session import Session, Switch
from goaltui.session.state import SessionState
from goaltui.util.errors import UserError
from goaltui.util.text import printable


async def new(session: Session, _: str) -> None:
    session.switch = Switch(None)


async def reload(session: Session, _: str) -> None:
    session.switch = Switch(session.state.path if session.state.on_disk else None, reload=True)


async def resume(session: Session, wanted: str) -> None:
    async def offer() -> None:
        if not (found := await asyncio.to_thread(catalog.summaries, session.workspace)):
            raise UserError("This folder has no sessions yet.")
        session.emit(protocol.SessionsListed(found))

    if not wanted:
        session.background.start(offer(), "listing sessions")
    elif (journal := catalog.find(session.workspace, wanted)) == session.state.path:
        raise UserError("That session is open here already. /goal resume resumes its goal.")
    else:
        session.switch = Switch(journal)


async def export(session: Session, argument: str) -> None:
    def write() -> None:
        text = "\n\n".join(_markdown(SessionState.read_transcript(state.path)))
        try:
            with file.open("x", encoding="utf-8") as stream:
                stream.write(printable(f"# goaltui session {state.id}\n\n{text}\n"))
        except OSError as error:
            raise UserError(f"{file} was not written: {error.strerror}.") from None

    async def run() -> None:
        await asyncio.to_thread(write)
        session.emit(Noticed(f"The transcript was written to {file}"))

    state = session.state
    if not state.on_disk:
        raise UserError("There is nothing to export yet.")
    name = os.path.expanduser(argument or f"goaltui-{state.id}.md")
    file = Path(session.workspace, name)
    session.background.start(run(), "exporting")


def _markdown(transcript: list[protocol.TranscriptEvent]) -> Iterator[str]:
    for event in transcript:
        match event:
            case protocol.UserSaid(text):
                yield f"## You\n\n{_fenced(text)}"
            case protocol.AgentReplied(text):
                yield from [f"## Agent\n\n{text}"] if text else []
            case ToolStarted(_, name, summary, by):
                yield f"{by.title()}'s tool call:\n\n{_fenced(f'{name} {summary}')}"
            case ToolFinished():
                yield _fenced(event.diff or event.output)
            case _:
                yield _fenced(cards.as_text(cards.card_for(event)))


def _fenced(text: str) -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    return f"{fence}\n{text.rstrip()}\n{fence}"
