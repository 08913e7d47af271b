"""The job that follows each turn. It decides whether the goal is achieved."""

from dataclasses import replace

from goaltui.goal.decision import Observation, decide
from goaltui.goal.events import Failed, Judged
from goaltui.goal.state import Goal, Verdict
from goaltui.review.panel import Panel
from goaltui.review.review import Bench, assess
from goaltui.session.file_history import ACHIEVED
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.jobs.evidence import changed_while_judged, gather_evidence
from goaltui.session.session import Session
from goaltui.util.threads import abandonable

TRIES = 3  # if the files change while they are judged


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
    bench = Bench(session.copies, session.prover, channel.busy, panel)
    for _ in range(TRIES):
        work = await gather_evidence(session, channel)  # this runs the checks
        goal = channel.goal
        if check := session.progress.hanging_check(goal.checks):
            fix = "Find out why it hangs, or raise the check_timeout setting."
            return Failed("stalled", f"The check `{check}` did not finish twice in a row. {fix}")

        reviewed = await assess(bench, work)
        verdict, work = reviewed.verdict, reviewed.work
        if not reviewed.is_done:
            open_keys = _open_keys(goal, verdict, work.seen)
            await abandonable(session.unfinished_goals.store, goal, open_keys)
            return Judged(verdict, work.seen)
        if not await session.files.have_changed(goal, ACHIEVED):
            late = await changed_while_judged(session, goal)
            return Judged(verdict, replace(work.seen, unexamined=work.seen.unexamined + late))
    return Judged(verdict, replace(work.seen, files_kept_changing=True))


def _open_keys(goal: Goal, verdict: Verdict, seen: Observation) -> tuple[str, ...]:
    """Returns the keys of the changes to tests that nothing has allowed yet."""
    changes = decide(goal, verdict, seen).findings if seen.proof else seen.numbered
    return tuple(finding.key for finding in changes)
