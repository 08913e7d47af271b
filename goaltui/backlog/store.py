"""The queue's SQLite database, which any number of processes and threads may use at once."""

import signal
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import msgspec

from goaltui.backlog.project import Project
from goaltui.backlog.rows import Row, Work
from goaltui.goal.state import Goal
from goaltui.util import locks
from goaltui.util.codec import to_json
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.util.secrets import redact_json

T = TypeVar("T")
P = ParamSpec("P")

FORMAT = 2
BUSY_SECONDS = 60
# It makes a new database, and brings one of format 1 up to date.
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS goals (
        id INTEGER PRIMARY KEY, row TEXT NOT NULL, work TEXT NOT NULL, goal TEXT
    );
    CREATE TABLE IF NOT EXISTS passed (tree, folder, command, UNIQUE (tree, folder, command));
    BEGIN;
    UPDATE goals SET work = json_set(work, '$.sealed', json('true'))
        WHERE json_extract(row, '$.status') = 'achieved';
    UPDATE goals SET row = json_set(row, '$.proved', json('true'))
        WHERE json_extract(row, '$.status') IN ('achieved', 'merged')
        AND json_array_length(goal, '$.review.checks') AND NOT json_extract(goal, '$.marked_done');
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
_INTERRUPTED = "Its process ended before the goal did."


