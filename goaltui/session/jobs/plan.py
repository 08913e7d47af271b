"""The job for /plan: the agent proposes goals, and the user edits and approves them."""

from goaltui.backlog.api import Backlog
from goaltui.backlog.planning import Plan, Planner
from goaltui.protocol import Choice, InputReturned, Noticed, Question
from goaltui.session.commands import queueing
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.session import Session
from goaltui.util.errors import UserError
from goaltui.util.threads import abandonable
from goaltui.workers.judge import Ask

_CHOICES = (
    Choice("start", "y", "Queue these goals and start them"),
    Choice("queue", "q", "Only queue them"),
    Choice("reject", "n", "Reject"),
)
_REMARK = "Read each check: it will run on your machine."


async def plan(session: Session, channel: JobChannel, text: str) -> None:
    channel.busy("planning")
    try:
        planner = await abandonable(_planner, session, text)
        proposed = await planner.plan(
            lambda inquiry: session.agent.ask(Ask(channel, inquiry)),
            session.settings,
            await session.instructions(),
        )
    except BaseException:
        session.emit(InputReturned(f"/plan {text}"))
        raise
    session.background.start(_ask_user(session, proposed), "waiting for you")


def _planner(session: Session, text: str) -> Planner:
    Backlog(session.project_folder).project.require_commit()
    return Planner(session.workspace, *queueing.named_by(session.workspace, text))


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
            return await queueing.add_and_tell(session, body, start=answer.choice == "start")
        except UserError as error:
            remark = str(error)
