"""The job for /plan: the agent proposes goals, and the user edits and approves them."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from goaltui import limits
from goaltui.backlog import github
from goaltui.backlog.planning import Plan, Planner
from goaltui.protocol import Choice, InputReturned, Noticed, Question
from goaltui.session.commands import queue
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.session import Session
from goaltui.util.errors import UserError
from goaltui.util.text import decode
from goaltui.util.threads import abandonable
from goaltui.workers.judge import Ask
from goaltui.workspace.files import read_start

_CHOICES = (
    Choice("start", "y", "Queue these goals and start them"),
    Choice("queue", "q", "Only queue them"),
    Choice("reject", "n", "Reject"),
)
_REMARK = "Read each check: it will run on your machine."


async def plan(session: Session, channel: JobChannel, text: str) -> None:
    channel.busy("planning")
    try:
        planner = await abandonable(_planner, session.workspace, text)
        proposed = await planner.plan(
            lambda inquiry: session.agent.ask(Ask(channel, inquiry)),
            session.settings,
            await session.instructions(),
        )
    except BaseException:
        session.emit(InputReturned(f"/plan {text}"))
        raise
    session.background.start(_ask_user(session, proposed), "waiting for you")


def _planner(workspace: Path, text: str) -> Planner:
    """Takes a file's name, issues (#7, an address, --issue 7, --label L), or else notes."""
    file = workspace / os.path.expanduser(text.removeprefix("@").strip("\"'"))
    if os.path.isfile(file):
        return Planner(workspace, decode(read_start(file, limits.FILE_BYTES)), ())
    words, label = [], None
    with suppress(ValueError):
        words = [word for word in shlex.split(text[:4000]) if word != "--issue"]
    if "--label" in words[:-1]:
        place = words.index("--label")
        label, words[place : place + 2] = words[place + 1], []
    if (words or label) and all(map(github.REFERENCE.fullmatch, words)):
        return Planner(workspace, "", github.read_issues(workspace, words, label))
    return Planner(workspace, text, ())


async def _ask_user(session: Session, proposed: Plan) -> None:
    body, remark = proposed.text, "\n".join([*proposed.remarks, _REMARK])
    session.emit(Noticed(body, title="Proposed goals"))
    while True:
        question = Question("Queue these goals?", body, _CHOICES, editable=True, remark=remark)
        answer = await session.questions.ask(question)
        if answer.choice == "reject":
            return session.emit(Noticed("The plan was rejected, and nothing was queued."))
        body = answer.text or body
        try:
            return await queue.add_and_tell(session, body, True, start=answer.choice == "start")
        except UserError as error:
            remark = str(error)