class Store:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._folder = folder = project.state
        self.runners_file = folder / "runners.lock"  # shared by the runners that take any goal
        self.merge_file = folder / "merge.lock"
        self.combining_file = folder / "combining.lock"
        self._file = folder / "queue.sqlite"
        self._connection: sqlite3.Connection | None = None
        self._one_thread = threading.RLock()

    def __reduce__(self) -> tuple[type["Store"], tuple[Project]]:
        return Store, (self._project,)  # a new process opens a connection of its own

    def lock_file(self, goal_id: str) -> Path:
        """Returns the file that is locked by whichever process works on the goal."""
        return self._folder / f"{goal_id}.lock"

    def socket_file(self, goal_id: str) -> Path:
        """Returns where the goal's session listens while it is running."""
        return self._folder / f"{goal_id}.socket"

    def rows(self) -> list[Row]:
        """Returns every goal, oldest first. One whose process has died is shown as interrupted."""
        if not self._file.exists():
            return []
        stored = self._execute("SELECT id, row FROM goals ORDER BY id")
        return [self._checked(self._decode(number, text, Row)) for number, text in stored]

    def works(self) -> dict[str, Work]:
        stored = self._execute("SELECT id, work FROM goals ORDER BY id")
        return {str(number): self._decode(number, text, Work) for number, text in stored}

    def row(self, goal_id: str) -> Row:
        return self._checked(self._read(goal_id, "row", Row))

    def work(self, goal_id: str) -> Work:
        return self._read(goal_id, "work", Work)

    def goal(self, goal_id: str) -> Goal | None:
        """Returns the goal as its session last reported it, or None if it has not started."""
        [(text,)] = self._execute("SELECT goal FROM goals WHERE id = ?", goal_id)
        return self._decode(goal_id, text, Goal) if text else None

    def abandoned(self) -> set[str]:
        """Returns the goals that are stored as running, though no process works on them.

        Outside a transaction, it may include one that has just ended.
        """
        query = "SELECT id FROM goals WHERE json_extract(row, '$.status') = 'running'"
        running = [str(number) for (number,) in self._execute(query)]
        return {each for each in running if not locks.is_locked(self.lock_file(each))}

    def total_spent(self) -> float:
        return float(self._execute("SELECT total(json_extract(row, '$.spent')) FROM goals")[0][0])

    def next_number(self) -> int:
        """Skips the id of any goal that a lost database has left files of."""
        names = (file.name.partition(".")[0] for file in self._project.worktrees.glob("*"))
        [(last,)] = self._execute("SELECT coalesce(max(id), 0) FROM goals")
        return max([int(last), *(int(name) for name in names if name.isdecimal())]) + 1

    def passed(self, tree: str, folder: str) -> set[str]:
        """Returns the checks that have passed on this git tree, in this folder of it."""
        query = "SELECT command FROM passed WHERE tree = ? AND folder = ?"
        return {command for (command,) in self._execute(query, tree, folder)}

    def note_passed(self, tree: str, folder: str, commands: Iterable[str]) -> None:
        with self.transaction():
            for command in commands:
                self._execute("REPLACE INTO passed VALUES (?, ?, ?)", tree, folder, command)

    def forget_passed(self) -> None:
        self._execute("DELETE FROM passed")

    def insert(self, row: Row, work: Work) -> None:
        self._project.remember()
        self._execute("INSERT INTO goals VALUES (?, ?, ?, NULL)", row.id, _text(row), _text(work))

    def apply(
        self,
        goal_id: str,
        transition: Callable[Concatenate[Row, P], Row],
        *details: P.args,
        **named: P.kwargs,
    ) -> None:
        """Changes the goal's row by one of the functions in `transitions`."""
        with self.transaction():
            row = self._read(goal_id, "row", Row)
            self._write(goal_id, "row", transition(row, *details, **named))

    def update_work(self, goal_id: str, **changes: Any) -> None:
        with self.transaction():
            self._write(goal_id, "work", replace(self.work(goal_id), **changes))

    def save_goal(self, goal_id: str, goal: Goal) -> None:
        self._write(goal_id, "goal", goal)

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """Keeps other writers out, and applies all of the block's changes or none.

        Changes that are not `durable` do not wait for the disk, and a power cut may undo them.
        """
        with self._one_thread:
            if self._connection and self._connection.in_transaction:
                yield
                return
            self._execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            # A process that Ctrl+Z stopped here would keep every other one out.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTSTP])
            try:
                self._execute("BEGIN IMMEDIATE")
                yield
                self._execute("COMMIT")
            finally:
                if self._connection:
                    self._connection.rollback()
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def close(self) -> None:
        """Closes the connection, as SQLite requires before a fork. The next use opens another."""
        with self._one_thread:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _checked(self, row: Row) -> Row:
        if row.status != "running" or locks.is_locked(self.lock_file(row.id)):
            return row
        row = self._read(row.id, "row", Row)  # it may have finished just before the lock was tried
        if row.status != "running":
            return row
        return replace(row, status="paused", reason="interrupted", detail=_INTERRUPTED)

    def _read(self, goal_id: str, column: str, kind: type[T]) -> T:
        query = f"SELECT {column} FROM goals WHERE id = ?1 AND CAST(id AS TEXT) = ?1"
        if not (
            goal_id.isascii() and self._file.exists() and (found := self._execute(query, goal_id))
        ):
            raise UserError(f"The queue has no goal {goal_id!r}. `goaltui queue` lists the ids.")
        return self._decode(goal_id, found[0][0], kind)

    def _decode(self, goal_id: object, text: str, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(text, type=kind)
        except (msgspec.DecodeError, TypeError) as error:
            raise self._unusable(f"goal {goal_id} is damaged ({error})", is_damaged=True) from None

    def _unusable(self, cause: str, *, is_damaged: bool) -> UserError:
        advice = " Move that file away to start a new queue. Branches and worktrees are kept."
        return UserError(f"The queue in {self._file} cannot be used: {cause}.{advice * is_damaged}")

    def _write(self, goal_id: str, column: str, value: Row | Work | Goal) -> None:
        self._execute(f"UPDATE goals SET {column} = ? WHERE id = ?", _text(value), goal_id)

    def _execute(self, statement: str, *values: str | None) -> list[Any]:
        with self._one_thread:
            try:
                self._connection = self._connection or self._connect()
                return self._connection.execute(statement, values).fetchall()
            except (sqlite3.DatabaseError, OSError) as error:
                is_damaged = "malformed" in str(error) or "not a database" in str(error)
                raise self._unusable(str(error), is_damaged=is_damaged) from None

    def _connect(self) -> sqlite3.Connection:
        # Switching to WAL does not wait for other processes, so they set up one at a time.
        with locks.holding(self._folder / "setup.lock"):
            connection = sqlite3.connect(
                self._file, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                (found,) = connection.execute("PRAGMA user_version").fetchone()
                if found > FORMAT:
                    raise sqlite3.DatabaseError("a newer goaltui wrote it, so upgrade this one")
                if found < FORMAT:
                    connection.executescript(_SCHEMA)
            except sqlite3.DatabaseError:
                connection.close()
                raise
        return connection


def _text(value: Row | Work | Goal) -> str:
    """Masks secrets, but not in the checks, which must run as they were typed."""
    if isinstance(value, Row):
        return redact_json(to_json(value)).decode()
    masked = msgspec.json.decode(redact_json(to_json(value)))
    return to_json({**masked, "checks": value.checks}).decode()
