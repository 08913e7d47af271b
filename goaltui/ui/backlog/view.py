"""Shows the board or a review, and turns their keys into commands for the core."""

import time
from collections.abc import Callable
from functools import partial

from textual.app import ComposeResult
from textual.events import Key, Paste
from textual.widget import Widget

from goaltui.cards.backlog import mark, state_name
from goaltui.goal.state import Goal
from goaltui.protocol import board
from goaltui.protocol.board import ActOnGoal, BoardRow, ReviewOpened
from goaltui.ui.backlog.action_bar import ActionBar
from goaltui.ui.backlog.review import LINE_KEYS, PAGE_KEYS, ReviewView
from goaltui.ui.backlog.states import Hint, actions, awaits_review
from goaltui.ui.backlog.table import BoardTable
from goaltui.ui.footer import COLOURS, STATES

READING_SECONDS = 0.5  # a review that opened by itself ignores actions for this long
KEY_ACTIONS: dict[str, board.Action] = {
    "p": "pause",
    "r": "resume",
    "a": "accept",
    "b": "send_back",
    "f": "send_back",
    "c": "commit",
    "m": "merge",
    "P": "pull_request",
    "d": "drop",
}


class BacklogView(Widget):
    DEFAULT_CSS = """
    BacklogView, ReviewView { height: 1fr; }
    BacklogView > .table { height: 1fr; }
    FileList { layer: panes; width: 30%; max-width: 56; }
    FileList.covering { layer: cover; width: 100%; max-width: 100%; }
    """

    def __init__(
        self,
        send: Callable[[board.BoardCommand], None],
        watch: Callable[[BoardRow], None],
        close: Callable[[], None],
    ) -> None:
        """`watch` opens a running goal's session, and `close` goes back to the user's own."""
        super().__init__()
        self._send, self._watch, self._close = send, watch, close
        self._table = BoardTable(self._update, self._open_selected)
        self._table_area = Widget(self._table, classes="table")
        self._review_view = ReviewView()
        self._bar = ActionBar()
        self._review: ReviewOpened | None = None
        self._awaited: str | None = None  # the goal whose review has been asked for
        self._previewed: str | None = None
        self._ignore_until = 0.0
        self._update()

    def compose(self) -> ComposeResult:
        yield from (self._table_area, self._review_view, self._bar)

    @property
    def merging(self) -> bool:
        return any(row.status == "merging" for row in self._table.all)

    @property
    def _reviewed(self) -> str | None:
        return self._review.goal_id if self._review else None

    def warn(self, text: str) -> None:
        self._bar.say(text, "warning")

    def show(self, event: board.BoardEvent) -> None:
        match event:
            case board.BoardOpened():
                self._review = self._awaited = self._previewed = None
                self._table.start_afresh()
                self._send(board.WatchBoard())
            case board.BoardUpdated(rows):
                before = self._table.selected
                self._table.show(rows)
                self._renew_review(before)
            case board.GoalPreviewed():
                self._table.preview(event)
            case board.ReviewOpened(goal_id) if goal_id in (None, self._awaited):
                self._show_review(event)
            case board.EditorOpened(goal_id, part, text, problem):
                title = "Edit the commit message of" if part == "message" else "Edit"
                save = partial(self._save, goal_id, part)
                self._bar.edit(f"{title} goal {goal_id}", text, save, problem)
            case board.ActionFinished(text, ok, goal_id, comment):
                self._bar.say(text, "good" if ok else "bad")
                self._bar.keep_text(comment)
                if not ok and goal_id and goal_id == self._awaited:
                    self._review = self._awaited = None
        self._update()

    def handle(self, event: Key | Paste) -> bool:
        """Returns False for "/", which starts a command for the user's own session."""
        if self._bar.handle(event) or isinstance(event, Paste):
            return True
        if event.character == "/":
            return False
        if not (self._review and self._review_view.press(event.key)):
            self._press(event.key)
        self._update()
        return True

    def _press(self, key: str) -> None:
        self._bar.say("")
        if key in ("escape", "ctrl+c", "q"):
            self._go_back()
        elif key in ("question_mark", "f1"):
            self._bar.show_keys()
        elif any(key == hint.key for hint in self._actions()):
            if not self._awaited and time.monotonic() >= self._ignore_until:
                self._start_action(key)
        elif not self._review:
            self._press_on_board(key)
        elif key in ("tab", "shift+tab") and self._reviewed:
            self._review_next(1 if key == "tab" else -1)

    def _press_on_board(self, key: str) -> None:
        if key in LINE_KEYS:
            self._table.scroll_rows(LINE_KEYS[key])
        elif key in PAGE_KEYS:
            self._table.page(PAGE_KEYS[key])
        elif key in ("home", "end"):
            self._table.scroll_rows(len(self._table.goals) * (1 if key == "end" else -1))
        elif key == "enter":
            self._open_selected()
        elif key == "v" and (row := self._table.selected):
            self.open_review(row.id)
        elif key == "n":
            self._bar.ask_for_text("New goal", lambda text: self._send(board.QueueGoal(text)))
        elif key == "s":
            self._bar.search(self._table.search, self._table.narrow)
        elif key == "M" and self._mergeable():
            self._send(board.MergeAll())

    def _mergeable(self) -> int:
        """A search turns the key off, since it would merge goals that are not shown."""
        return 0 if self._table.search else sum(row.status == "achieved" for row in self._table.all)

    def _open_selected(self) -> None:
        if row := self._table.selected:
            self._watch(row) if row.status == "running" else self.open_review(row.id)

    def _go_back(self) -> None:
        if self._table.search and not self._review:
            self._table.narrow("")
            return
        on_board = self._reviewed is None
        self._review = self._awaited = None
        if on_board:
            self._close()

    # Reviews

    def open_review(self, goal_id: str) -> None:
        self._table.select(goal_id)
        self._awaited = goal_id
        self._send(board.ReviewGoal(goal_id))

    def _show_review(self, review: ReviewOpened) -> None:
        if review.goal_id:
            self._table.select(review.goal_id)  # actions always go to the selected goal
            if self._review:
                self._ignore_until = time.monotonic() + READING_SECONDS
            if (row := self._table.selected) and row.merge_failed:
                self._bar.say(row.detail, "bad")
        self._review, self._awaited = review, None
        rows = (row for row in self._table.all if row.id == review.goal_id)
        self._review_view.show(review, next(rows, None))

    def _renew_review(self, before: BoardRow | None) -> None:
        """Reads the review again if its goal has just stopped, because its files have changed."""
        row = self._table.selected
        was_live = before and before.status in ("queued", "running")
        if was_live and row and awaits_review(row) and self._reviewed == row.id:
            self.open_review(row.id)

    def _review_next(self, direction: int) -> None:
        """Opens the next goal that waits for the user, or the board if there is none."""
        rows = self._table.goals[::direction]
        later = rows[rows.index(self._table.selected) + 1 :] if self._table.selected else ()
        if row := next((row for row in later if awaits_review(row) and row.turns), None):
            self.open_review(row.id)
        else:
            self._review = self._awaited = None

    # Actions

    def _actions(self) -> list[Hint]:
        if self._review and not self._review.goal_id:
            return _own_actions(self._review.goal)
        row = self._table.selected
        if self._review and row and row.id != self._review.goal_id:
            return []  # its row is no longer shown
        keep = self._review and row and row.status == "achieved" and not row.merge_failed
        return [*actions(row), *[Hint("a", "keep for later", 1)] * bool(keep)] if row else []

    def _start_action(self, key: str) -> None:
        own = self._review is not None and self._review.goal_id is None
        goal_id = None if own or not self._table.selected else self._table.selected.id
        name = f"goal {goal_id}" if goal_id else "the goal"
        if key == "e" and goal_id:
            self._send(board.EditGoal(goal_id))
            return
        finish = partial(self._finish_action, goal_id, KEY_ACTIONS[key])
        if key == "b" and goal_id and (row := self._table.selected) and row.reason == "blocked":
            self._bar.ask_for_text(f"Your answer to {name}", finish)
        elif key == "P":
            self._bar.confirm(f"Push {name}, and open or update its pull request?", finish)
        elif key == "b":
            self._bar.ask_for_text(f"Send {name} back: what should the agent do?", finish)
        elif key == "d":
            self._bar.confirm(f"Drop {name}? You will be told how to get its work back.", finish)
        else:
            finish()

    def _finish_action(self, goal_id: str | None, action: board.Action, comment: str = "") -> None:
        self._send(ActOnGoal(goal_id, action, comment))
        if goal_id is None:
            self._go_back()  # the session's transcript shows what happens next
        elif self._review:
            self._review_next(1)
        self._update()

    def _save(self, goal_id: str, part: board.Editable, text: str) -> None:
        self._send(board.SaveEdit(goal_id, part, text))

    def _update(self) -> None:
        """Makes the widgets show the present state."""
        review, row = self._review, self._table.selected
        if row and row.id != self._previewed and not review:
            self._previewed = row.id
            self._send(board.WatchBoard(selected=row.id))
        self._review_view.display = review is not None
        self._table_area.display = review is None
        hints = self._actions()
        if review and row and review.goal_id == row.id:
            symbol, colour = mark(row)
            self._review_view.header.show_state(f"{symbol} {state_name(row)}", colour)
            hints += [Hint("Tab", "next", 4)]
        elif review and not review.goal_id:
            status = review.goal.status
            state = STATES[status] if review.goal.id else ""
            self._review_view.header.show_state(state, COLOURS[status])
        if review:
            hints += self._review_view.hints()
        else:
            everything = [Hint("M", f"merge all {n}", 9)] if (n := self._mergeable()) > 1 else []
            others = [Hint("n", "new goal", 3 if row else 9), Hint("s", "search", 3)]
            hints = [*_opening_hints(row), *everything, *hints, *others]
        self._bar.set_hints([*hints, Hint("?", "keys", 9), Hint("Esc", "back", 6)])


def _opening_hints(row: BoardRow | None) -> list[Hint]:
    if row and row.status == "running":
        return [Hint("Enter", "watch or steer", 9), Hint("v", "review", 5)]
    return [Hint("Enter", "review", 9)] if row else []


def _own_actions(goal: Goal) -> list[Hint]:
    """Returns the keys that act on the goal of the user's own session."""
    send_back, commit = Hint("b", "send back", 7), Hint("c", "commit", 8)
    if not goal.id:
        return [commit]
    if goal.reason == "needs_review":
        return [Hint("a", "accept what is flagged", 8), send_back]
    return [commit, Hint("a", "accept", 6), send_back] if goal.status == "achieved" else [send_back]
