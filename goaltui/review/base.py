"""Finds the commit that a change is compared with."""

from dataclasses import dataclass
from pathlib import Path

from goaltui.util.errors import UserError
from goaltui.util.text import one_line
from goaltui.workspace.git import ask, find_commit
from goaltui.workspace.repository import find_repository

_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


@dataclass(frozen=True, slots=True)
class Base:
    commit: str
    description: str  # how it was chosen, such as "where this branch left origin/main"
    warning: str = ""


def find_base(workspace: Path, reference: str | None) -> Base:
    """Resolves the commit to compare with, or raises a UserError that names the cause."""
    if find_repository(workspace) is None:
        raise UserError(
            f"{workspace} is not in a git repository, so there is no commit to compare it with."
        )
    if reference is not None:
        return _named_base(workspace, reference)
    if not (head := find_commit(workspace, "HEAD")):
        raise UserError("This git repository has no commit yet, so there is nothing to compare.")
    branch = next((name for name in _DEFAULT_BRANCHES if find_commit(workspace, name)), None)
    fork = ask(workspace, "merge-base", branch, head).strip() if branch else head
    if not fork:
        warning = (
            f"HEAD shares no history with {branch} here, so only uncommitted changes were "
            "examined. Fetch more history, or pass --base."
        )
        return Base(head, "HEAD", warning)
    return Base(fork, "HEAD" if fork == head else f"where this branch left {branch}")


def _named_base(workspace: Path, reference: str) -> Base:
    if not (commit := find_commit(workspace, reference)):
        raise UserError(
            f"The base {one_line(reference, 100)!r} is unknown: this repository has no such "
            "commit, branch or tag. In a shallow clone, fetch it first."
        )
    if ask(workspace, "merge-base", commit, "HEAD").strip() in ("", commit):
        return Base(commit, reference)
    warning = (
        f"{reference} has commits that this branch lacks, and they count as undone here. To leave "
        f'them out, pass --base "$(git merge-base {reference} HEAD)".'
    )
    return Base(commit, reference, warning)
