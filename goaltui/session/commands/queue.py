"""/queue, and the commands that the board sends."""

import asyncio
import re
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, assert_never

from goaltui import config
from goaltui.goal.state import Goal
from goaltui.protocol import Noticed, board
from goaltui.session import entries
from goaltui.session.commands import review
from goaltui.session.failures import explain
from goaltui.session.session import Session
from goaltui.util.errors import UserError
from goaltui.util.threads import abandonable, to_the_end

if TYPE_CHECKING:  # a session that never uses the queue does not import it
    from goaltui.backlog.api import Backlog
    from goaltui.backlog.rows import Row

POLL_SECONDS = 0.5

_LIST_ITEM = re.compile(r"\s*([-*+]|\d+[.)])\s")


async def queue(session: Session, text: str) -> None:
    async def start() -> None:
        await to_the_end(backlog.start)

    if not text:
        session.emit(board.BoardOpened())
        return
    backlog = _open_backlog(session)
    added = await _add(session, backlog, text)
    hint = "It runs in its own git worktree, also after you quit. /queue opens the board."
    session.emit(Noticed(f"{text}\n{hint}", title=added))
    session.background.start_quietly(start())


class BoardCommands:
    """Carries out the board's commands. Each runs beside the session's own work."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._polling: asyncio.Task[None] | None = None
        self._selected: str | None = None
        self._changed = asyncio.Event()
        self._merging: dict[str, str] = {}  # what each goal's merge is doing
        self._in_order = asyncio.Lock()  # so that quick keys take effect as they were pressed
        self._one_merge = asyncio.Lock()

    @cached_property
    def _backlog(self) -> "Backlog":
        return _open_backlog(self._session)

    async def handle(self, command: board.BoardCommand) -> None:
        background = self._session.background
        match command:
            case board.WatchBoard(True, str(selected)) if self._polling:
                self._selected = selected
                self._changed.set()
            case board.WatchBoard(watching, selected):
                if self._polling:
                    self._polling.cancel()
                self._selected = selected
                self._polling = background.start_service(self._poll()) if watching else None
            case board.QueueGoal(text):
                background.start_quietly(self._report(self._add(text), None, text))
            case board.ReviewGoal(None):
                await review.review(self._session, "")
            case board.ReviewGoal(str(goal_id)):
                background.start_service(self._report(self._review(goal_id), goal_id))
            case board.ActOnGoal(None, action, comment):
                await review.act_on_own_goal(self._session, action, comment)
            case board.ActOnGoal(str(goal_id), "merge"):
                background.start_service(self._report(self._merge(goal_id), goal_id))
            case board.ActOnGoal(str(goal_id), action, comment):
                work = self._act(goal_id, action, comment)
                background.start_quietly(self._report(work, goal_id, comment))

    async def _poll(self) -> None:
        """Sends what has changed. Other processes change the queue, so it must poll."""
        sent: list[board.BoardEvent] = []
        while True:
            self._changed.clear()
            try:
                latest = await abandonable(self._read, self._selected, dict(self._merging))
            except Exception as error:
                latest = [board.ActionFinished(explain(error), ok=False)]
            for event in latest:
                if event not in sent:
                    self._session.emit(event)
            sent = latest
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._changed.wait()

    def _read(self, selected: str | None, merging: dict[str, str]) -> list[board.BoardEvent]:
        rows = self._backlog.rows()
        return [
            board.BoardUpdated(tuple(self._board_row(row, merging.get(row.id)) for row in rows)),
            *(board.GoalPreviewed(row.id, self._goal(row)) for row in rows if row.id == selected),
        ]

    def _goal(self, row: "Row") -> Goal:
        """Returns the stored goal in the queue's state, which is newer if its process has ended."""
        goal = self._backlog.goal(row.id) or Goal(row.id, row.text)
        if row.status == "paused":
            return replace(
                goal, status="paused", reason=row.reason, detail=goal.detail or row.detail
            )
        if row.status in ("queued", "running") or goal.status == "paused":
            return replace(goal, status="active", reason=None)
        return goal

    def _board_row(self, row: "Row", merge_step: str | None) -> board.BoardRow:
        return board.BoardRow(
            row.id,
            row.text,
            "merging" if merge_step else row.status,
            row.reason,
            merge_step or row.detail,
            row.turns,
            row.cost,
            row.files,
            row.branch,
            row.merge_failed,
            str(self._backlog.socket(row.id)) if row.status == "running" else "",
        )

    async def _report(
        self, work: Coroutine[Any, Any, str | None], goal_id: str | None, typed: str = ""
    ) -> None:
        """Tells the screen how the work went. If it was refused, what was typed goes back."""
        try:
            if text := await work:
                self._session.emit(board.ActionFinished(text, True, goal_id))
        except Exception as error:
            self._session.emit(board.ActionFinished(explain(error), False, goal_id, typed))
        self._changed.set()

    async def _add(self, text: str) -> str:
        async with self._in_order:
            added = await _add(self._session, self._backlog, text)
        self._changed.set()
        await to_the_end(self._backlog.start)
        return f"{added}."

    async def _review(self, goal_id: str) -> None:
        def read() -> board.ReviewOpened:
            diffs = review.split_diff(self._backlog.diff(goal_id))
            return review.review_of(goal_id, self._goal(self._backlog.row(goal_id)), diffs)

        self._session.emit(await abandonable(read))

    async def _merge(self, goal_id: str) -> str | None:
        def note(step: str) -> None:
            self._merging[goal_id] = step
            self._changed.set()

        if goal_id in self._merging:
            return None
        note("Waiting to merge")
        try:
            async with self._one_merge:
                result = await self._backlog.merge(goal_id, self._session.settings, note)
        finally:
            del self._merging[goal_id]
        if not result.merged:
            raise UserError(result.message)
        return result.message

    async def _act(self, goal_id: str, action: board.Action, comment: str) -> str:
        async with self._in_order:
            text, queued = await to_the_end(_apply, self._backlog, goal_id, action, comment)
        self._changed.set()
        if queued:
            await to_the_end(self._backlog.start)
        return text


