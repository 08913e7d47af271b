"""Runs a goal's checks on its start, or finds one, and stores the results."""

import asyncio
from contextlib import aclosing
from functools import partial

from goaltui.agent import prompts
from goaltui.goal import events
from goaltui.goal.state import CheckResult
from goaltui.proof.checking import as_first_run
from goaltui.protocol import CheckTried, Noticed
from goaltui.review.bench import Bench
from goaltui.session.file_history import CHECKED
from goaltui.session.jobs.bench import bench_for
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.session import Session
from goaltui.snapshots.store import BASELINE
from goaltui.util.text import one_line


async def try_checks(session: Session, channel: JobChannel) -> None:
    goal = channel.goal
    bench, tree = bench_for(session, channel, goal), await session.files.current_tree(goal)
    results = [await _try(session, channel, bench, tree, command) for command in goal.checks]
    if goal.checks and tree:  # what a check wrote is not the agent's work
        await session.files.measure_from(channel.goal, CHECKED)
    elif base := await session.files.find(goal, BASELINE):
        results.append(await _find(session, bench, base))
    if known := [result for result in results if result]:
        session.note(prompts.at_the_start(known))


async def _try(
    session: Session, channel: JobChannel, bench: Bench, tree: str | None, command: str
) -> CheckResult | None:
    channel.busy(f"trying the check: {one_line(command, 80)}")
    if first_run := session.first_runs.pop(command, None):
        await asyncio.wait([first_run])  # it must not see the agent's first changes
    if command not in session.checks.tried:
        run = partial(session.checks.run, command)
        start = await (bench.memory.starts.get(tree, command, run) if tree else run())
        session.checks.tried[command] = result = as_first_run(start, found=False)
        session.progress.checks_ran([result])
        session.emit(CheckTried(result))
    return session.checks.tried[command]


async def _find(session: Session, bench: Bench, base: str) -> CheckResult | None:
    memory = bench.memory
    async with aclosing(bench.runs_on(base)) as runs:
        found = await memory.finder.find(runs, [base], bench.may_try) if bench.may_try else None
    if not (found and found.runs_tests):
        session.emit(Noticed(_no_tests(session, memory.finder.hung), "warning"))
        return None
    result = as_first_run(found.run, found=True)
    session.dispatch(events.CheckFound(result.command))
    session.progress.checks_ran([result])
    session.emit(CheckTried(result))
    return result


def _no_tests(session: Session, hung: str | None) -> str:
    cause = f"`{one_line(hung, 80)}` did not finish" if hung else "None of the project's tests run"
    how = "/check COMMAND" if session.questions.attended else "--check COMMAND"
    return f"{cause} here, so this goal has no check yet. {how} gives it one."
