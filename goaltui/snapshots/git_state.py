"""Saves and restores the work that lives inside git: the stash, what is staged, and branches."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from goaltui.snapshots.object_store import ID_ONLY, Blob, Difference, parse_differences
from goaltui.workspace import git

# They are listed among the paths. Restoring the first two only ever adds to what is there.
STASH, BRANCHES, STAGED = "git's stash", "git's branches", "git's staged changes"
MOST_OBJECTS, MOST_BYTES = 5_000, 20 * 2**20  # of the commits that were never pushed

_QUEUES_BRANCHES = b"refs/heads/goaltui/"  # the queue moves and deletes them at any time


class GitState(Struct, frozen=True):
    stash: tuple[bytes, ...] = ()  # each entry's id and message, oldest first
    staged: bytes = b""  # as `git diff-index` writes it
    branches: dict[bytes, str] = {}

    @classmethod
    def of(cls, workspace: Path) -> "GitState":
        stash = git.ask(workspace, "log", "--walk-reflogs", "--format=%H %gs", "refs/stash", "--")
        options = ("--cached", "--raw", "-z", "--no-renames", "--diff-filter=u")
        staged = git.ask(workspace, "diff-index", *options, "HEAD", "--")
        heads = map(
            bytes.split, os.fsencode(git.ask(workspace, "show-ref", "--heads")).splitlines()
        )
        own = {name: tip.decode() for tip, name in heads if not name.startswith(_QUEUES_BRANCHES)}
        return cls(tuple(reversed(os.fsencode(stash).splitlines())), os.fsencode(staged), own)

    def pack(self, workspace: Path) -> bytes:
        """Returns the objects that exist nowhere else, which `git gc` or `rm` could delete."""
        commits = [entry.split()[0].decode() for entry in self.stash]
        listing = ("rev-list", "--objects", "--no-object-names", f"--max-count={MOST_OBJECTS}")
        unpushed = (*commits, "--branches", "--not", "--remotes", "--")
        names = git.ask(workspace, *listing, *unpushed).split()
        if len(names) > MOST_OBJECTS or (
            int(git.ask(workspace, *listing, "--disk-usage", *unpushed) or 0) > MOST_BYTES
        ):
            bases = (f"^{commit}^" for commit in commits)
            names = git.ask(workspace, *listing, *commits, *bases, "--").split()
        blobs = (each.new for each in self._staged().values())
        names += (blob.id for blob in blobs if blob and blob.mode != ID_ONLY)
        feed = "".join(f"{name}\n" for name in names).encode()
        return git.run_in_repository(workspace, "pack-objects", "--window=0", "--stdout", feed=feed)

    def differences(self, workspace: Path, target: "GitState") -> Iterator[str]:
        """Yields what restoring the target would change."""
        if self._lost_branches(workspace, target):
            yield BRANCHES
        if self._lacking(target):
            yield STASH
        if self.staged != target.staged:
            yield STAGED

    def restore(self, workspace: Path, target: "GitState", part: str, pack: bytes) -> None:
        if not git.ask(workspace, "rev-parse", "--git-dir"):  # it was deleted
            first = os.fsdecode(next(iter(target.branches), b"main")).removeprefix("refs/heads/")
            with git.output_of(workspace, "init", "-q", f"--initial-branch={first}") as output:
                output.read()
        if pack:
            git.run_in_repository(workspace, "unpack-objects", "-q", feed=pack)
        if part == BRANCHES:
            for name, tip in self._lost_branches(workspace, target).items():
                git.run_in_repository(workspace, "rev-list", "--quiet", tip, "--not", "--all", "--")
                free = os.fsdecode(name) + f"-was-{tip[:7]}" * (name in self.branches)
                git.run_in_repository(workspace, "update-ref", free, tip, "")
        elif part == STASH:
            for entry in self._lacking(target):
                commit, _, message = os.fsdecode(entry).partition(" ")
                options = ("--create-reflog", "-m", message or "Restored")
                git.run_in_repository(workspace, "update-ref", *options, "refs/stash", commit)
        else:
            wanted = {path: each.old for path, each in self._staged().items()}
            wanted |= {path: each.new for path, each in target._staged().items()}
            absent = Blob("0", "0" * len(git.head_commit(workspace) or ""))
            entries = ((blob or absent, path) for path, blob in wanted.items())
            feed = os.fsencode(
                "".join(f"{blob.mode} {blob.id}\t{path}\0" for blob, path in entries)
            )
            git.run_in_repository(workspace, "update-index", "-z", "--index-info", feed=feed)

    def _lost_branches(self, workspace: Path, target: "GitState") -> dict[bytes, str]:
        """Returns the target's branches whose last commit is on no branch here."""
        count = ("rev-list", "--count", "--max-count=1")
        return {
            name: tip
            for name, tip in target.branches.items()
            if tip not in self.branches.values()
            and git.ask(workspace, *count, tip, "--not", "--branches", "--").strip() != "0"
        }

    def _lacking(self, target: "GitState") -> list[bytes]:
        present = {entry.split()[0] for entry in self.stash}
        return [entry for entry in target.stash if entry.split()[0] not in present]

    def _staged(self) -> dict[str, Difference]:
        return {each.path: each for each in parse_differences(os.fsdecode(self.staged))}