def _apply(
    backlog: "Backlog", goal_id: str, action: board.Action, comment: str
) -> tuple[str, bool]:
    """Returns what to tell the user, and whether the goal now waits for a runner."""
    row = backlog.row(goal_id)
    match action:
        case "pause":
            backlog.pause(goal_id)
            return f"Paused goal {goal_id}.", False
        case "drop":
            return backlog.drop(goal_id), False
        case "accept" if row.status == "achieved":
            return f"Goal {goal_id} stays on the branch {row.branch} until you merge it.", False
        case "accept":
            backlog.accept(goal_id)
            return f"Accepted what was flagged in goal {goal_id}. It goes on.", True
        case "resume" | "send_back":
            backlog.resume(goal_id, comment)
            state = "is back with the agent" if row.session else "starts as soon as it can"
            return f"Goal {goal_id} {state}.", True
        case "commit" | "merge":
            raise UserError(f"Goal {goal_id} is committed on its branch when it is achieved.")
        case _:
            assert_never(action)


async def _add(session: Session, backlog: "Backlog", text: str) -> str:
    """Adds a goal, or each item of a Markdown list, with the session's settings.

    Checks that wait for the next goal apply to every queued goal, and subgoals only to this one.
    """
    upcoming, settings = session.state.upcoming, session.settings
    flags = {**session.flags, "model": settings.model, "judge_model": settings.judge_model}
    at_launch = config.load(session.flags)
    for name in ("max_turns", "max_cost", "max_time"):  # /budget
        if getattr(settings, name) != getattr(at_launch, name):
            flags[name] = getattr(settings, name)
    if session.hosts.entries:  # /allow
        flags["allowed_hosts"] = session.hosts.entries
    details = upcoming.subgoals, upcoming.checks, (), flags
    if _LIST_ITEM.match(text):
        ids = await to_the_end(backlog.add_list, text, *details)
    else:
        ids = [await to_the_end(backlog.add, text, *details)]
    if upcoming.subgoals:
        session.write(entries.UpcomingStored((), upcoming.checks))
    return f"Queued as goal {ids[0]}" if len(ids) == 1 else f"Queued as goals {ids[0]} to {ids[-1]}"


def _open_backlog(session: Session) -> "Backlog":
    from goaltui.backlog.api import Backlog

    return Backlog(session.project_folder)
