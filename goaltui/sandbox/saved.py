"""Saves the protected files that a sandbox without mounts cannot guard, and puts them back."""

import os
import stat
import threading
import weakref
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from goaltui.sandbox.guards import Guards, identity, set_aside
from goaltui.sandbox.policy import Access
from goaltui.sandbox.view import View
from goaltui.workspace.repository import is_within, resolved

LARGEST_SAVED_FILE = 2**20  # a larger one is kept by a hard link, which undoes only its removal
MOST_SAVED_FILES = 5_000  # under one protected path

_lock = threading.RLock()
_open: "weakref.WeakSet[SavingGuards]" = weakref.WeakSet()


class _Saved(NamedTuple):
    stamp: tuple[int, int, int]
    mode: int
    content: bytes | Path | None  # a file's bytes, a link's target, a hard link, or a folder


class SavingGuards(Guards):
    """`granted` is what commands can write. `split` are the folders granted entry by entry."""

    def __init__(
        self, access: Access, view: View, granted: Collection[Path], split: Collection[Path]
    ) -> None:
        super().__init__(access, view.workspace)
        self._scratch = view.scratch
        self._git = resolved(view.workspace) / ".git"
        self._guarded = [path for path in set(access.guarded()) if is_within(path, granted)]
        self._guarded += [path for path in access.hidden if is_within(path, granted)]
        self._guarded = [p for p in self._guarded if not any(p in g.parents for g in granted)]
        self._split = {folder: _stamp(folder) for folder in split}
        self._saved: dict[Path, _Saved] = {}
        self._parents: dict[Path, tuple[int, int] | None] = {}
        self._restored: list[Path] = []
        self._is_in_use = False
        self.remember()
        _open.add(self)

    def outdated(self) -> bool:
        return super().outdated() or any(_stamp(f) != seen for f, seen in self._split.items())

    def remember(self) -> None:
        with _lock:
            self._is_in_use = True
            self._save()

    def put_back(self, *, is_idle: bool) -> list[Path]:
        with _lock:
            changed = super().put_back(is_idle=is_idle)
            self._restore()
            restored, self._restored, self._is_in_use = self._restored, [], not is_idle
        return changed + restored

    def close(self) -> None:
        with _lock:
            _open.discard(self)
        super().close()

    def _save(self) -> None:
        before, self._saved = self._saved, {}
        self._parents = {p: identity(p.parent) for p in self._guarded if os.path.lexists(p)}
        for path in (path for top in self._parents for path in _tree(top)):
            with suppress(OSError):
                same = path in before and before[path].stamp == _stamp(path)
                self._saved[path] = before[path] if same else self._read(path)

    def _read(self, path: Path) -> _Saved:
        status, content = path.lstat(), None
        if stat.S_ISREG(status.st_mode) and status.st_size > LARGEST_SAVED_FILE:
            os.link(path, link := self._scratch.new_folder() / "kept")
            return _Saved(_stamp(path), status.st_mode, link)
        if stat.S_ISLNK(status.st_mode):
            content = os.readlink(bytes(path))
        elif stat.S_ISREG(status.st_mode):
            content = path.read_bytes()
        return _Saved(_stamp(path), status.st_mode, content)

    def _restore(self) -> None:
        """Nothing is deleted, in case it was the user who made the change."""
        self._find_git_folder()
        count = len(self._restored)
        for top, parent in self._parents.items():
            # The queue removes and makes worktrees while commands run.
            if top.parent.parent.name == "worktrees" and identity(top.parent) != parent:
                continue
            saved = [path for path in self._saved if path.is_relative_to(top)]
            added = [path for path in _tree(top) if path not in self._saved]
            for path in added if len(saved) < MOST_SAVED_FILES else ():
                if path.parent in self._saved:
                    set_aside(path)
                    self._restored.append(path)
            for path in saved:
                with suppress(OSError):
                    self._restored += [path] if self._restore_one(path, self._saved[path]) else []
        if len(self._restored) > count:
            self._save()

    def _restore_one(self, path: Path, saved: _Saved) -> bool:
        if os.path.lexists(path):
            if _stamp(path) == saved.stamp or isinstance(saved.content, Path):
                return False
            if (now := self._read(path)).content == saved.content:
                if now.mode != saved.mode and not path.is_symlink():
                    path.chmod(stat.S_IMODE(saved.mode))
                return now.mode != saved.mode
            set_aside(path)
        elif ".git" not in path.parts:
            path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(saved.content, Path):
            os.link(saved.content, path)
        elif saved.content is None:
            path.mkdir(stat.S_IMODE(saved.mode))
        elif stat.S_ISLNK(saved.mode):
            os.symlink(saved.content, bytes(path))
        else:
            with open(path, "xb") as file:
                os.fchmod(file.fileno(), stat.S_IMODE(saved.mode))
                file.write(saved.content)
        return True

    def _find_git_folder(self) -> None:
        """Gives `.git` its name again, if a command has renamed it."""
        if (known := self._seen[self._git]) and identity(self._git) != known:
            with suppress(OSError):
                for path in self._git.parent.iterdir():
                    if identity(path) == known and path.is_dir() and not path.is_symlink():
                        set_aside(self._git)
                        self._restored.append(path.rename(self._git))


@contextmanager
def own_change() -> Iterator[None]:
    """Lets goaltui itself change protected files while commands run. It blocks."""
    with _lock:
        in_use = [guards for guards in _open if guards._is_in_use]
        for guards in in_use:
            guards._restore()
        try:
            yield
        finally:
            for guards in in_use:
                guards._save()


def _tree(top: Path) -> list[Path]:
    """Lists the path and what is under it, each folder before its contents."""
    walked = () if top.is_symlink() else os.walk(top)
    below = (Path(parent, name) for parent, folders, files in walked for name in folders + files)
    return [top, *islice(below, MOST_SAVED_FILES)]


def _stamp(path: Path) -> tuple[int, int, int]:
    try:
        status = path.lstat()
    except OSError:
        return 0, 0, 0
    return status.st_ino, status.st_size, status.st_ctime_ns
