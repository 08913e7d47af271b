"""The job that follows each turn: run the checks, ask the judge, and check again."""

from dataclasses import replace

from goaltui.goal.decision import decide
from goaltui.goal.events import Failed, Judged
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.jobs.evidence import gather_evidence
from goaltui.session.session import Session
from goaltui.workers.judge import Judge


async def review(session: Session, channel: JobChannel) -> Judged | Failed:
    session.commands_ended = session.shell.jobs_ended
    evidence = await gather_evidence(session, channel)
    if check := session.progress.hanging_check(channel.goal.checks):
        fix = "Find out why it hangs, or raise the check_timeout setting."
        return Failed("stalled", f"The check `{check}` did not finish twice in a row. {fix}")
    verdict = await session.judge.ask(Judge(channel, session.settings, evidence))
    seen = evidence.seen
    if seen.jobs_running and decide(channel.goal, verdict, seen).verdict.verdict == "done":
        if await session.files.have_changed(channel.goal):  # a background command changed them
            seen = (await gather_evidence(session, channel)).seen
        seen = replace(seen, jobs_running=False)
    return Judged(verdict, seen)
