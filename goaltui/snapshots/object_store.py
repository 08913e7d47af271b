"""Stores trees of files in a private git directory, byte for byte.

Attributes and filters never apply. Each ref is written once, under a new name, so a lock file
that a killed git left behind blocks nothing.
"""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from goaltui.util.atomic import write_atomically
from goaltui.util.paths import make_private
from goaltui.workspace import git

PLAIN, EXECUTABLE, LINK = "100644", "100755", "120000"
ID_ONLY = "160000"  # git's mode for a submodule: an id with no content behind it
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
_NO_CONVERSIONS = b"* -text -ident -filter -working-tree-encoding\n"
_NEEDS_QUOTING = re.compile(rb'[\x00-\x1f"\\]')
_TREE_ID = re.compile("[0-9a-f]{40}")


class Blob(msgspec.Struct, frozen=True, gc=False):
    mode: str
    id: str


class Difference(msgspec.Struct, frozen=True):
    path: str
    old: Blob | None
    new: Blob | None


class Update(NamedTuple):
    path: str
    mode: str = PLAIN
    data: bytes | None = None  # None removes the path; with ID_ONLY, it is the id


class TreeEdit(NamedTuple):
    base: str | None
    updates: Iterable[Update] = ()  # removals first, because a file may replace a folder


def blob_id(data: bytes) -> str:
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def parse_files(output: str) -> dict[str, Blob]:
    """Reads the output of `git ls-tree -r -z`."""
    rows = (row.split("\t", 1) for row in output.split("\0")[:-1])
    return {path: Blob(details[:6], details.rpartition(" ")[2]) for details, path in rows}


def parse_differences(output: str) -> list[Difference]:
    """Reads the output of `git diff-tree --raw -z`."""
    rows = output.split("\0")[:-1]
    found = []
    for details, path in zip(rows[::2], rows[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, status = details[1:].split()
        old = None if status == "A" else Blob(old_mode, old_id)
        new = None if status == "D" else Blob(new_mode, new_id)
        found.append(Difference(path, old, new))
    return found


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

    def write_trees(self, owner: str, *edits: TreeEdit) -> list[str]:
        """Stores one tree for each edit. They are kept until `owner` is released."""
        script = _import_script(f"refs/owners/{owner}/{os.urandom(8).hex()}", edits)
        answer = self._run("fast-import", "--quiet", "--done", "--depth=0", feed=script)
        return [line.split()[2] for line in answer.splitlines()]

    def release_all_but(self, owners: set[str]) -> None:
        for folder in (self._folder / "refs" / "owners").iterdir():
            if folder.name not in owners:
                shutil.rmtree(folder)
        self._run("repack", "-a", "-d", "-q", "-n", "--window=0")
        self._run("prune", "--expire=now")

    def paths(self, tree: str) -> list[str]:
        return self._run("ls-tree", "-r", "-z", "--name-only", checked_tree(tree)).split("\0")[:-1]

    def files(self, tree: str) -> dict[str, Blob]:
        return parse_files(self._run("ls-tree", "-r", "-z", checked_tree(tree)))

    def differences(self, before: str, after: str) -> list[Difference]:
        return parse_differences(self._run(*_diff(before, after, "--raw", "-z")))

    def line_counts(self, before: str, after: str) -> dict[str, tuple[int, int]]:
        """Counts the lines added and removed in each text file."""
        output = self._run(*_diff(before, after, "--numstat", "-z"))
        rows = (row.split("\t", 2) for row in output.split("\0")[:-1])
        return {path: (int(added), int(removed)) for added, removed, path in rows if added != "-"}

    def patch(self, before: str, after: str, *options: str) -> AbstractContextManager[IO[bytes]]:
        languages = f"core.attributesFile={Path(__file__).with_name('languages.gitattributes')}"
        diff = _diff(before, after, "--patch", *options)
        return git.output_of(self._folder, "--git-dir=.", "-c", languages, *diff)

    def reader(self) -> "BlobReader":
        return BlobReader(partial(git.start, self._folder, "--git-dir=."))

    def check_out(self, tree: str, paths: Iterable[str], folder: Path) -> None:
        """Writes these paths of the tree into the folder, replacing what is there."""
        if not (attributes := self._folder / "info" / "attributes").exists():
            write_atomically(make_private(attributes.parent) / attributes.name, _NO_CONVERSIONS)
        with tempfile.TemporaryDirectory() as scratch:
            variables = {
                "GIT_DIR": str(self._folder),
                "GIT_INDEX_FILE": f"{scratch}/index",
                "GIT_WORK_TREE": ".",
            }
            names = (os.fsencode(path) + b"\0" for path in paths)
            write = ("-c", "checkout.workers=0", "checkout-index", "--force", "-z", "--stdin")
            for arguments, feed in ((("read-tree", checked_tree(tree)), ()), (write, names)):
                with git.output_of(folder, *arguments, feed=feed, variables=variables) as output:
                    output.read()

    def _run(self, *arguments: str, feed: Iterable[bytes] = ()) -> str:
        with git.output_of(self._folder, "--git-dir=.", *arguments, feed=feed) as output:
            return os.fsdecode(output.read())


class BlobReader:
    """Reads any number of blobs through one git process, which ends when this is dropped."""

    def __init__(self, start_git: Callable[..., subprocess.Popen[bytes]]) -> None:
        self._start_git = start_git
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def read(self, blob: str) -> bytes:
        if (data := self.find(blob)) is None:
            raise git.GitError(f"git cannot find the content {blob}")
        return data

    def find(self, name: str) -> bytes | None:
        """Reads a blob by its id, or as `TREE:PATH`. Returns None if that names no file."""
        with self._lock:
            if self._process is None:
                self._process = self._start_git("cat-file", "--batch")
                weakref.finalize(self, _end, self._process)
            assert self._process.stdin and self._process.stdout
            self._process.stdin.write(os.fsencode(f"{name}\n"))
            self._process.stdin.flush()
            match self._process.stdout.readline().split():
                case [*_, b"missing"]:
                    return None
                case [_, kind, size]:
                    data = self._process.stdout.read(int(size) + 1)
                    if len(data) > int(size):
                        return data[:-1] if kind == b"blob" else None
            raise git.GitError(f"git stopped while reading {name}")


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


def checked_tree(tree: str) -> str:
    if not _TREE_ID.fullmatch(tree):
        raise git.GitError(f"{tree!r} is not a snapshot")
    return tree


def _diff(before: str, after: str, *options: str) -> tuple[str, ...]:
    return "diff-tree", "-r", "--no-renames", *options, checked_tree(before), checked_tree(after)


def _import_script(ref: str, edits: Iterable[TreeEdit]) -> Iterator[bytes]:
    for base, updates in edits:
        yield f"commit {ref}\ncommitter goaltui <> 0 +0000\ndata 0\ndeleteall\n".encode()
        if base:
            yield f'M 040000 {checked_tree(base)} ""\n'.encode()
        for name, mode, data in updates:
            path = _NEEDS_QUOTING.sub(_octal, os.fsencode(name))
            if data is None:
                yield b'D "%b"\n' % path
            elif mode == ID_ONLY:
                yield b'M %b %b "%b"\n' % (mode.encode(), data, path)
            else:
                yield b'M %b inline "%b"\ndata %d\n%b\n' % (mode.encode(), path, len(data), data)
        yield b'ls ""\n\n'
    yield b"done\n"


def _octal(byte: re.Match[bytes]) -> bytes:
    return b"\\%03o" % ord(byte[0])
