"""Saves and restores the uncommitted work that lives inside git: the stash and what is staged."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from goaltui.snapshots.object_store import ID_ONLY, Blob, Difference, parse_differences
from goaltui.workspace import git

STASH, STAGED = "git's stash", "git's staged changes"  # they are listed among the paths


class GitState(Struct, frozen=True):
    stash: tuple[bytes, ...] = ()  # each entry's id and message, oldest first
    staged: bytes = b""  # as `git diff-index` writes it

    @classmethod
    def of(cls, workspace: Path) -> "GitState":
        stash = git.ask(workspace, "log", "--walk-reflogs", "--format=%H %gs", "refs/stash", "--")
        options = ("--cached", "--raw", "-z", "--no-renames", "--diff-filter=u")
        staged = git.ask(workspace, "diff-index", *options, "HEAD", "--")
        return cls(tuple(reversed(os.fsencode(stash).splitlines())), os.fsencode(staged))

    def pack(self, workspace: Path) -> bytes:
        """Returns the objects that only this state refers to, which `git gc` could delete."""
        commits = [entry.split()[0].decode() for entry in self.stash]
        blobs = (each.new for each in self._staged().values())
        names = [*commits, *(f"^{commit}^" for commit in commits)]
        names += (blob.id for blob in blobs if blob and blob.mode != ID_ONLY)
        feed = "".join(f"{name}\n" for name in names).encode()
        return git.run_in_repository(workspace, "pack-objects", "--revs", "--stdout", feed=feed)

    def differences(self, target: "GitState") -> Iterator[str]:
        """Yields what restoring the target would change. No stash entry is ever removed."""
        if self._lacking(target):
            yield STASH
        if self.staged != target.staged:
            yield STAGED

    def restore(self, workspace: Path, target: "GitState", part: str, pack: bytes) -> None:
        if pack:
            git.run_in_repository(workspace, "unpack-objects", "-q", feed=pack)
        if part == STASH:
            for entry in self._lacking(target):
                commit, _, message = os.fsdecode(entry).partition(" ")
                options = ("--create-reflog", "-m", message or "Restored")
                git.run_in_repository(workspace, "update-ref", *options, "refs/stash", commit)
            return
        wanted = {path: each.old for path, each in self._staged().items()}
        wanted |= {path: each.new for path, each in target._staged().items()}
        absent = Blob("0", "0" * len(git.head_commit(workspace) or ""))
        entries = ((blob or absent, path) for path, blob in wanted.items())
        feed = os.fsencode("".join(f"{blob.mode} {blob.id}\t{path}\0" for blob, path in entries))
        git.run_in_repository(workspace, "update-index", "-z", "--index-info", feed=feed)

    def _lacking(self, target: "GitState") -> list[bytes]:
        present = {entry.split()[0] for entry in self.stash}
        return [entry for entry in target.stash if entry.split()[0] not in present]

    def _staged(self) -> dict[str, Difference]:
        return {each.path: each for each in parse_differences(os.fsdecode(self.staged))}
