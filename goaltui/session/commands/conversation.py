"""Messages, `!command`, /compact and /model."""

import os

from goaltui import limits
from goaltui.agent import prompts
from goaltui.goal import events
from goaltui.protocol import InputReturned, Noticed, ToolFinished, ToolOutputStreamed, ToolStarted
from goaltui.session import entries
from goaltui.session.session import Session
from goaltui.util.errors import UserError
from goaltui.util.secrets import redact
from goaltui.util.text import one_line


async def say(session: Session, text: str, sent: str = "") -> None:
    """Queues a message for the agent. With `sent`, the agent gets that and `text` is only shown."""
    text = limits.require_text(text, "message", limits.MESSAGE_CHARACTERS)
    images = await session.mentioned_images(text)
    session.write(entries.Queued(redact(text), from_user=True, sent=redact(sent), images=images))
    session.dispatch(events.MessageSent())


def recall(session: Session) -> None:
    if queued := session.state.queued_messages:
        session.write(entries.Recalled())
        session.emit(InputReturned(queued[-1]))
    if len(queued) == 1:
        session.dispatch(events.MessagesTaken())


def shell(session: Session, command: str) -> None:
    """Runs the user's own command, so it needs no permission and no sandbox."""

    async def run() -> None:
        finished = ToolFinished(call, False, "Interrupted.")
        session.emit(ToolStarted(call, "bash", command, "user"))
        try:
            result = await session.shell.run(
                command,
                timeout=session.settings.command_timeout,
                on_output=lambda text: session.emit(ToolOutputStreamed(call, text)),
                unsandboxed=True,
            )
            code = result.exit_code
            finished = ToolFinished(call, code == 0, result.output, result.seconds, code)
            session.note(prompts.user_ran(command, code, result.output))
            session.recheck_if_achieved()
        finally:
            session.emit(finished)

    command = limits.require_text(command, "command", limits.MESSAGE_CHARACTERS)
    call = f"user_{os.urandom(6).hex()}"
    session.background.start(run(), f"running {one_line(command, 80)}")


async def compact(session: Session, _: str) -> None:
    if other := session.roles.other:
        raise UserError(f"{other.profile.title} compacts its own conversation as it fills.")
    if session.state.message_count < 2:
        raise UserError("There is nothing to compact yet.")
    if session.is_pursuing or (session.job and session.job.kind == "chat"):
        session.compaction_wanted = True
        session.emit(Noticed("The conversation will be compacted before the agent's next step."))
    else:
        session.dispatch(events.JobWanted(events.Compact()))
