"""The job that follows each turn. It decides whether the goal is achieved."""

from functools import partial

from goaltui.goal.decision import Observation, decide
from goaltui.goal.events import Failed, Judged
from goaltui.goal.state import Goal, Verdict
from goaltui.review.panel import Panel
from goaltui.review.review import review as review_change
from goaltui.review.work import Work
from goaltui.session.file_history import ACHIEVED
from goaltui.session.jobs.bench import bench_for
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.jobs.evidence import Turn, add_facts, changed_while_judged, take_stock
from goaltui.session.session import Session
from goaltui.util.records import replace
from goaltui.util.threads import abandonable

TRIES = 3  # if the files change while they are judged


class _Hangs(Exception):
    """The message is the check's command."""


async def review(session: Session, channel: JobChannel) -> Judged | Failed:
    """Runs the checks, asks the judge, and after `done` proves and examines the work."""
    session.commands_ended = session.shell.jobs_ended
    may_run_commands = session.permissions.mode != "ask" or session.permissions.allow_everything
    panel = Panel(
        session.judge,
        channel,
        session.settings,
        session.judge_tools,
        session.workspace,
        may_run_commands,
    )
    bench = replace(bench_for(session, channel, channel.goal), panel=panel)
    for _ in range(TRIES):
        goal = channel.goal
        channel.busy("taking a snapshot")
        turn = await take_stock(session, goal)
        if turn.changed_unseen:
            bench.memory.done.clear()
        try:
            reviewed = await review_change(
                bench, turn.base, turn.tree, goal, partial(_facts, session, turn)
            )
        except _Hangs as check:
            fix = "Find out why it hangs, or raise the check_timeout setting."
            return Failed("stalled", f"The check `{check}` did not finish twice in a row. {fix}")
        verdict, work = reviewed.verdict, reviewed.work
        if not reviewed.is_done:
            open_keys = _open_keys(goal, verdict, work.seen)
            await abandonable(session.unfinished_goals.store, goal, open_keys)
            return Judged(verdict, work.seen)
        if not await session.files.have_changed(goal, ACHIEVED):
            late = await changed_while_judged(session, goal)
            return Judged(verdict, replace(work.seen, unexamined=work.seen.unexamined + late))
    return Judged(verdict, replace(work.seen, files_kept_changing=True))


async def _facts(session: Session, turn: Turn, work: Work) -> Work:
    work = await add_facts(session, turn, work)
    if check := session.progress.hanging_check(result.command for result in work.seen.checks):
        raise _Hangs(check)
    return work


def _open_keys(goal: Goal, verdict: Verdict, seen: Observation) -> tuple[str, ...]:
    """Returns the keys of the changes to tests that nothing has allowed yet."""
    changes = decide(goal, verdict, seen).findings if seen.proof else seen.numbered
    return tuple(finding.key for finding in changes)
