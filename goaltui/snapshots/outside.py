"""Tells the commits that came from outside a goal, by a pull or a switch, from the goal's own.

A commit is the goal's if it was made in this working tree since the goal began, or if one of the
agent's commands brought HEAD to it. So committing the agent's work, whoever does it, never
removes that work from the goal. Without a reflog, no commit counts as coming from outside.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from goaltui.snapshots.object_store import Difference, parse_differences
from goaltui.snapshots.records import Start
from goaltui.util.paths import make_private
from goaltui.util.text import one_line, printable
from goaltui.workspace import git

_MOST_LISTED = 20
_MOST_REFLOG_ENTRIES = 10_000
# The reflog's messages for moving HEAD to a commit that exists already.
_MOVE = re.compile(
    r"(checkout|reset|clone): |(pull|merge|rebase)\b.*"
    r"(: [Ff]ast-forward( \(no commit.*)?$| \((start|finish|abort)\): )"
)


class Move(NamedTuple):
    """HEAD moved while one of the agent's commands ran."""

    before: str
    after: str
    command_names_git: bool


class MoveLog:
    """A goal's moves. They have a file of their own, so that adding one waits for no lock."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def add(self, *moves: Move) -> None:
        with suppress(OSError):
            make_private(self._file.parent)
            with self._file.open("a") as file:
                file.writelines(f"\n{before} {after} {flag:d}" for before, after, flag in moves)

    def read(self) -> list[Move]:
        text = self._file.read_text() if self._file.exists() else ""
        rows = re.findall(r"(?m)^(\w+) (\w+) ([01])$", text)
        return [Move(before, after, flag == "1") for before, after, flag in rows]


class Outside(Struct, frozen=True):
    differences: tuple[Difference, ...] = ()  # to apply to the baseline, in order
    descriptions: tuple[str, ...] = ()


class History:
    def __init__(self, workspace: Path, start: Start, head: str) -> None:
        self._workspace = workspace
        self._start = start
        self._head = head

    def outside(self, moves: Iterable[Move]) -> Outside:
        """Finds what came from outside between the goal's start and HEAD."""
        start, head = self._start.commit, self._head
        reflog = self._reflog()
        if not any(commit == head for commit, _ in reflog):
            return Outside()
        made_here = {commit for commit, message in reflog if not _MOVE.match(message)} - {start}
        pulled = {commit for commit, message in reflog if message.startswith("pull")}
        own_commits, own_paths = set(made_here), self._paths_changed_by(made_here)
        for before, after, names_git in moves:
            local = self._commits(f"{before}..{after}", "--not", "--remotes")
            if not names_git and after in pulled and made_here.issuperset(local):
                continue  # the user pulled while a command ran
            own_commits.update(self._commits(f"{before}..{after}"))
            own_paths.update(each.path for each in self._differences(before, after))
        arrived = [each for each in self._commits(f"{start}..{head}") if each not in own_commits]
        total = self._differences(start, head)
        differences = [each for each in total if each.path not in own_paths]
        # Where the goal's commits changed a file too, the others are applied one at a time.
        for path in (each.path for each in total if each.path in own_paths and arrived):
            for commit in self._commits("--no-merges", f"{start}..{head}", "--", path):
                if commit not in own_commits:
                    differences += self._differences(f"{commit}^", commit, path)
        return Outside(tuple(differences), self._describe(arrived) if differences else ())

    def _reflog(self) -> list[tuple[str, str]]:
        """Returns each commit that HEAD has been at since the goal began, and how it got there."""
        options = ("--date=unix", "--format=%H %gd %gs", f"--max-count={_MOST_REFLOG_ENTRIES}")
        output = git.ask(self._workspace, "log", "--walk-reflogs", *options, "HEAD", "--")
        entries = re.findall(r"(?m)^(\w+) HEAD@\{(\d+)\} (.*)$", output)
        return [(commit, words) for commit, time, words in entries if int(time) >= self._start.time]

    def _commits(self, *arguments: str) -> list[str]:
        """Lists commits, oldest first."""
        return git.ask(self._workspace, "rev-list", "--topo-order", "--reverse", *arguments).split()

    def _differences(self, before: str, after: str, *only: str) -> list[Difference]:
        options = ("-r", "--raw", "-z", "--no-renames", "--relative")
        output = git.ask(self._workspace, "diff-tree", *options, before, after, "--", *only)
        return parse_differences(output)

    def _paths_changed_by(self, commits: set[str]) -> set[str]:
        options = ("-r", "-c", "-z", "--name-only", "--no-commit-id", "--no-renames", "--relative")
        outputs = (git.ask(self._workspace, "diff-tree", *options, commit) for commit in commits)
        return {path for output in outputs for path in output.split("\0")}

    def _describe(self, commits: list[str]) -> tuple[str, ...]:
        if not commits:
            return (f"HEAD moved back to {self._head[:7]}",)
        listed = commits[-_MOST_LISTED:]
        options = ("--no-walk=unsorted", "--format=%h %an: %s")
        lines = git.ask(self._workspace, "log", *options, *listed, "--").split("\n")[:-1]
        earlier = [f"{len(commits) - len(listed):,} earlier commits"] if commits != listed else []
        return (*earlier, *(one_line(printable(line), 120) for line in lines))
