"""Finds the commit that a change is compared with."""

import os
from pathlib import Path

from msgspec import Struct

from goaltui.util.errors import UserError
from goaltui.util.text import one_line
from goaltui.workspace.git import ask, find_commit, sparse_files
from goaltui.workspace.repository import find_repository

_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_TARGET_VARIABLES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
_FETCH = "Fetch the history (`git fetch --unshallow`, or `fetch-depth: 0` in CI), or pass --base."


class Base(Struct, frozen=True):
    commit: str
    description: str  # how it was chosen, such as "where this branch left origin/main"
    warning: str = ""


def require_commit(workspace: Path, reference: str, what: str) -> str:
    if find_repository(workspace) is None:
        raise UserError(
            f"{workspace} is not in a git repository, so there is no commit to compare it with."
        )
    if commit := find_commit(workspace, reference):
        return commit
    if reference == "HEAD":
        raise UserError("This git repository has no commit yet, so there is nothing to compare.")
    raise UserError(
        f"The {what} {one_line(reference, 100)!r} is unknown: this repository has no such "
        "commit, branch or tag. In a shallow clone, fetch it first."
    )


def find_base(workspace: Path, reference: str | None, tip: str | None) -> Base:
    """Resolves the commit to compare `tip` with. With no `tip`, the change is the working tree."""
    head = require_commit(workspace, tip or "HEAD", "branch")
    if reference is not None:
        return _named_base(workspace, reference, head)
    target = next(filter(None, map(os.environ.get, _TARGET_VARIABLES)), None)
    names = (f"origin/{target}", target) if target else _DEFAULT_BRANCHES
    branch = next((name for name in names if find_commit(workspace, name)), None)
    is_shallow = ask(workspace, "rev-parse", "--is-shallow-repository").strip() == "true"
    fork = ask(workspace, "merge-base", branch, head).strip() if branch else ""
    if not fork and (is_shallow or target):
        lacking = f"where this branch left {branch or target or 'the default branch'}"
        raise UserError(f"This checkout lacks the commit {lacking}. {_FETCH}")
    if fork and fork != head:
        return Base(fork, f"where this branch left {branch}")
    if tip:  # it has no commits of its own, so its last one is the change
        if not (parent := find_commit(workspace, f"{head}^")):
            raise UserError(f"{one_line(tip, 100)} has no earlier commit to compare with. {_FETCH}")
        return Base(parent, f"the commit before {tip}")
    unrelated = f"HEAD shares no history with {branch}, so only uncommitted changes were examined."
    return Base(head, "HEAD", unrelated if branch and not fork else "")


def outside_the_checkout(workspace: Path, base: Base) -> str:
    """Returns a warning if commits since the base changed files that a sparse checkout lacks."""
    absent = sparse_files(workspace)
    listing = ("diff", "--name-only", "--no-renames", "--relative", "-z", base.commit, "HEAD")
    unseen = sorted(absent.intersection(ask(workspace, *listing).split("\0"))) if absent else []
    names = one_line(", ".join(unseen), 400)
    return names and f"Changes outside the sparse checkout were not examined: {names}"


def _named_base(workspace: Path, reference: str, head: str) -> Base:
    commit = require_commit(workspace, reference, "base")
    if ask(workspace, "merge-base", commit, head).strip() in ("", commit):
        return Base(commit, reference)
    warning = (
        f"{reference} has commits that this branch lacks, and they count as undone here. To leave "
        f'them out, pass --base "$(git merge-base {reference} HEAD)".'
    )
    return Base(commit, reference, warning)
