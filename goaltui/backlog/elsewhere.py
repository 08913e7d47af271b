"""Notices that a goal's work has reached a branch by another way, as through a pull request."""

from goaltui.backlog.rows import Work
from goaltui.checkout import merging
from goaltui.checkout.git import Git

MOST_PATHS = 50  # enough to find the commits that may be the goal's
# With no context lines, a squashed commit has the same id beside whatever else was merged.
_PATCH = ("-p", "-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--binary")


def has_work(git: Git, head: str, work: Work) -> bool:
    """Returns whether `head` has the goal's change, be it merged, rebased or squashed."""
    if not (paths := git.changed_paths(work.base, work.commit)[:MOST_PATHS]):
        return False
    if any(git.contains(head, each) for each in (work.commit, work.pushed, work.landed) if each):
        return True
    if not (commits := git.run("rev-list", head, "--not", work.base, "--", *paths).split()):
        return False
    applied = merging.apply(git, work.base, work.commit, head)
    if not applied.conflicts and applied.tree == git.tree_of(head):
        return True
    versions = [(work.base, work.commit)]
    versions += [(work.settled.base, work.settled.commit)] if work.settled else []
    own = {_patch_ids(git, git.output("diff", *_PATCH, *each))[0] for each in versions}
    options = ("--no-walk", "--stdin", "--no-show-signature", "--format=commit %H")
    log = git.output("log", *options, *_PATCH, feed="\n".join(commits))
    return not own.isdisjoint(_patch_ids(git, log)[:-1])


def _patch_ids(git: Git, patches: str) -> list[str]:
    """The list ends with an empty id."""
    lines = git.output("patch-id", "--stable", feed=patches).split("\n")
    return [line.partition(" ")[0] for line in lines]
