"""Makes, commits and removes a git worktree, without touching the user's checkout."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from goaltui.checkout import dependencies, leaks
from goaltui.checkout.checkout import Checkout
from goaltui.checkout.dependencies import HERMES, is_stale_build
from goaltui.checkout.git import Git, GitFailed
from goaltui.sandbox.original import Original
from goaltui.sandbox.scratch import remove_tree
from goaltui.util import locks, paths
from goaltui.util.errors import UserError
from goaltui.util.text import one_line
from goaltui.workspace.files import folders_of
from goaltui.workspace.generated import (
    is_fixture,
    is_generated_file,
    is_generated_folder,
    marker_among,
)
from goaltui.workspace.repository import is_within

# A file that git already has under another name is not listed.
_NEW = ("--name-only", "--find-copies=100%", "--find-copies-harder", "--diff-filter=A")


class HoldsSecret(UserError):
    """The files cannot be committed. The message names them."""


class Worktree(Checkout):
    def __init__(self, project: Path, root: Path, lock: Path) -> None:
        """The folder above `root` is for this worktree alone. All of a project's share `lock`."""
        super().__init__(root, project)
        self.copied: frozenset[str] = frozenset()  # the paths that came from the user's checkout
        self._home = root.parent
        self._lock = lock
        # If the worktree loses its .git, git must not find another repository above it.
        self.git = Git(self.root, {"GIT_CEILING_DIRECTORIES": str(self._home)})

    def exists(self) -> bool:
        return self._home.exists()

    def create(self, start: str) -> None:
        """Checks out a commit, in place of whatever a crash has left here."""
        self.remove()
        paths.make_private(self._home)
        # The lock stops `git worktree prune` in a sandbox, where other worktrees may be hidden.
        options = ("--quiet", "--lock", "--no-checkout", "--detach")
        self._administer("add", *options, str(self.root), start)
        if (keys := Git(self.project).own_file("git-crypt")).is_dir():  # its filter looks here
            self.git.own_file("git-crypt").symlink_to(keys)
        self.git.run("reset", "--quiet", "--hard")
        _copy_submodules(self.project, self.git)

    def add_dependencies(self) -> None:
        """Copies whatever cannot be mounted from the user's checkout."""
        wanted = dependencies.left_out(self.project)
        lacking = (path for path in wanted if not os.path.lexists(self.root / path))
        self.copied = frozenset(p for p in lacking if not is_stale_build(self.project / p))
        self.provide(wanted)

    def was_copied(self, path: str) -> bool:
        return not self.copied.isdisjoint([path, *(each[:-1] for each in folders_of(path))])

    def original(self, folder: str, also_shared: Iterable[Path] = ()) -> Original:
        """Makes the mount points, and describes the user's workspace, which is `folder`."""
        top = self.project
        if not self.is_mounted:
            return Original(top / folder)
        fresh = (p for p in dependencies.left_out(top) if not is_stale_build(top / p))
        shared: list[Path] = []
        wanted = self.to_mount(path for path in fresh if _is_free(self.root / path))
        for path in (*(top / path for path in wanted), *filter(Path.is_dir, also_shared)):
            if top in path.parents and not is_within(path, shared):
                shared += [path] * _make_mount_point(self.root / path.relative_to(top), path)
        self.copied |= {str(path.relative_to(top)) for path in shared}
        return Original(top / folder, tuple(os.path.relpath(path, top / folder) for path in shared))

    def remove(self) -> None:
        """Removes the folder and git's record of it. Either may be missing."""
        remove_tree(self.root)
        with suppress(GitFailed):
            self._administer("remove", "--force", "--force", str(self.root))
        remove_tree(self._home)

    def unlock(self) -> None:
        """Removes the locks that a killed git has left. Nothing may be running in the worktree."""
        for lock in self.git.own_file("index").parent.glob("*.lock"):
            lock.unlink(missing_ok=True)

    def set_files(self, tree: str) -> None:
        """Puts a tree in the index and the files. HEAD stays."""
        self.git.run("read-tree", "--reset", "-u", tree)
        _copy_submodules(self.project, self.git)

    def changed_submodules(self) -> list[str]:
        """Returns the submodules that hold changes, which a commit here cannot record."""
        entries = self.git.paths("status", "--porcelain=v2", "--ignore-submodules=none")
        changed = (re.fullmatch(r"1 .. S.(?:M.|.U)(?: \S+){5} (.+)", entry) for entry in entries)
        return [entry[1] for entry in changed if entry]

    def untracked(self) -> list[str]:
        """Returns the outermost paths that git does not track, also in the submodules."""
        options = ("--others", "--directory", "--no-empty-directory")
        inner = (path for path, _ in _submodules(self.root, self.git))
        return [
            os.path.join(folder, path)
            for folder in ("", *inner)
            for path in Git(self.root / folder, self.git.variables).paths("ls-files", *options)
        ]

    def write_tree(self, base: str) -> str:
        """Stores the files as they are now, and returns the tree. The index is left alone."""
        with self.git.scratch_index() as git:
            shutil.copy2(self.git.own_file("index"), git.variables["GIT_INDEX_FILE"])
            found = [path for path in _files_to_add(git, base) if not self.was_copied(path)]
            # These marks would hide an edit, such as one outside a sparse checkout's cone.
            marked = (entry[2:] for entry in git.paths("ls-files", "-v") if entry[0] in "Ssh")
            if present := [path for path in marked if os.path.lexists(self.root / path)]:
                _update(git, present, "--no-skip-worktree")
                _update(git, present, "--no-assume-unchanged")
            everything = ("--", ".", f":(exclude,glob)**/{HERMES}/**")
            git.using(GIT_LITERAL_PATHSPECS="0").run("add", "--update", "--sparse", *everything)
            _update(git, found, "--add", "--remove", "--replace")
            added = git.changed_paths("--cached", "--diff-filter=A", base)
            new = git.paths("diff", "--cached", *_NEW, base) if added and self.copied else []
            copies = leaks.copies_among(new, self.root, self.project, self.copied)
            _update(git, [*filter(self.was_copied, added), *copies], "--force-remove")
            return git.run("write-tree")

    def commit(self, message: str, base: str) -> str:
        """Commits all files, and returns the commit. HEAD moves to it, but no branch does."""
        tree = self.write_tree(base)
        self.take_back_copies(base, tree)
        if secrets := self._new_secrets(base, "diff", base, tree):
            files = one_line(", ".join(leaks.files_with(self.git, tree, secrets)), 300)
            raise HoldsSecret(f"It put a secret of the user's in {files}, so it is not committed.")
        head = self.git.run("rev-parse", "HEAD")
        merging = self.git.commit_of("MERGE_HEAD")
        unchanged = not merging and tree == self.git.tree_of("HEAD")
        last_message = self.git.run("log", "-1", "--no-show-signature", "--format=%B")
        # If the agent committed everything itself, an empty commit still records the proof.
        if not unchanged or (head != base and last_message.strip() != message.strip()):
            parents = ("-p", head, *(("-p", merging) if merging else ()))
            head = self.git.with_author().run("commit-tree", tree, *parents, feed=message)
        self.git.run("update-ref", "--no-deref", "HEAD", head)
        self.git.run("reset", "--quiet")
        self._save_submodule_commits(base)
        return head

    def take_back_copies(self, base: str, tree: str = "") -> None:
        """Undoes the agent's own commits if one may hold a file or a secret of the user's.

        The files stay. `tree` is what `write_tree` gives for them.
        """
        log = ("--format=", "--no-renames", "--no-show-signature", f"{base}..HEAD")
        if not self.git.run("rev-list", log[-1]):
            return
        added = self.git.paths("log", *log, "--name-only", "--diff-filter=A")
        kept = self.git.changed_paths(base, tree or self.write_tree(base))
        if not {*kept}.issuperset(added) or self._new_secrets(base, "log", *log):
            self.git.run("update-ref", "HEAD", base)

    def _new_secrets(self, base: str, *change: str) -> list[str]:
        return leaks.new_secrets(self.git, base, [self.project / p for p in self.copied], *change)

    def _save_submodule_commits(self, base: str) -> None:
        """Copies new commits to the user's submodules, since the worktree's will be removed."""
        changed = self.git.changed_paths(base, "HEAD")
        for path, commit in _submodules(self.project, self.git):
            if path in changed:
                options = ("--quiet", "--no-tags", "--no-write-fetch-head", str(self.root / path))
                Git(self.project / path).ask("fetch", *options, f"HEAD:refs/goaltui/{commit}")

    def _administer(self, *arguments: str) -> None:
        # `git worktree` fails if it reads a worktree that another process has half made.
        with locks.holding(self._lock):
            Git(self.project).run("worktree", *arguments)


