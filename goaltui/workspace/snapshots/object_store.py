"""The private git directory: content goes in and comes out, byte for byte.

It has no work tree and no index, so attributes and filters never apply. Each ref is written
once, under a new name, so a lock file that a killed git left behind is in no one's way.
"""

import hashlib
import os
import re
import shutil
import subprocess
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import msgspec

from goaltui.util.atomic import write_atomically
from goaltui.util.paths import make_private
from goaltui.workspace import git

PLAIN, EXECUTABLE, LINK = "100644", "100755", "120000"
_CONFIG = b"""\
[core]
bare = true
compression = 1
quotePath = false
protectHFS = false
protectNTFS = false
fsync = committed
fsyncMethod = batch
[fastimport]
unpackLimit = 0
[repack]
writeBitmaps = false
"""
_NEEDS_QUOTING = re.compile(rb'[\x00-\x1f"\\]')
_TREE_ID = re.compile("[0-9a-f]{40}")


class Blob(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """There is one for each file, so the collector is spared them."""

    mode: str
    id: str


@dataclass(frozen=True, slots=True)
class Difference:
    path: str
    old: Blob | None
    new: Blob | None


@dataclass(frozen=True, slots=True)
class Update:
    path: str
    mode: str = PLAIN
    data: bytes | None = None  # None removes the path


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


class ObjectStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def create(self) -> None:
        if (self._folder / "HEAD").exists():
            return
        make_private(self._folder / "objects" / "pack")
        make_private(self._folder / "refs")
        write_atomically(self._folder / "config", _CONFIG)
        write_atomically(self._folder / "HEAD", b"ref: refs/heads/unused\n")

    def write_tree(self, owner: str, base: str | None, updates: Iterable[Update]) -> str:
        """Stores `base` with the updates, for as long as `owner` is not released."""
        script = _import_script(f"refs/owners/{owner}/{os.urandom(8).hex()}", base, updates)
        with self._git("fast-import", "--quiet", "--done", "--depth=0", feed=script) as output:
            answer = output.read()
        return answer.split()[2].decode()

    def release_all_but(self, owners: set[str]) -> None:
        for folder in (self._folder / "refs" / "owners").iterdir():
            if folder.name not in owners:
                shutil.rmtree(folder)
        self._run("repack", "-a", "-d", "-q", "-n", "--window=0")
        self._run("prune", "--expire=now")

    def files(self, tree: str) -> dict[str, str]:
        """The blob of each path."""
        rows = (row.split("\t", 1) for row in self._rows("ls-tree", "-r", "-z", _checked(tree)))
        return {path: details[-40:] for details, path in rows}

    def differences(self, before: str, after: str) -> list[Difference]:
        rows = self._rows(*_diff(before, after, "--raw", "-z"))
        found = []
        for details, path in zip(rows[::2], rows[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, status = details[1:].split()
            old = None if status == "A" else Blob(old_mode, old_id)
            new = None if status == "D" else Blob(new_mode, new_id)
            found.append(Difference(path, old, new))
        return found

    def line_counts(self, before: str, after: str) -> dict[str, tuple[int, int]]:
        """Lines added and removed, for each file that is text."""
        rows = (row.split("\t", 2) for row in self._rows(*_diff(before, after, "--numstat", "-z")))
        return {path: (int(added), int(removed)) for added, removed, path in rows if added != "-"}

    def patch(self, before: str, after: str) -> AbstractContextManager[IO[bytes]]:
        return self._git(*_diff(before, after, "--patch"))

    def reader(self) -> "BlobReader":
        return BlobReader(self._folder)

    def _rows(self, *arguments: str) -> list[str]:
        return os.fsdecode(self._run(*arguments)).split("\0")[:-1]

    def _run(self, *arguments: str) -> bytes:
        with self._git(*arguments) as output:
            return output.read()

    def _git(
        self, *arguments: str, feed: Iterable[bytes] = ()
    ) -> AbstractContextManager[IO[bytes]]:
        return git.output_of(self._folder, "--git-dir=.", *arguments, feed=feed)


class BlobReader:
    """Reads any number of blobs through one git process, which ends when this is dropped."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def read(self, blob: str) -> bytes:
        with self._lock:
            if self._process is None:
                self._process = git.start(self._folder, "--git-dir=.", "cat-file", "--batch")
                weakref.finalize(self, _end, self._process)
            assert self._process.stdin and self._process.stdout
            self._process.stdin.write(f"{blob}\n".encode())
            self._process.stdin.flush()
            match self._process.stdout.readline().split():
                case [_, b"blob", size]:
                    data = self._process.stdout.read(int(size) + 1)
                    if len(data) > int(size):
                        return data[:-1]
            raise git.GitError(f"the snapshots have lost the content {blob}")


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


def _checked(tree: str) -> str:
    if not _TREE_ID.fullmatch(tree):
        raise git.GitError(f"{tree!r} is not a snapshot")
    return tree


def _diff(before: str, after: str, *options: str) -> tuple[str, ...]:
    return "diff-tree", "-r", "--no-renames", *options, _checked(before), _checked(after)


def _import_script(ref: str, base: str | None, updates: Iterable[Update]) -> Iterator[bytes]:
    yield f"commit {ref}\ncommitter goaltui <> 0 +0000\ndata 0\n".encode()
    if base:
        yield f'M 040000 {_checked(base)} ""\n'.encode()
    for update in updates:
        path = _NEEDS_QUOTING.sub(lambda byte: b"\\%03o" % ord(byte[0]), os.fsencode(update.path))
        if update.data is None:
            yield b'D "%b"\n' % path
        else:
            yield b'M %b inline "%b"\ndata %d\n' % (update.mode.encode(), path, len(update.data))
            yield update.data + b"\n"
    yield b'ls ""\n\ndone\n'
