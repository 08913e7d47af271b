"""Runs git in the user's repository, with the user's settings but with none of their hooks.

Settings such as the author, line endings and LFS filters must apply. Hooks must not: a project can
keep them among its files, where the agent could have rewritten them.
"""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from goaltui.util.errors import UserError
from goaltui.util.secrets import clean_environment
from goaltui.util.text import one_line

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=",
    "core.quotePath=false",
    "commit.gpgSign=false",  # nobody is there to type a passphrase
    "gc.auto=0",
    "maintenance.auto=false",
    "merge.verifySignatures=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
)
# Set inside a git hook or alias, these would send every command to the user's own checkout.
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
_NOBODY = {"NAME": "goaltui", "EMAIL": "goaltui@localhost"}


class GitFailed(UserError):
    """A git command failed. The message has git's own words."""


@dataclass(frozen=True, slots=True)
class Git:
    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict)

    def run(self, *arguments: str, feed: str = "") -> str:
        """Returns the command's output, without its last line feed."""
        inherited = {k: v for k, v in clean_environment().items() if k not in _LOCATIONS}
        settings = (word for setting in _SETTINGS for word in ("-c", setting))
        try:
            result = subprocess.run(
                ["git", "-C", str(self.folder), *settings, *arguments],
                input=os.fsencode(feed),
                capture_output=True,
                env={**inherited, **_VARIABLES, **self.variables},
                start_new_session=True,  # Ctrl+C must not stop git halfway
                close_fds=False,  # a goal stays locked while a git that it started is running
            )
        except FileNotFoundError:
            raise UserError("git is not installed.") from None
        if result.returncode:
            words = one_line((result.stderr or result.stdout).decode(errors="replace"), 600)
            raise GitFailed(f"git {arguments[0]} failed: {words}")
        return os.fsdecode(result.stdout).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """Returns the command's output, or None if it failed."""
        try:
            return self.run(*arguments)
        except GitFailed:
            return None

    def paths(self, command: str, *arguments: str) -> list[str]:
        return self.run(command, "-z", *arguments).split("\0")[:-1]

    def commit_of(self, name: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")

    def current_branch(self) -> str | None:
        """Returns the full name of the branch that is checked out, such as refs/heads/main."""
        return self.ask("symbolic-ref", "--quiet", "HEAD")

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", ancestor, commit) is not None

    def lacks_work_of(self, commit: str, other: str) -> bool:
        """Returns whether merging `other` into `commit` would bring more than merge commits."""
        return bool(self.run("rev-list", "--no-merges", "--max-count=1", other, "--not", commit))

    def changed_paths(self, *commits: str) -> list[str]:
        return self.paths("diff", "--name-only", "--no-renames", *commits)

    def own_file(self, name: str) -> Path:
        """Returns where git keeps one of this worktree's files, such as its index."""
        return self.folder / self.run("rev-parse", "--git-path", name)

    def with_author(self) -> "Git":
        """Returns a git that can commit even if the user has not set a name and an address."""
        if self.ask("var", "GIT_COMMITTER_IDENT") and self.ask("var", "GIT_AUTHOR_IDENT"):
            return self
        roles = ("AUTHOR", "COMMITTER")
        names = {f"GIT_{role}_{key}": value for role in roles for key, value in _NOBODY.items()}
        return self.using(**names)

    def using(self, **variables: str) -> "Git":
        return Git(self.folder, {**self.variables, **variables})
