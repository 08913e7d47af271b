"""Moves the user's branch and files to a later commit: completely, or not at all.

Git can stop halfway, as on a full disk or when a filter fails. It replaces a file and never writes
into it, so a hard link keeps the old one, and putting that back needs neither a filter nor space.
"""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from goaltui.checkout.git import Git, GitFailed
from goaltui.sandbox.scratch import remove_tree
from goaltui.util import locks
from goaltui.util.errors import UserError

OWN_LOCK_SECONDS = 30
_BACKUP = "goaltui-landing"
_OPTIONS = ("--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore")


def fast_forward(git: Git, commit: str) -> None:
    backup, head = git.own_file(_BACKUP), git.run("rev-parse", "HEAD")
    paths = git.changed_paths(head, commit)
    lock = locks.try_lock(backup / "lock")
    assert lock is not None  # `recover` has removed any earlier one
    try:
        os.set_inheritable(lock, True)  # git outlives a goaltui that is killed
        for path in paths:
            _link(git.folder, path, backup / "files")
        _link(git.own_file("index").parent, "index", backup)
        (backup / "plan.part").write_text(f"{head} {commit}")
        (backup / "plan.part").replace(backup / "plan")
        git.run("merge", *_OPTIONS, commit)
    except (GitFailed, OSError) as error:
        if (backup / "plan").exists():
            _put_back(git, backup, paths, None)
        remove_tree(backup)
        raise UserError(f"Nothing was merged, and your files are as they were. {error}") from None
    finally:
        os.close(lock)
    remove_tree(backup)


def recover(git: Git) -> str:
    """Undoes a move that a crash cut short. Returns a sentence if any file was put back."""
    if not (backup := git.own_file(_BACKUP)).exists():
        return ""
    said = ""
    with locks.holding(backup / "lock"):
        plan = (backup / "plan").read_text().split() if (backup / "plan").exists() else []
        if plan:
            _unlock(git, (backup / "plan").stat().st_mtime)
        if plan and plan[0] == git.commit_of("HEAD"):
            # The user may have edited the files since, so none is deleted.
            aside = Path(tempfile.mkdtemp(prefix="goaltui-replaced-", dir=backup.parent))
            if _put_back(git, backup, git.changed_paths(*plan), aside):
                said = f"A merge that a crash cut short was undone. Its files are in {aside}."
            else:
                aside.rmdir()
        remove_tree(backup)
    return said


def _unlock(git: Git, began: float) -> None:
    """Removes the locks that the killed git took. A later one is another program's."""
    for name in filter(None, ("index", "HEAD", "ORIG_HEAD", git.current_branch())):
        lock = git.own_file(name).with_name(f"{Path(name).name}.lock")
        with suppress(OSError):
            if 0 <= lock.stat().st_mtime - began < OWN_LOCK_SECONDS:
                lock.unlink()


def _put_back(git: Git, backup: Path, paths: list[str], aside: Path | None) -> bool:
    saved, top = backup / "files", git.folder
    touched = [path for path in paths if _identity(top, path) != _identity(saved, path)]
    for path in filter(lambda path: _identity(top, path), touched):
        if aside:
            _link(top, path, aside)
        (top / path).unlink()
        with suppress(OSError):
            os.removedirs((top / path).parent)
    for path in touched:
        _link(saved, path, top)
    if touched and aside:  # the user may also have staged other files since
        git.ask("reset", "-q", "--pathspec-from-file=-", feed="\n".join(touched))
    elif not aside and (backup / "index").exists():
        (backup / "index").replace(git.own_file("index"))
    return bool(touched)


def _identity(top: Path, path: str) -> tuple[int, int, int] | None:
    """Tells one version of a file from another. A folder, or a file behind a link, has none."""
    file = top / path
    if not (file.is_symlink() or file.is_file()):
        return None
    if file.parent.resolve() != (top.resolve() / path).parent:
        return None
    status = file.lstat()
    return status.st_mode, status.st_size, status.st_mtime_ns


def _link(source: Path, path: str, target: Path) -> None:
    if _identity(source, path):
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(source / path, target / path, follow_symlinks=False)
        except OSError:  # the repository is on another file system, or on one without links
            shutil.copy2(source / path, target / path, follow_symlinks=False)
