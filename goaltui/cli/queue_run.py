"""`goaltui queue run`."""

import asyncio
import gc
import os
import select
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from goaltui import config
from goaltui.agent import choice
from goaltui.backlog import editing
from goaltui.backlog.api import Backlog
from goaltui.backlog.preview import Preview
from goaltui.backlog.rows import PROVED, Row, Status
from goaltui.cli import queue_report
from goaltui.cli.detach_notice import Notice
from goaltui.cli.detach_process import leave_terminal
from goaltui.cli.queue_arguments import DEFAULT_JOBS
from goaltui.cli.queue_report import say
from goaltui.runner.goal_process import RunOptions, pursue
from goaltui.runner.scheduler import CostCap, Runner
from goaltui.sandbox.choice import sandbox_for_checks
from goaltui.session.launch import Launch
from goaltui.session.lifecycle import make_model, require_unattended
from goaltui.session.notify import notify
from goaltui.util import signals, system
from goaltui.util.errors import AFTER_SIGNAL, PAUSED, SUCCESS, UserError

ANSWER_SECONDS = 30  # the user may have left already
_IN_BACKGROUND = """The queue is running in the background.
To see the report: goaltui queue
To watch: goaltui attach
To pause every goal: goaltui queue stop"""


def main(backlog: Backlog, flags: dict[str, Any], options: dict[str, Any]) -> int:
    jobs = config.parse("max_turns", options.get("jobs", DEFAULT_JOBS), "--jobs")
    settings = config.load(flags)
    given = options.get("total_cost", settings.queue_max_cost)
    cap = CostCap(backlog.store, most := config.parse("max_cost", given, "--max-cost"))
    runner = Runner(backlog, jobs, cap, options.get("ids", ()))
    takes_all = not options.get("queued_only")
    waiting = [r for r in runner.rows() if r.status == "queued" or (takes_all and r.interrupted)]
    preview = Preview(backlog, waiting, flags)
    preview.require_programs()
    backlog.project.git.require_version(2, 38)  # for combining
    asyncio.run(_require_set_up(backlog, preview.settings.values()))
    if waiting:
        uncounted = choice.cost_warnings(preview.settings.values())
        say("\n! ".join([preview.text(jobs, most), *uncounted]))
        _offer_registries(backlog, preview.without_registries())
        say("")
    if takes_all:
        runner.queue_interrupted()
    if not options.get("detach"):
        code = work_through(backlog, runner, RunOptions(cap, flags), _Progress(runner.rows()).show)
        say("\n".join(filter(None, (f"\n{queue_report.as_text(runner.rows())}", cap.reached()))))
        return code
    work = (backlog, runner, RunOptions(cap, flags), Notice(settings), settings)
    if _go_to_background(backlog):
        system.exec_if_needed(_work_in_background, work)
        _work_in_background(*work)
    return SUCCESS


def _work_in_background(
    backlog: Backlog, runner: Runner, options: RunOptions, notice: Notice, settings: config.Settings
) -> None:
    work_through(backlog, runner, options)
    summary = f"The queue has finished: {queue_report.summary(runner.rows())}"
    detail = ". ".join(filter(None, (summary, options.cap.reached())))
    _announce_end(backlog, detail, notice, settings)


def work_through(
    backlog: Backlog,
    runner: Runner,
    options: RunOptions,
    on_rows: Callable[[list[Row]], None] = lambda _: None,
) -> int:
    """Runs the goals until none is left or a signal comes. Returns the exit code."""
    received: list[int] = []

    def stop(number: int) -> None:
        received.append(number)
        runner.stop()

    signals.on_ending(stop)
    gc.freeze()  # a collection would copy the memory that the goals' processes share
    runner.run(partial(pursue, backlog, options), on_rows)
    if all(row.status in (*PROVED, "dropped") for row in runner.rows()):
        return SUCCESS
    return AFTER_SIGNAL + received[0] if received else PAUSED


async def _require_set_up(backlog: Backlog, each_goal: Iterable[config.Settings]) -> None:
    """Refuses a missing key, agent or sandbox at once. What it imports, all goals share."""
    for settings in {(e.base_url, e.permissions, e.agents): e for e in each_goal}.values():
        launch = Launch(backlog.project.top, settings)
        model = make_model(launch)
        try:
            await require_unattended(launch, model)
        finally:
            if model:
                await model.close()
        sandbox = sandbox_for_checks(launch.workspace, settings)
        await choice.load(*settings.agents)
        await choice.try_out(settings, launch.workspace, sandbox, *settings.agents)


def _offer_registries(backlog: Backlog, ids: list[str]) -> None:
    if not ids:
        return
    say("! With no hosts, a goal cannot install a package. --allow-host registries lets it.")
    try:
        is_in_foreground = os.tcgetpgrp(0) == os.getpgrp() and os.isatty(1)
    except OSError:
        return
    if is_in_foreground:
        say(f"Allow the package registries now? [y/N] (no after {ANSWER_SECONDS} seconds)")
        answered = select.select([sys.stdin], [], [], ANSWER_SECONDS)[0]
        if answered and sys.stdin.readline().strip().lower() in ("y", "yes"):
            for goal_id in ids:
                with suppress(UserError):  # another run has started it meanwhile
                    editing.allow_hosts(backlog, goal_id, ["registries"])
            say("The goals may reach the package registries.")


def _go_to_background(backlog: Backlog) -> bool:
    """Forks, and returns whether this is the process that goes on."""
    backlog.store.close()
    has_left, leaving = os.pipe()
    if is_child := os.fork() == 0:
        leave_terminal()
    os.close(leaving)
    os.read(has_left, 1)  # until then, closing the terminal would end the child too
    os.close(has_left)
    if not is_child:
        say(_IN_BACKGROUND)
    return is_child


def _announce_end(backlog: Backlog, detail: str, notice: Notice, settings: config.Settings) -> None:
    notice.send(detail)
    if settings.notify_command:
        payload = {"type": "queue_finished", "goal": None, "reason": None, "detail": detail}
        with suppress(UserError, OSError):  # there is nowhere left to report it
            asyncio.run(notify(settings.notify_command, payload, backlog.project.top))


class _Progress:
    """Prints a line whenever a goal's status changes."""

    def __init__(self, rows: list[Row]) -> None:
        self._seen: dict[str, Status] = {
            row.id: row.status for row in rows if row.status != "running"
        }

    def show(self, rows: list[Row]) -> None:
        for row in rows:
            if self._seen.get(row.id) != row.status:
                self._seen[row.id] = row.status
                say(queue_report.headline(row))