def new_files(git: Git) -> list[str]:
    """Returns the untracked files that are part of the work, which caches are not."""
    found = git.paths("ls-files", "--others", "--exclude-standard")
    markers = (path.rpartition("/") for path in found)
    marked = tuple(f"{folder}/" for folder, _, name in markers if marker_among([name]))
    return [path for path in found if _is_work(path) and not path.startswith(marked)]


def _update(git: Git, paths: list[str], *options: str) -> None:
    if paths:
        git.run("update-index", *options, "-z", "--stdin", feed="\0".join(paths) + "\0")


def _files_to_add(git: Git, base: str) -> list[str]:
    """Returns the new files, with those in a repository that `git clone` or `git init` made.

    Git would record only that repository's commit, which is lost with the worktree. It takes the
    folder for an ordinary one once the index names a file there, so this adds one that is missing.
    """
    listed = git.ask("config", "--file=.gitmodules", "--null", "--get-regexp", r"\.path$") or ""
    added = git.paths("diff", "--cached", "--name-only", "--no-renames", "--diff-filter=A", base)
    staged = [path for path in added if (git.folder / path / ".git").exists()]
    folders = [f"{path}/" for path in staged if f"\n{path}\0" not in listed]
    while True:
        for folder in folders:
            entry = f"100644,{git.run('hash-object', '-w', '--stdin')},{folder}.goaltui-placeholder"
            git.run("update-index", "--add", "--replace", "--cacheinfo", entry)
        found = new_files(git)
        if not (folders := [path for path in found if path.endswith("/")]):
            return found


