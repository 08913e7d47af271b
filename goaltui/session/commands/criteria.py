"""/subgoal and /check: two lists that belong to the goal, or wait for the next one."""

import re

from goaltui import limits
from goaltui.goal import events
from goaltui.proof.saved_checks import save_checks, saved_checks
from goaltui.protocol import CheckTried, Noticed
from goaltui.session import entries
from goaltui.session.session import Session
from goaltui.util.errors import UserError
from goaltui.util.text import count, one_line

Items = tuple[str, ...]


async def subgoal(session: Session, argument: str) -> None:
    subgoals, checks = current(session)
    if edit := _edit(session, "subgoal", subgoals, argument):
        store(session, edit[0], checks)
        _confirm(session, edit[1])


async def check(session: Session, argument: str) -> None:
    subgoals, checks = current(session)
    if argument.lower() == "save":
        _save(session, checks or (session.goal.checks if session.goal else ()))
    elif argument.lower() == "forget":
        save_checks(session.project_folder, ())
        session.emit(Noticed("This project has no saved checks now."))
    elif edit := _edit(session, "check", checks, argument):
        store(session, subgoals, edit[0])
        session.checks.forget_trials(set(checks) - set(edit[0]))
        _confirm(session, edit[1])
        try_new_checks(session, checks)


def _save(session: Session, checks: Items) -> None:
    if not checks:
        raise UserError("There is no check to save. Add one with /check COMMAND.")
    saved = saved_checks(session.project_folder)
    _, checks = limits.require_criteria("", (), tuple(dict.fromkeys(saved + checks)))
    save_checks(session.project_folder, checks)
    title = "Every new goal in this project gets these checks, until /check forget"
    session.emit(Noticed(numbered(checks), title=title))


def current(session: Session) -> tuple[Items, Items]:
    holder = session.unfinished_goal or session.state.upcoming
    return holder.subgoals, holder.checks


def store(session: Session, subgoals: Items, checks: Items) -> None:
    if not (goal := session.unfinished_goal):
        store_for_next_goal(session, subgoals, checks)
    elif (lists := _accepted(session, goal.text, subgoals, checks)) != current(session):
        session.dispatch(events.CriteriaChanged(goal.text, *lists))


def store_for_next_goal(session: Session, subgoals: Items, checks: Items) -> None:
    upcoming = entries.UpcomingStored(*_accepted(session, "", subgoals, checks))
    if upcoming != session.state.upcoming:
        session.write(upcoming)


def _accepted(session: Session, goal: str, subgoals: Items, checks: Items) -> tuple[Items, Items]:
    """Validates the lists. They come from the user, so the checks count as confirmed."""
    subgoals, checks = limits.require_criteria(goal, subgoals, checks)
    for command in checks:
        session.checks.confirm(command)
    return subgoals, checks


def try_new_checks(session: Session, known: Items) -> None:
    async def try_out(command: str) -> None:
        from goaltui.proof.checking import as_first_run  # slow to import

        result = as_first_run(await session.checks.run(command), found=False)
        session.checks.tried[command] = result
        session.progress.checks_ran([result])
        session.emit(CheckTried(result))

    for command in current(session)[1]:
        if command not in known and command not in session.checks.tried:
            session.checks.tried[command] = None
            activity = f"trying the check: {one_line(command, 80)}"
            session.first_runs[command] = session.background.start(try_out(command), activity)


def numbered(items: Items) -> str:
    return "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))


def _edit(session: Session, noun: str, items: Items, argument: str) -> tuple[Items, str] | None:
    """Returns the new list and a message about it, or None if the list was only shown."""
    word = argument.lower()
    if word in ("", "list"):
        text = numbered(items) or f"There are no {noun}s."
        if noun == "check" and (goal := session.unfinished_goal) and goal.found_check:
            text = f"Found in the project: {goal.found_check}\n/check COMMAND replaces it."
        if noun == "check" and (saved := saved_checks(session.project_folder)):
            text += "\nSaved for every new goal:\n" + "\n".join(saved)
        session.emit(Noticed(text, title=f"{noun.title()}s"))
        return None
    if word == "clear":
        return (), f"Cleared {count(len(items), noun)}."
    if removal := re.fullmatch(r"remove(?:\s+#?([-+]?[\d.,]+))?", word):
        place = removal[1] or ""
        if not re.fullmatch(r"[0-9]{1,9}", place) or not 1 <= int(place) <= len(items):
            choices = f"Give a number from 1 to {len(items)}." if items else "The list is empty."
            raise UserError(f"There is no {noun} {place or 'number'}. {choices}")
        index = int(place) - 1
        return items[:index] + items[index + 1 :], f"Removed {noun} {place}: {items[index]}"
    if argument in items:
        raise UserError(f"That is {noun} {items.index(argument) + 1} already.")
    return (*items, argument), f"Added {noun} {len(items) + 1}: {argument}"


def _confirm(session: Session, text: str) -> None:
    waiting = not session.unfinished_goal and any(current(session))
    later = "\nNo goal is open, so this waits for your next /goal." if waiting else ""
    session.emit(Noticed(text + later))
