"""The /pantheon: commands. Each runs in the background, since Hermes reads and writes files."""

from collections.abc import Awaitable

from goaltui.goal import events
from goaltui.hermes import commands, project
from goaltui.protocol import Choice, Noticed, Question
from goaltui.session import handoff
from goaltui.session.session import Session
from goaltui.util.errors import UserError

_MOVE = Choice("move", "m", "Move them aside")
_KEEP = Choice("keep", "k", "Keep them as they are")


async def init(session: Session, argument: str) -> None:
    async def run() -> str:
        if unusable := await session.hermes.read(project.unusable):
            body = "\n\n".join(unusable.values())
            question = Question("Move aside the files Hermes can't use?", body, (_MOVE, _KEEP))
            if (await session.questions.ask(question)).choice != _MOVE.id:
                return "Nothing was changed."
        goal, share = session.goal, bool(argument)
        return await session.hermes.change(lambda w: commands.init(w, unusable, goal, share))

    if argument not in ("", "--share"):
        raise UserError("Usage: /pantheon:init [--share]")
    _start(session, run())


async def status(session: Session, _: str) -> None:
    _start(session, session.hermes.read(commands.status))


async def resume(session: Session, _: str) -> None:
    async def run() -> str:
        text = await session.hermes.read(commands.status)
        can_resume = await session.hermes.status_report() and not session.is_pursuing
        return f"{text}\n\n/goal resume continues the work from here." if can_resume else text

    _start(session, run())


async def checkpoint(session: Session, name: str) -> None:
    _start(session, session.hermes.change(lambda writer: commands.checkpoint(writer, name)))


async def learn(session: Session, text: str) -> None:
    _start(session, session.hermes.change(lambda writer: commands.learn(writer.folder, text)))


async def jump(session: Session, argument: str) -> None:
    async def run() -> None:
        await _show(session, session.hermes.change(lambda writer: commands.jump(writer, argument)))
        # The session's goal must match the restored files, or its next update would undo the jump.
        if found := await session.hermes.handoff():
            await handoff.adopt(session, found)
        elif session.unfinished_goal:
            session.dispatch(events.Adopted(None))

    if not argument:
        _start(session, session.hermes.read(commands.list_checkpoints))
    elif session.is_pursuing:
        raise UserError("Pause the goal before you jump to a checkpoint.")
    else:
        session.background.start(run(), "Hermes is working")


def _start(session: Session, reply: Awaitable[str]) -> None:
    session.background.start(_show(session, reply), "Hermes is working")


async def _show(session: Session, reply: Awaitable[str]) -> None:
    session.emit(Noticed(await reply, title="Hermes"))
