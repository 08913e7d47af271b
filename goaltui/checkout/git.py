"""Runs git in the user's repository, with the user's settings but with none of their hooks.

Settings such as the author, line endings and LFS filters must apply. Hooks must not: a project can
keep them among its files, where the agent could have rewritten them.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from goaltui.util.errors import UserError
from goaltui.util.secrets import clean_environment
from goaltui.util.text import one_line

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=",
    "core.quotePath=false",
    "core.safecrlf=false",  # it would refuse finished work, where the user gets a choice
    "gc.auto=0",
    "maintenance.auto=false",
    "merge.conflictStyle=merge",
    "merge.verifySignatures=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
)
# Set inside a git hook or alias, these would send every command to the user's own checkout.
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
_NOBODY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "goaltui", "EMAIL": "goaltui@localhost"}.items()
}


class GitFailed(UserError):
    """A git command failed. The message has git's own words."""


@dataclass(frozen=True, slots=True)
class Git:
    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict)

    def run(self, *arguments: str, feed: str = "", terminal: bool = False) -> str:
        """Returns the command's output, without its last line feed."""
        return self.output(*arguments, feed=feed, terminal=terminal).removesuffix("\n")

    def output(
        self, *arguments: str, feed: str = "", terminal: bool = False, codes: tuple[int, ...] = (0,)
    ) -> str:
        inherited = {k: v for k, v in clean_environment().items() if k not in _LOCATIONS}
        settings = (word for setting in _SETTINGS for word in ("-c", setting))
        try:
            result = subprocess.run(
                ["git", "-C", str(self.folder), *settings, *arguments],
                input=os.fsencode(feed),
                capture_output=True,
                env={**inherited, **_VARIABLES, **self.variables},
                start_new_session=not terminal,  # Ctrl+C must not stop git halfway
                close_fds=False,  # a goal stays locked while a git that it started is running
            )
        except FileNotFoundError:
            raise UserError("git is not installed.") from None
        if result.returncode not in codes:
            words = one_line((result.stderr or result.stdout).decode(errors="replace"), 600)
            raise GitFailed(f"git {arguments[0]} failed: {words}")
        return os.fsdecode(result.stdout)

    def ask(self, *arguments: str, feed: str = "") -> str | None:
        """Returns the command's output, or None if it failed."""
        try:
            return self.run(*arguments, feed=feed)
        except GitFailed:
            return None

    def paths(self, command: str, *arguments: str) -> list[str]:
        return self.run(command, "-z", *arguments).split("\0")[:-1]

    def commit_of(self, name: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")

    def tree_of(self, commit: str) -> str:
        return self.run("rev-parse", f"{commit}^{{tree}}")

    def current_branch(self) -> str | None:
        """Returns the full name of the branch that is checked out, such as refs/heads/main."""
        return self.ask("symbolic-ref", "--quiet", "HEAD")

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", ancestor, commit) is not None

    def changed_paths(self, *commits: str) -> list[str]:
        return self.paths("diff", "--name-only", "--no-renames", *commits)

    def own_file(self, name: str) -> Path:
        """Returns where git keeps one of this worktree's files, such as its index."""
        return self.folder / self.run("rev-parse", "--git-path", name)

    def with_author(self) -> "Git":
        """Returns a git that can commit even if the user has not set a name and an address."""
        if self.ask("var", "GIT_COMMITTER_IDENT") and self.ask("var", "GIT_AUTHOR_IDENT"):
            return self
        return self.using(**_NOBODY)

    def scratch_commit(self, tree: str, parent: str, message: str = "Scratch") -> str:
        return self.using(**_NOBODY).run("commit-tree", tree, "-p", parent, "-m", message)

    @contextmanager
    def scratch_index(self) -> "Iterator[Git]":
        with tempfile.TemporaryDirectory(prefix="goaltui-index-") as folder:
            yield self.using(GIT_INDEX_FILE=f"{folder}/index")

    def hooks_folder(self) -> Path:
        """Returns where the user keeps their hooks, which goaltui's own setting hides from git."""
        *own, _ = self.run("config", "--type=path", "--get-all", "core.hooksPath").split("\n")
        return self.folder / (own[-1] if own else f"{self.common_folder()}/hooks")

    def common_folder(self) -> Path:
        return self.folder / self.run("rev-parse", "--git-common-dir")

    def require_version(self, *wanted: int) -> None:
        if tuple(map(int, re.findall(r"\d+", found := self.run("version")))) < wanted:
            raise UserError(f"This needs git {'.'.join(map(str, wanted))} or later, not {found}.")

    def using(self, **variables: str) -> "Git":
        return Git(self.folder, {**self.variables, **variables})
