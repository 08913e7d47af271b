"""Records facts while it holds the write lock, and keeps those that failed, to try them again."""

from collections.abc import Callable

from goaltui.goal.state import Goal
from goaltui.hermes.facts import Fact
from goaltui.hermes.folder import PROGRESS, Blocked, Folder
from goaltui.hermes.lock import WriteLock
from goaltui.hermes.recorder import Recorder
from goaltui.hermes.status_report import StatusReport
from goaltui.hermes.view import HermesView
from goaltui.util.errors import UserError
from goaltui.util.records import replace


class Writer:
    def __init__(self, folder: Folder, session: str, head: Callable[[], str | None]) -> None:
        self.folder = folder
        self.head = head
        self.problems: tuple[str, ...] = ()  # from the latest attempt to record
        self._lock = WriteLock(folder.root, session)
        self._recorder = Recorder(folder)
        self._pending: dict[str, tuple[Fact, Goal]] = {}  # each goal's latest unrecorded fact
        self._latest: Goal | None = None
        self._has_written = False

    @property
    def has_pending(self) -> bool:
        return bool(self._pending)

    def locked(self) -> "Writer":
        self._lock.acquire()
        return self

    def close(self) -> None:
        self._lock.release()

    def record(self, fact: Fact, goal: Goal) -> None:
        self._latest = None if fact is Fact.DROPPED else goal
        adds_nothing = fact is Fact.EXITED or (fact is Fact.DROPPED and goal.status == "achieved")
        if adds_nothing and goal.id in self._pending:
            fact, _ = self._pending[goal.id]
        self._pending[goal.id] = fact, goal
        self.catch_up()

    def catch_up(self) -> None:
        if not self._pending:
            return
        problems = []
        if self._has_written and not self.folder.has(PROGRESS):
            problems.append(f".pantheon/{PROGRESS} was deleted. Hermes rebuilt it from the goal.")
        try:
            self.folder.create()  # so that it can be locked
            self._lock.acquire()
            for fact, goal in list(self._pending.values()):
                problems += self._recorder.record(fact, goal, self.head())
                del self._pending[goal.id]
                self._has_written = self.folder.has(PROGRESS)
        except UserError as error:
            problems = [str(error)]
        self.problems = tuple(problems)

    def reset(self) -> None:
        """Forgets everything about the files. Call it after a command has replaced them."""
        self._recorder.forget()
        self._pending.clear()
        self._latest, self._has_written, self.problems = None, False, ()

    def view(self) -> HermesView:
        try:
            is_new = not self._has_written and not self.folder.has(PROGRESS)
            view = HermesView() if is_new else StatusReport.read(self.folder).as_view()
        except Blocked as error:
            view = HermesView(problem=str(error))
        if self._latest and self._latest.status == "active":
            # While the goal runs, the next action is a task. The handoff's command is for later.
            statuses = ("IN_PROGRESS", "TODO")
            task = next((t for s in statuses for t in view.tasks if t.status == s), None)
            view = replace(view, next_action=f"{task.id} — {task.description}" if task else None)
        problems = dict.fromkeys(filter(None, (*self.problems, view.problem)))
        return replace(view, problem="\n".join(problems) or None)
