"""Carries out the commands that the board sends."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, assert_never

from goaltui.backlog import editing
from goaltui.backlog.api import Backlog
from goaltui.backlog.pull_requests import Proposal
from goaltui.backlog.rows import Row
from goaltui.cards.backlog import board_row
from goaltui.goal.state import Goal
from goaltui.protocol import board
from goaltui.session.commands import queueing, review
from goaltui.session.failures import explain
from goaltui.session.session import Session
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.util.text import count
from goaltui.util.threads import abandonable, to_the_end

POLL_SECONDS = 0.5


class BoardCommands:
    """Each command runs beside the session's own work."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._backlog = Backlog(session.project_folder)
        self._polling: asyncio.Task[None] | None = None
        self._selected: str | None = None
        self._changed = asyncio.Event()
        self._merging: dict[str, str] = {}  # what each goal's merge is doing
        self._in_order = asyncio.Lock()  # so that quick keys take effect as they were pressed
        self._one_merge = asyncio.Lock()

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
            case board.MergeAll():
                background.start_service(self._report(self._merge(None), None))
            case board.EditGoal(goal_id):
                background.start_service(self._report(self._open_editor(goal_id), goal_id))
            case board.SaveEdit():
                background.start_quietly(self._report(self._save(command), command.goal_id))
            case board.ActOnGoal(None, action, comment):
                await review.act_on_own_goal(self._session, action, comment)
            case board.ActOnGoal(str(goal_id), "merge"):
                background.start_service(self._report(self._merge(goal_id), goal_id))
            case board.ActOnGoal(str(goal_id), "pull_request"):
                background.start_service(self._report(self._propose(goal_id), goal_id))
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
        if not merging:
            self._backlog.notice_merged()
        rows = self._backlog.rows()
        return [
            board.BoardUpdated(tuple(self._board_row(row, merging.get(row.id)) for row in rows)),
            *(board.GoalPreviewed(row.id, self._goal(row)) for row in rows if row.id == selected),
        ]

    def _goal(self, row: Row) -> Goal:
        """Returns the stored goal in the queue's state, which is newer if its process has ended."""
        goal, work = self._backlog.goal(row.id), self._backlog.store.work(row.id)
        if goal is None or work.edited:
            goal = goal or Goal(row.id, work.text)
            goal = replace(goal, text=work.text, subgoals=work.subgoals, checks=work.checks)
        if row.status == "paused":
            return replace(
                goal, status="paused", reason=row.reason, detail=goal.detail or row.detail
            )
        if row.status in ("queued", "running") or goal.status == "paused":
            return replace(goal, status="active", reason=None)
        return goal

    def _board_row(self, row: Row, merge_step: str | None) -> board.BoardRow:
        shown = board_row(row)
        if row.status == "achieved" and merge_step:
            return replace(shown, status="merging", detail=merge_step, merge_failed=False)
        is_live = row.status == "running"
        return replace(shown, socket=str(self._backlog.socket(row.id))) if is_live else shown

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
            ids, said = await queueing.add(self._session, self._backlog, text)
        self._changed.set()
        if ids:
            await to_the_end(self._backlog.start, ids)
        return ". ".join(said) + "."

    async def _review(self, goal_id: str) -> None:
        def read() -> board.ReviewOpened:
            diffs = review.split_diff(self._backlog.diff(goal_id))
            return review.review_of(goal_id, self._goal(self._backlog.row(goal_id)), diffs)

        self._session.emit(await abandonable(read))

    async def _merge(self, goal_id: str | None) -> str | None:
        """Lands the goal or, with None, every achieved one."""

        def note(step: str) -> None:
            self._merging.update(dict.fromkeys(ids, step))
            self._changed.set()

        rows = [] if goal_id else await abandonable(self._backlog.rows)
        ids = [goal_id] if goal_id else [row.id for row in rows if row.status == "achieved"]
        if not (ids := [each for each in ids if each not in self._merging]):
            return None
        note("Waiting to merge")
        try:
            async with self._one_merge:
                wanted = ids if goal_id else None
                results = await self._backlog.land(wanted, self._session.settings, note)
        finally:
            for each in ids:
                del self._merging[each]
        failures = [result.message for result in results.values() if not result.merged]
        landed = f"Merged {count(len(results) - len(failures), 'goal')}."
        if failures:
            raise UserError(" ".join(failures if goal_id else [landed, *failures]))
        return results[goal_id].message if goal_id in results else landed

    async def _propose(self, goal_id: str) -> str:
        self._session.emit(board.ActionFinished(f"Pushing goal {goal_id}…", True, goal_id))
        async with self._one_merge:
            return await abandonable(lambda: Proposal(self._backlog, goal_id).open())

    async def _open_editor(self, goal_id: str) -> None:
        def read() -> board.EditorOpened:
            if self._backlog.row(goal_id).status == "achieved":
                return board.EditorOpened(goal_id, "message", self._backlog.commit_message(goal_id))
            return board.EditorOpened(goal_id, "goal", editing.as_form(self._backlog, goal_id))

        self._session.emit(await abandonable(read))

    async def _save(self, edit: board.SaveEdit) -> str | None:
        try:
            async with self._in_order:
                if edit.part == "message":
                    await to_the_end(self._backlog.set_commit_message, edit.goal_id, edit.text)
                else:
                    await to_the_end(editing.from_form, self._backlog, edit.goal_id, edit.text)
        except UserError as error:
            self._session.emit(board.EditorOpened(edit.goal_id, edit.part, edit.text, str(error)))
            return None
        return f"Saved goal {edit.goal_id}."

    async def _act(self, goal_id: str, action: board.Action, comment: str) -> str:
        async with self._in_order:
            text, start = await to_the_end(self._apply, goal_id, action, comment)
        self._changed.set()
        if start is not None:
            await to_the_end(self._backlog.start, start)
        return text

    def _apply(
        self, goal_id: str, action: board.Action, comment: str
    ) -> tuple[str, list[str] | None]:
        """Returns what to tell the user, and the goals to start, if any. An empty list is all."""
        backlog, row = self._backlog, self._backlog.row(goal_id)
        match action:
            case "pause":
                backlog.pause(goal_id)
                return f"Paused goal {goal_id}.", None
            case "drop":
                return backlog.drop(goal_id), None
            case "accept" if row.status == "achieved":
                return f"Goal {goal_id} stays on the branch {row.branch} until you merge it.", None
            case "accept":
                with self._sharing_hosts(goal_id):
                    backlog.accept(goal_id)
                text = f"Accepted what was flagged in goal {goal_id}. It goes on."
            case "resume" | "send_back":
                with self._sharing_hosts(goal_id):
                    backlog.resume(goal_id, comment)
                state = "is back with the agent" if row.session else "starts as soon as it can"
                text = f"Goal {goal_id} {state}."
            case "commit" | "merge" | "pull_request":
                raise UserError(f"Goal {goal_id} is committed on its branch when it is achieved.")
            case _:
                assert_never(action)
        return text, [] if row.status == "queued" else self._with_waiting(goal_id)

    @contextmanager
    def _sharing_hosts(self, goal_id: str) -> Iterator[None]:
        """Gives the goal this session's hosts, such as those of /allow, as it is queued again."""
        with self._backlog.store.transaction():
            yield
            editing.allow_hosts(self._backlog, goal_id, self._session.hosts.entries)

    def _with_waiting(self, goal_id: str) -> list[str]:
        """Returns the goal, and the queued goals that wait for it."""
        ids, rows = {goal_id}, [row for row in self._backlog.rows() if row.status == "queued"]
        while more := {row.id for row in rows if ids.intersection(row.after)} - ids:
            ids |= more
        return sorted(ids)
