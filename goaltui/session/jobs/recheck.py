"""The job that takes ✓ away if the files have changed since, and no longer pass."""

from goaltui.goal import events
from goaltui.goal.decision import failure_of, objection_to
from goaltui.protocol import Noticed
from goaltui.review.review import review
from goaltui.session.file_history import ACHIEVED, PRESENT
from goaltui.session.jobs.bench import bench_for
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.session import Session
from goaltui.util.records import replace

_CHANGED = "The files have changed since the goal was achieved."


async def recheck(session: Session, channel: JobChannel) -> None:
    goal = session.goal
    if (
        not goal
        or goal.status != "achieved"
        or not (passed := await session.files.find(goal, ACHIEVED))
    ):
        return
    present = await session.files.take(goal, PRESENT)
    if present == passed or ("rechecked", goal.id, present) in session.done_once:
        return
    bench = replace(bench_for(session, channel, goal), may_try=None)
    bench.memory.done.clear()
    outcome = (await review(bench, passed, present, goal)).review
    results = outcome.checks
    causes = [failure_of(each) for each in results if not each.passed]
    causes += [objection_to(outcome.findings)] if outcome.findings else []
    problems = [f"Now {'; '.join(causes)}."] if causes else []
    if session.goal is not goal:  # the user has changed the goal meanwhile
        return
    if problems:
        session.dispatch(events.Outdated(" ".join([_CHANGED, *problems])))
    else:
        session.done_once.add(("rechecked", goal.id, present))
        still = " Its checks still pass." if results else ""
        session.emit(Noticed(f"{_CHANGED}{still} The judge has not seen these changes."))
