"""/review and /commit, and what the review screen can do with the session's own goal."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from goaltui.goal.state import FileChange, Goal
from goaltui.protocol import InputReturned, Noticed
from goaltui.protocol.board import Action, ReviewFile, ReviewOpened
from goaltui.session.commands import goal as goal_commands
from goaltui.session.commands.changes import goal_diffs
from goaltui.session.file_history import ACHIEVED, PRESENT
from goaltui.session.session import Session
from goaltui.snapshots.patches import paths_of
from goaltui.util.errors import UserError
from goaltui.util.secrets import is_env_file, redact, secret_values
from goaltui.util.threads import abandonable, to_the_end
from goaltui.workspace import git

FILE_CHARACTERS = 1_000_000  # of one file's diff

_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)


async def review(session: Session, _: str) -> None:
    async def show() -> None:
        if not (diffs := await goal_diffs(session, limit=FILE_CHARACTERS)) and not goal.id:
            raise UserError("This session has changed no file. /queue opens the queued goals.")
        session.emit(review_of(None, goal, diffs))

    goal = session.goal or Goal("", "What this session's messages changed", status="paused")
    session.background.start(show(), "comparing snapshots")


async def commit(session: Session, subject: str) -> None:
    """Commits the goal's files alone, with its receipt as the message, or else the chat's."""
    from goaltui.backlog.commits import commit_files, commit_message

    async def run() -> None:
        diffs = await goal_diffs(session, limit=FILE_CHARACTERS)
        for path, diff in list(diffs.items()):
            if is_env_file(path) and "\nnew file mode " in diff and redact(diff) != diff:
                del diffs[path]
                session.emit(Noticed(f"{path} holds a secret, so it is left out.", "warning"))
            elif await abandonable(_adds_secret, session.workspace, diff):
                raise UserError(
                    f"Nothing was committed: {path} now holds a secret from your environment or "
                    "your env files. Remove it from there, or commit with git."
                )
        if not (paths := [path for diff in diffs.values() for path in paths_of(diff)]):
            raise UserError("There is nothing to commit: the agent has changed no file.")
        if goal:
            first_line, _, body = commit_message(goal).partition("\n\n")
            caveat = await _changed_since_proof(session, goal, paths)
        else:
            first_line, body, caveat = redact(await abandonable(session.undo.steps.title)), "", ""
        first_line = subject or first_line
        message = "\n\n".join(filter(None, (first_line, caveat, body)))
        short_hash = await to_the_end(commit_files, session.workspace, paths, message)
        session.emit(Noticed(f"{first_line}\n{caveat}".strip(), title=f"Committed as {short_hash}"))

    goal = session.goal
    if session.is_pursuing:
        raise UserError("The goal is still running. Pause it, or wait until it is achieved.")
    session.background.start(run(), "committing")


def _adds_secret(workspace: Path, diff: str) -> bool:
    """Returns whether the diff adds a known secret that the repository does not hold already."""
    added = "\n".join(line for line in diff.split("\n") if line.startswith("+"))
    for secret in (secret for secret in secret_values() if secret in added):
        try:
            git.run_in_repository(workspace, "grep", "-qFf-", "HEAD", feed=secret.encode())
        except git.GitError:
            return True
    return False


async def _changed_since_proof(session: Session, goal: Goal, paths: list[str]) -> str:
    """Returns a sentence that names the files that the receipt is no longer true of, if any."""
    files = session.files
    last_turn = str(goal.total.turns)  # older sessions have no snapshot of the achieved files
    proved = await files.find(goal, ACHIEVED) or await files.find(goal, last_turn)
    if goal.status != "achieved" or not proved:
        return ""
    changes = await abandonable(session.snapshots.changes, proved, await files.take(goal, PRESENT))
    changed = ", ".join(sorted({change.path for change in changes}.intersection(paths)))
    return changed and f"Changed after the goal was achieved, and so not proved: {changed}"


async def act_on_own_goal(session: Session, action: Action, comment: str) -> None:
    if action == "commit":
        await commit(session, "")
    elif (goal := session.goal) is None:
        raise UserError(goal_commands.NO_GOAL)
    elif action == "accept" and goal.status == "achieved":
        session.emit(Noticed("The changes stay in your files. /commit commits them."))
    elif action == "accept":
        await goal_commands.accept(session, "")
    elif action == "send_back":
        try:
            goal_commands.send_back(session, comment)
        except UserError:
            session.emit(InputReturned(comment))
            raise
    else:
        raise UserError(f"Only a queued goal has the action {action!r}.")


def review_of(goal_id: str | None, goal: Goal, diffs: Mapping[str, str]) -> ReviewOpened:
    """Returns what the review screen shows."""
    from goaltui.proof.guard import layout

    last = goal.review
    findings = (*last.findings, *last.approved, *last.waived, *last.accepted) if last else ()
    flagged = {finding.path for finding in findings}

    def is_test(path: str) -> bool:
        return path in flagged or layout.is_test_code(path) or layout.in_test_folder(path)

    files = [
        ReviewFile(
            _change(path, diff),
            diff,
            is_test=any(map(is_test, {path, *paths_of(diff)})),
        )
        for path, diff in diffs.items()
    ]
    files.sort(key=lambda file: _rank(file, file.change.path in flagged))
    return ReviewOpened(goal_id, goal, tuple(files))


def split_diff(diff: str) -> dict[str, str]:
    """Returns each file's part of a diff that git made."""
    parts: dict[str, str] = {}
    for part in _FILE_START.split(diff)[1:]:
        path = paths_of(part)[-1]
        parts[path] = parts.get(path, "") + part  # a file that became a link has two parts
    return parts


def _rank(file: ReviewFile, flagged: bool) -> int:
    """Orders flagged tests first, then other changed tests, new tests, and all other files."""
    if not file.is_test:
        return 3
    return 0 if flagged else 2 if file.change.status == "added" else 1


def _change(path: str, diff: str) -> FileChange:
    header, _, hunks = diff.partition("\n@@ ")
    status: Literal["added", "modified", "deleted"] = "modified"
    if "\nnew file mode " in header or "\ndeleted file mode " in header:
        status = "added" if "\nnew file mode " in header else "deleted"
    return FileChange(path, status, hunks.count("\n+"), hunks.count("\n-"))
