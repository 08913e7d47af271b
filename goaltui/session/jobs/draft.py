"""The job for /draft: the agent proposes a contract, the judge audits it, and the user decides."""

from goaltui import limits
from goaltui.goal import contract
from goaltui.goal.contract import Contract
from goaltui.goal.plan import revise
from goaltui.goal.state import Task
from goaltui.protocol import Choice, InputReturned, Noticed, Question
from goaltui.review.audit import audit
from goaltui.session import new_goal
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.session import Session
from goaltui.tools.file_tools import reading_tools
from goaltui.tools.registry import ToolRegistry
from goaltui.util.errors import UserError
from goaltui.workers.agent import ProposeContract

_CHOICES = (Choice("approve", "y", "Approve and start"), Choice("reject", "n", "Reject"))


async def draft(session: Session, channel: JobChannel, text: str) -> None:
    channel.busy("thinking")
    try:
        instructions = await session.instructions()
        reading = ToolRegistry(reading_tools(session.workspace, session.permissions))
        request = ProposeContract(channel, session.settings, reading, instructions, text)
        proposed = await session.agent.ask(request)
        tools = ToolRegistry(session.judge_tools)
        concerns = await audit(session.judge, channel, session.settings, tools, proposed)
    except Exception:
        session.emit(InputReturned(f"/draft {text}"))
        raise
    session.background.start(_ask_user(session, proposed, concerns), "waiting for you")


async def _ask_user(session: Session, proposed: Contract, concerns: tuple[str, ...] | None) -> None:
    body, remark = contract.to_text(proposed), _audit_remark(concerns)
    session.emit(Noticed(f"{body}\n{remark}", title="Proposed contract"))
    while True:
        question = Question("Approve this contract?", body, _CHOICES, editable=True, remark=remark)
        answer = await session.questions.ask(question)
        if answer.choice != "approve":
            session.emit(Noticed("The draft was rejected, and nothing was changed."))
            session.emit(InputReturned(f"/draft {proposed.goal}"))
            return None
        body = answer.text or body
        try:
            return await _sign(session, contract.from_text(body))
        except UserError as error:
            remark = str(error)


async def _sign(session: Session, signed: Contract) -> None:
    text = limits.require_text(signed.goal, "goal", limits.GOAL_CHARACTERS)
    subgoals, checks = limits.require_criteria(text, signed.criteria, signed.checks)
    if not await new_goal.may_replace(session, text):
        raise UserError("The unfinished goal was kept. Reject this draft, or approve it again.")
    for command in checks:
        session.checks.confirm(command)
    plan = revise((), [Task("", description) for description in signed.plan], None, None)
    new_goal.start(session, text, subgoals, checks, plan)


def _audit_remark(concerns: tuple[str, ...] | None) -> str:
    if concerns is None:
        return "The judge could not audit this draft."
    if not concerns:
        return "The judge's audit found nothing wrong."
    return "The judge's concerns:\n" + "\n".join(f"- {concern}" for concern in concerns)
