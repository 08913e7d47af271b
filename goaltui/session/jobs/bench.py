"""Sets up the bench on which a session's goal is checked and reviewed."""

from functools import partial

from goaltui.checkout.copies import Copies
from goaltui.goal.state import Goal
from goaltui.proof.found import Finder
from goaltui.proof.runs import Run
from goaltui.proof.starts import Starts
from goaltui.review.bench import Bench, Memory
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.questions import confirm_check
from goaltui.session.session import Session
from goaltui.util.text import one_line


def bench_for(session: Session, channel: JobChannel, goal: Goal) -> Bench:
    async def run_here(command: str) -> Run:
        channel.busy(f"checking: {one_line(command, 80)}")
        return await session.checks.run(command)

    project, settings = session.project_folder, session.settings
    if goal.id not in session.proofs:
        starts = Starts(project, settings, goal.id, session.batch)
        finder = Finder(project, session.workspace, session.snapshots, starts)
        session.proofs = {goal.id: Memory(starts, finder)}
    copies = Copies(session.workspace, session.snapshots, session.shell, settings)
    may_try = partial(_may_try, session, channel, goal) if settings.auto_check else None
    return Bench(copies, session.proofs[goal.id], channel.busy, may_try, run_here=run_here)


async def _may_try(session: Session, channel: JobChannel, goal: Goal, command: str) -> bool:
    """With no sandbox, a command from the project's files needs the user's yes."""
    if session.permissions.mode != "ask" or session.permissions.allow_everything:
        return True
    if session.checks.is_confirmed(command):
        return True
    if ("no found check", goal.id) in session.done_once:
        return False
    answer = await channel.ask_user(confirm_check(command, "the project's files", "Use no check"))
    if answer.choice == "yes":
        session.checks.confirm(command)
    else:
        session.done_once.add(("no found check", goal.id))
    return answer.choice == "yes"
