"""/goal, /draft, /amend and /accept."""

from goaltui import cards, limits
from goaltui.goal import events
from goaltui.goal.state import Goal
from goaltui.protocol import InputReturned, Noticed
from goaltui.session import handoff, new_goal
from goaltui.session.commands import budget, criteria
from goaltui.session.session import Session
from goaltui.util.errors import UserError

NO_GOAL = "No goal is set. Start one with /goal TEXT."


async def goal(session: Session, argument: str) -> None:
    match argument.lower():
        case "" | "status":
            _status(session)
        case "pause" | "stop":
            pause(session)
        case "resume":
            await resume(session)
        case "done":
            require_unfinished_goal(session)
            session.dispatch(events.MarkedDone())
        case "clear":
            _clear(session)
        case _:
            start(session, argument)


def start(session: Session, text: str) -> None:
    async def once_confirmed() -> None:
        if await new_goal.may_replace(session, text):
            new_goal.start(session, text)
        else:
            session.emit(InputReturned(f"/goal {text}"))

    text = limits.require_text(text, "goal", limits.GOAL_CHARACTERS)
    if not session.unfinished_goal:
        new_goal.start(session, text)
    else:
        session.background.start(once_confirmed(), "waiting for you")


def pause(session: Session) -> None:
    if not session.is_pursuing and not session.job:
        require_unfinished_goal(session)
        raise UserError("The goal is paused already.")
    session.dispatch(events.PauseRequested("user"))


async def resume(session: Session, refill: bool = True) -> None:
    if session.goal is None:
        await handoff.resume(session)
    elif require_unfinished_goal(session).status == "active":
        raise UserError("The goal is running already.")
    else:
        session.dispatch(events.Resumed(refill))


def send_back(session: Session, comment: str, refill: bool = True) -> None:
    if not (current := session.goal):
        raise UserError(NO_GOAL)
    subgoals, _ = limits.require_criteria(current.text, (*current.subgoals, comment), ())
    session.emit(Noticed(comment, title="Sent back, with this as a further subgoal"))
    session.dispatch(events.SentBack(subgoals, refill))


async def draft(session: Session, argument: str) -> None:
    text = limits.require_text(argument, "goal", limits.GOAL_CHARACTERS)
    if session.is_pursuing:
        raise UserError("Pause the running goal before you draft another.")
    session.emit(Noticed(text, title="Drafting a contract; no file changes until you approve"))
    session.dispatch(events.JobWanted(events.DraftContract(text)))


async def amend(session: Session, argument: str) -> None:
    current = require_unfinished_goal(session)
    if not argument:
        session.emit(InputReturned(f"/amend {current.text}"))
        return
    text = limits.require_text(argument, "goal", limits.GOAL_CHARACTERS)
    subgoals, checks = limits.require_criteria(text, current.subgoals, current.checks)
    session.dispatch(events.CriteriaChanged(text, subgoals, checks))
    session.emit(Noticed(text, title="Goal amended"))


async def accept(session: Session, _: str) -> None:
    review = require_unfinished_goal(session).review
    if not review or not review.awaits_user:
        raise UserError("No test change is flagged, and the examiner has no objection.")
    listed = [f"{finding.path}: {finding.summary}" for finding in review.findings]
    listed += [each.problem for each in review.examination.objections] if review.examination else []
    session.emit(Noticed("\n".join(listed), title="Accepted"))
    session.dispatch(events.Accepted())


def require_unfinished_goal(session: Session) -> Goal:
    if session.unfinished_goal:
        return session.unfinished_goal
    achieved = "The goal is achieved already. Start another with /goal TEXT."
    raise UserError(achieved if session.goal else NO_GOAL)


def _clear(session: Session) -> None:
    if session.goal is None:
        raise UserError(NO_GOAL)
    session.dispatch(events.Cleared())
    session.emit(Noticed("The goal was cleared."))


def _status(session: Session) -> None:
    if not (current := session.goal):
        session.emit(Noticed(NO_GOAL))
        return
    state = f"paused ({cards.PAUSES[current.reason][0]})" if current.reason else current.status
    lines = [current.text, criteria.numbered(current.subgoals)]
    lines += [f"check: {command}" for command in current.all_checks]
    if current.plan:
        done = sum(task.status == "DONE" for task in current.plan)
        lines.append(f"Tasks: {done} of {len(current.plan)} done")
    lines.append(budget.spending(current))
    if current.detail:
        lines.append(current.detail)
    elif current.review:
        lines.append(f"Last verdict: {current.review.verdict.reason}")
    session.emit(Noticed("\n".join(filter(None, lines)), title=f"Goal: {state}"))
