"""Messages, `!command`, /compact, /model and /export."""

import asyncio
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from goaltui import cards, limits, protocol
from goaltui.agent import prompts
from goaltui.agent.worker import Compact
from goaltui.goal import events
from goaltui.protocol import InputReturned, Noticed, ToolFinished, ToolOutputStreamed, ToolStarted
from goaltui.session import entries
from goaltui.session.coordinator import Coordinator
from goaltui.session.record import Record
from goaltui.util.errors import UserError
from goaltui.util.secrets import redact
from goaltui.util.text import one_line, printable


def say(session: Coordinator, text: str) -> None:
    text = limits.require_text(text, "message", limits.MESSAGE_CHARACTERS)
    session.write(entries.Queued(redact(text), from_user=True))
    session.dispatch(events.MessageSent())


def recall(session: Coordinator) -> None:
    if queued := session.record.queued_messages:
        session.write(entries.Recalled())
        session.emit(InputReturned(queued[-1]))
    if len(queued) == 1:
        session.dispatch(events.MessagesTaken())


def shell(session: Coordinator, command: str) -> None:
    """The user's own command, so it is neither asked about nor sandboxed."""

    async def run() -> None:
        finished = ToolFinished(call, False, "Interrupted.")
        session.emit(ToolStarted(call, "bash", command, "user"))
        try:
            result = await session.parts.shell.run(
                command,
                timeout=session.settings.command_timeout,
                on_output=lambda text: session.emit(ToolOutputStreamed(call, text)),
                unsandboxed=True,
            )
            code = result.exit_code
            finished = ToolFinished(call, code == 0, result.output, result.seconds, code)
            session.note(prompts.user_ran(command, code, result.output))
        finally:
            session.emit(finished)

    command = limits.require_text(command, "command", limits.MESSAGE_CHARACTERS)
    call = f"user_{os.urandom(6).hex()}"
    session.errands.start(run(), f"running {one_line(command, 80)}")


def compact(session: Coordinator, _: str) -> None:
    if len(session.record.conversation.messages) < 2:
        raise UserError("There is nothing to compact yet.")
    if session.loop.active or (session.loop.job and session.loop.job.kind == "chat"):
        session.reception.compaction_wanted = True
        session.emit(Noticed("The conversation will be compacted before the agent's next step."))
    else:
        session.add_chore(Compact(session.settings))


def model(session: Coordinator, argument: str) -> None:
    match argument.split():
        case ["judge", name]:
            session.settings = replace(session.settings, judge_model=name)
        case [name] if name != "judge":
            session.settings = replace(session.settings, model=name)
        case [_, *_]:
            raise UserError("Use /model NAME or /model judge NAME.")
    settings = session.settings
    later = "\nThis holds from the next turn." if argument and session.loop.job else ""
    session.emit(Noticed(f"Agent: {settings.model}\nJudge: {settings.judge_model}{later}"))


def export(session: Coordinator, argument: str) -> None:
    def write() -> None:
        text = "\n\n".join(_markdown(Record.read_transcript(record.journal.path)))
        try:
            with file.open("x", encoding="utf-8") as stream:
                stream.write(printable(f"# goaltui session {record.id}\n\n{text}\n"))
        except OSError as error:
            raise UserError(f"{file} was not written: {error.strerror}.") from None

    async def run() -> None:
        await asyncio.to_thread(write)
        session.emit(Noticed(f"The transcript was written to {file}"))

    record = session.record
    if not record.journal.on_disk:
        raise UserError("There is nothing to export yet.")
    name = os.path.expanduser(argument or f"goaltui-{record.id}.md")
    file = Path(session.parts.workspace, name)
    session.errands.start(run(), "exporting")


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
