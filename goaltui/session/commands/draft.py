"""/draft: the agent proposes, the judge audits, and the user edits, approves or rejects."""

from goaltui import limits
from goaltui.agent.worker import Draft
from goaltui.goal import contract
from goaltui.goal.plan import revise
from goaltui.goal.state import Task
from goaltui.judge.audit import Audited
from goaltui.protocol import Choice, InputReturned, Noticed, Question
from goaltui.session.commands import goal
from goaltui.session.coordinator import Coordinator
from goaltui.util.errors import UserError

_CHOICES = (Choice("approve", "y", "Approve and start"), Choice("reject", "n", "Reject"))


def draft(session: Coordinator, argument: str) -> None:
    def drafted(result: object) -> None:
        if isinstance(result, Audited):
            session.errands.start(_negotiate(session, result), "waiting for you")
        else:
            session.emit(InputReturned(f"/draft {text}"))

    text = limits.require_text(argument, "goal", limits.GOAL_CHARACTERS)
    if session.loop.active:
        raise UserError("Pause the running goal before you draft another.")
    session.emit(Noticed(text, title="Drafting a contract; no file changes until you approve"))
    session.add_chore(Draft(session.settings, text), drafted)


async def _negotiate(session: Coordinator, audited: Audited) -> None:
    body, remark = contract.to_text(audited.contract), _audit_remark(audited.concerns)
    session.emit(Noticed(f"{body}\n{remark}", title="Proposed contract"))
    while True:
        question = Question("Approve this contract?", body, _CHOICES, editable=True, remark=remark)
        answer = await session.questions.ask(question)
        if answer.choice != "approve":
            session.emit(Noticed("The draft was rejected, and nothing was changed."))
            session.emit(InputReturned(f"/draft {audited.contract.goal}"))
            return None
        body = answer.text or body
        try:
            return await _sign(session, contract.from_text(body))
        except UserError as error:
            remark = str(error)


async def _sign(session: Coordinator, signed: contract.Contract) -> None:
    text = limits.require_text(signed.goal, "goal", limits.GOAL_CHARACTERS)
    subgoals, checks = limits.require_criteria(text, signed.criteria, signed.checks)
    if not await goal.may_replace(session, text):
        raise UserError("The unfinished goal was kept. Reject this draft, or approve it again.")
    for command in checks:
        session.parts.checks.confirm(command)
    plan = revise((), [Task("", description) for description in signed.plan], None, None)
    goal.choose(session, text, subgoals, checks, plan)


def _audit_remark(concerns: tuple[str, ...] | None) -> str:
    if concerns is None:
        return "The judge could not audit this draft."
    if not concerns:
        return "The judge's audit found nothing amiss."
    return "The judge's concerns:\n" + "\n".join(f"- {concern}" for concern in concerns)
