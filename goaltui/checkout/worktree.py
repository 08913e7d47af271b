"""Makes, commits and removes a git worktree, without touching the user's checkout."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from goaltui.checkout import dependencies
from goaltui.checkout.checkout import Checkout
from goaltui.checkout.dependencies import HERMES
from goaltui.checkout.git import Git, GitFailed
from goaltui.sandbox.original import Original
from goaltui.sandbox.scratch import remove_tree
from goaltui.util import locks, paths
from goaltui.workspace.generated import is_generated_file, is_generated_folder, marker_among
from goaltui.workspace.repository import is_within


class Worktree(Checkout):
    def __init__(self, project: Path, home: Path, lock: Path) -> None:
        """`home` is a folder for this worktree alone. All worktrees of a project share `lock`."""
        # Some tools name a project after its folder, so the folder keeps its name.
        super().__init__(home / (project.name or "project"), project)
        self._home = home
        self._lock = lock
        # If the worktree loses its .git, git must not find another repository above it.
        self.git = Git(self.root, {"GIT_CEILING_DIRECTORIES": str(self._home)})

    def exists(self) -> bool:
        return self._home.exists()

    def create(self, start: str) -> None:
        """Checks out a branch or a commit, in place of whatever a crash has left here."""
        self.remove()
        paths.make_private(self._home)
        # The lock stops `git worktree prune` in a sandbox, where other worktrees may be hidden.
        self._administer("add", "--quiet", "--lock", "--no-checkout", str(self.root), start)
        self.git.run("reset", "--quiet", "--hard")
        _copy_submodules(self.project, self.git)

    def add_dependencies(self) -> None:
        """Copies whatever cannot be mounted from the user's checkout."""
        self.provide(dependencies.left_out(self.project))

    def original(self, folder: str, also_shared: Iterable[Path] = ()) -> Original:
        """Makes the mount points, and describes the user's workspace, which is `folder`."""
        top = self.project
        if not self.is_mounted:
            return Original(top / folder)
        shared: list[Path] = []
        for path in (*(top / path for path in dependencies.left_out(top)), *also_shared):
            is_wanted = path.is_dir() and top in path.parents and not is_within(path, shared)
            if is_wanted and _make_mount_point(self.root / path.relative_to(top)):
                shared.append(path)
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

    def merge(self, commit: str, message: str) -> list[str]:
        """Merges the commit. Returns the files that conflict, which are left with git's markers."""
        options = ("--quiet", "--ff", "--commit", "--no-squash", "--no-edit", "-m", message)
        return self._conflicts_of("merge", *options, commit)

    def replay(self, base: str, tip: str, onto: str) -> list[str]:
        """Checks out `onto` and stages the changes from `base` to `tip`. Returns the conflicts."""
        self.git.run("checkout", "--quiet", "--force", "--detach", onto)
        return self._conflicts_of("merge-recursive", base, "--", "HEAD", tip)

    def changed_submodules(self) -> list[str]:
        """Returns the submodules that hold changes, which a commit here cannot record."""
        entries = self.git.paths("status", "--porcelain=v2", "--ignore-submodules=none")
        changed = (re.fullmatch(r"1 .. S.(?:M.|.U)(?: \S+){5} (.+)", entry) for entry in entries)
        return [entry[1] for entry in changed if entry]

    def write_tree(self, base: str) -> str:
        """Stores the files as they are now, and returns the tree. The index is left alone."""
        with tempfile.TemporaryDirectory(prefix="goaltui-index-") as folder:
            index = shutil.copy2(self.git.own_file("index"), folder)
            git = self.git.using(GIT_INDEX_FILE=str(index), GIT_LITERAL_PATHSPECS="0")
            found = _files_to_add(git, base)
            git.run("add", "--update", "--", ".", f":(exclude,glob)**/{HERMES}/**")
            listed = "".join(f"{path}\0" for path in found)
            git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", feed=listed)
            return git.run("write-tree")

    def commit(self, branch: str, message: str, base: str) -> str:
        """Commits all files to the branch, also if the agent has left it. Returns the commit."""
        tree, head = self.write_tree(base), self.git.run("rev-parse", "HEAD")
        merging = self.git.commit_of("MERGE_HEAD")
        unchanged = not merging and tree == self.git.run("rev-parse", "HEAD^{tree}")
        last_message = self.git.run("log", "-1", "--no-show-signature", "--format=%B")
        # If the agent committed everything itself, an empty commit still records the proof.
        if not unchanged or (head != base and last_message.strip() != message.strip()):
            parents = ("-p", head, *(("-p", merging) if merging else ()))
            head = self.git.with_author().run("commit-tree", tree, *parents, feed=message)
        self.git.run("update-ref", f"refs/heads/{branch}", head)
        self.git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        self.git.run("reset", "--quiet")
        self._save_submodule_commits(base)
        return head

    def _save_submodule_commits(self, base: str) -> None:
        """Copies new commits to the user's submodules, since the worktree's will be removed."""
        changed = self.git.changed_paths(base, "HEAD")
        for path, commit in _submodules(self.project, self.git):
            if path in changed:
                options = ("--quiet", "--no-tags", "--no-write-fetch-head", str(self.root / path))
                Git(self.project / path).ask("fetch", *options, f"HEAD:refs/goaltui/{commit}")

    def _conflicts_of(self, *merge_command: str) -> list[str]:
        conflicts = []
        try:
            self.git.with_author().run(*merge_command)
        except GitFailed:
            if not (conflicts := self.git.changed_paths("--diff-filter=U")):
                raise
        _copy_submodules(self.project, self.git)
        return conflicts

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
    *folders, name = path.split("/")
    return not is_generated_file(name) and not any(
        part == HERMES or is_generated_folder(part, (), ignored=False) for part in (*folders, name)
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


def _make_mount_point(place: Path) -> bool:
    """Returns False if the worktree has files of its own there, which a mount would hide."""
    try:
        place.mkdir(parents=True, exist_ok=True)
        return not os.listdir(place)
    except OSError:
        return False