def _is_work(path: str) -> bool:
    parts = path.split("/")
    return not is_generated_file(parts[-1]) and not any(
        part == HERMES or (is_generated_folder(part, (), ignored=False) and not is_fixture(folder))
        for part, folder in zip(parts, [*folders_of(path), f"{path}/"], strict=True)
    )


def _submodules(original: Path, git: Git) -> Iterator[tuple[str, str]]:
    """Yields the path and the wanted commit of each submodule that the user has checked out."""
    if not (git.folder / ".gitmodules").exists():
        return
    for entry in git.paths("ls-files", "--stage"):
        details, _, path = entry.partition("\t")
        mode, commit, _ = details.split()
        if mode == "160000" and (original / path / ".git").exists():
            yield path, commit


def _copy_submodules(original: Path, git: Git) -> None:
    """Checks out the submodules, from the user's copies and with no network."""
    for path, commit in _submodules(original, git):
        if not (git.folder / path / ".git").exists():
            git.run("clone", "--quiet", "--shared", "--no-checkout", str(original / path), path)
        submodule = Git(git.folder / path)
        if submodule.ask("checkout", "--quiet", "--detach", commit) is not None:
            _copy_submodules(original / path, submodule)


def _make_mount_point(place: Path, source: Path) -> bool:
    try:
        if source.is_dir():
            place.mkdir(parents=True, exist_ok=True)
        elif not os.path.lexists(place):
            place.parent.mkdir(parents=True, exist_ok=True)
            place.touch()
    except OSError:
        return False
    return _is_free(place) and place.is_dir() == source.is_dir()


def _is_free(place: Path) -> bool:
    """Returns False if the worktree has something of its own there, which a mount would hide."""
    if place.is_symlink() or not place.exists():
        return not place.is_symlink()
    return not (os.listdir(place) if place.is_dir() else place.stat().st_size)
