"""/goal, /amend, /budget and /accept."""

import re
from dataclasses import replace
from typing import Any

from goaltui import cards, config, limits
from goaltui.goal import events
from goaltui.goal.state import Budget, Goal, Spend, Task
from goaltui.protocol import InputReturned, Noticed
from goaltui.session import catalog, entries
from goaltui.session.commands import criteria, handoff
from goaltui.session.coordinator import Coordinator
from goaltui.session.questions import yes_or_no
from goaltui.util.errors import UserError
from goaltui.util.text import duration, money, one_line

NO_GOAL = "No goal is set. Start one with /goal TEXT."
_BUDGET_SETTINGS = {"turns": "max_turns", "cost": "max_cost", "time": "max_time"}


async def goal(session: Coordinator, argument: str) -> None:
    match argument.lower():
        case "" | "status":
            _status(session)
        case "pause" | "stop":
            pause(session)
        case "resume":
            await resume(session)
        case "done":
            open_goal(session)
            session.dispatch(events.MarkedDone())
        case "clear":
            _clear(session)
        case _:
            start(session, argument)


def start(session: Coordinator, text: str) -> None:
    async def once_confirmed() -> None:
        if await may_replace(session, text):
            choose(session, text)
        else:
            session.emit(InputReturned(f"/goal {text}"))

    text = limits.require_text(text, "goal", limits.GOAL_CHARACTERS)
    if not session.loop.unfinished:
        choose(session, text)
    else:
        session.errands.start(once_confirmed(), "waiting for you")


async def may_replace(session: Coordinator, text: str) -> bool:
    if not (old := session.loop.unfinished):
        return True
    body = f"Now: {one_line(old.text, 400)}\n\nNew: {one_line(text, 400)}"
    remark = "/amend rewords a goal and keeps its progress."
    question = yes_or_no("Replace the unfinished goal?", body, "Replace it", "Keep it", remark)
    return (await session.questions.ask(question)).choice == "yes"


def choose(
    session: Coordinator,
    text: str,
    subgoals: tuple[str, ...] = (),
    checks: tuple[str, ...] = (),
    signed_plan: tuple[Task, ...] | None = None,
) -> None:
    upcoming, settings = session.record.upcoming, session.settings
    subgoals, checks = limits.require_criteria(
        text, upcoming.subgoals + subgoals, upcoming.checks + checks
    )
    chosen = Goal(
        catalog.new_id(),
        text,
        subgoals,
        checks,
        budget=settings.budget,
        plan=signed_plan or (),
        signed=signed_plan is not None,
        allow_test_changes=settings.allow_test_changes,
    )
    session.dispatch(events.Chosen(chosen))
    if upcoming.subgoals or upcoming.checks:
        session.write(entries.UpcomingStored())


def pause(session: Coordinator) -> None:
    if not session.loop.active and not session.loop.job:
        open_goal(session)
        raise UserError("The goal is paused already.")
    session.halt("user")


async def resume(session: Coordinator) -> None:
    if session.loop.goal is None:
        await handoff.take_up(session)
    elif open_goal(session).status == "active":
        raise UserError("The goal is running already.")
    else:
        session.dispatch(events.Resumed())


def amend(session: Coordinator, argument: str) -> None:
    current = open_goal(session)
    if not argument:
        session.emit(InputReturned(f"/amend {current.text}"))
        return
    text = limits.require_text(argument, "goal", limits.GOAL_CHARACTERS)
    subgoals, checks = limits.require_criteria(text, current.subgoals, current.checks)
    session.dispatch(events.Respecified(text, subgoals, checks))
    session.emit(Noticed(text, title="Goal amended"))


def accept(session: Coordinator, _: str) -> None:
    review = open_goal(session).review
    if not review or not review.findings:
        raise UserError("No test change is flagged.")
    listed = "\n".join(f"{finding.path}: {finding.summary}" for finding in review.findings)
    session.emit(Noticed(listed, title="Test changes accepted"))
    session.dispatch(events.Accepted())


def budget(session: Coordinator, argument: str) -> None:
    words = re.sub(r"(--)?max[-_]|=", " ", argument.lower()).split()
    if len(words) % 2 or not set(words[::2]) <= _BUDGET_SETTINGS.keys():
        raise UserError("Use /budget turns 30, /budget cost 5 or /budget time 90m; none lifts one.")
    changes = {
        _BUDGET_SETTINGS[word]: config.parse(_BUDGET_SETTINGS[word], value, word.title())
        for word, value in zip(words[::2], words[1::2], strict=True)
    }
    if current := session.loop.unfinished:
        session.dispatch(events.Tuned(with_settings(current.budget, changes)))
        session.emit(Noticed(_spending(open_goal(session)), title="Budget"))
    else:
        session.settings = replace(session.settings, **changes)
        session.emit(
            Noticed(_against(Spend(), session.settings.budget), title="Next goal's budget")
        )


def with_settings(old: Budget, changes: dict[str, Any]) -> Budget:
    base = config.Settings(max_turns=old.turns, max_cost=old.cost, max_time=old.seconds)
    return replace(base, **changes).budget


def open_goal(session: Coordinator) -> Goal:
    if session.loop.unfinished:
        return session.loop.unfinished
    achieved = "The goal is achieved already. Start another with /goal TEXT."
    raise UserError(achieved if session.loop.goal else NO_GOAL)


def _clear(session: Coordinator) -> None:
    if session.loop.goal is None:
        raise UserError(NO_GOAL)
    session.dispatch(events.Cleared())
    session.emit(Noticed("The goal was cleared."))


def _status(session: Coordinator) -> None:
    if not (current := session.loop.goal):
        session.emit(Noticed(NO_GOAL))
        return
    state = f"paused ({cards.PAUSES[current.reason][0]})" if current.reason else current.status
    lines = [current.text, criteria.numbered(current.subgoals)]
    lines += [f"check: {command}" for command in current.checks]
    if current.plan:
        done = sum(task.status == "DONE" for task in current.plan)
        lines.append(f"Tasks: {done} of {len(current.plan)} done")
    lines.append(_spending(current))
    if current.detail:
        lines.append(current.detail)
    elif current.review:
        lines.append(f"Last verdict: {current.review.verdict.reason}")
    session.emit(Noticed("\n".join(filter(None, lines)), title=f"Goal: {state}"))


def _spending(current: Goal) -> str:
    total = current.total
    overall = (
        f"\nIn all: {total.turns} turns · {money(total.known_cost)} · {duration(total.seconds)}"
    )
    return _against(current.spent, current.budget) + overall * (total.turns > current.spent.turns)


def _against(spent: Spend, limit: Budget) -> str:
    cost = "no limit" if limit.cost is None else money(limit.cost)
    time = "no limit" if limit.seconds is None else duration(limit.seconds)
    return (
        f"Turns {spent.turns}/{limit.turns} · cost {money(spent.known_cost)}/{cost}"
        f" · time {duration(spent.seconds)}/{time}"
    )
