"""Makes a commit as the user would: through their hooks, and signed if they sign.

The hooks run in a worktree that has the goal's files. Whatever decides what a hook does is taken
from the user's own commit instead, since an agent could have changed it.
"""

import re
import shlex
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec import Struct

from goaltui.backlog.trial import OUTPUT_CHARACTERS, Failure, Trials
from goaltui.checkout.git import Git, GitFailed
from goaltui.checkout.worktree import Worktree
from goaltui.sandbox.choice import sandbox_for_checks
from goaltui.sandbox.shell import Shell
from goaltui.util.errors import UserError
from goaltui.util.text import clip
from goaltui.util.threads import to_the_end
from goaltui.workspace.repository import read_small

HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg")
_SETTINGS = re.compile(
    r"(^|/)(\.husky/|\.?(pre-commit-config|lefthook|lint-?staged|commitlint|overcommit|simple-git)"
    r"[^/]*$)|^(package\.json|(GNU)?[Mm]akefile|[Jj]ustfile)$"
)
_INTERPRETER = r"(\b(\w*sh|source|python[\d.]*|node|ruby|perl)|(^|\s)\.)[ \t]+(?!-[mc])[^\n;|&]*?"


class Refused(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Hooks(Struct, frozen=True):
    names: Sequence[str]
    folder: Path
    user: Git
    worktree: Worktree
    shell: Shell
    timeout: float

    async def run(self, parent: str, tree: str, message: str = "") -> tuple[str, str]:
        """Returns the tree and the message as the hooks leave them. Raises `Refused`."""
        await to_the_end(self._stage, parent, tree)
        git = self.worktree.git
        real, seen = self.shell.exchange_folder()
        (real / "COMMIT_EDITMSG").write_text(message, encoding="utf-8")
        file = str(seen / "COMMIT_EDITMSG")
        for name in self.names:
            given = {"prepare-commit-msg": [file, "message"], "commit-msg": [file]}.get(name, [])
            command = shlex.join(["git", "hook", "run", name, "--", *given])
            result = await self.shell.run(command, timeout=self.timeout, is_check=True)
            formatted = await to_the_end(git.changed_paths) if result.exit_code != 0 else []
            if formatted:
                await to_the_end(git.run, "add", "--update")  # many fail when they format a file
                result = await self.shell.run(command, timeout=self.timeout, is_check=True)
            if result.exit_code != 0:
                output = clip(result.output.strip(), OUTPUT_CHARACTERS)
                raise Refused(Failure(f"is refused by the {name} hook", output))
        message = (real / "COMMIT_EDITMSG").read_text(encoding="utf-8", errors="replace")
        return await to_the_end(self._staged, tree), message

    def _stage(self, parent: str, tree: str) -> None:
        git = self.worktree.git
        git.run("update-ref", "--no-deref", "HEAD", parent)
        self.worktree.set_files(tree)
        head = self.user.run("rev-parse", "HEAD")
        if restored := self._controls(head, git.changed_paths(head, tree)):
            options = (f"--source={head}", "--pathspec-from-file=-", "--pathspec-file-nul")
            git.run("restore", "--worktree", *options, feed="\0".join(restored))
            listed = "\0".join(git.paths("ls-files", "--", *restored))
            git.run("update-index", "--assume-unchanged", "-z", "--stdin", feed=listed)

    def _staged(self, tree: str) -> str:
        """A hook may stage a formatted file, but never one that was copied in."""
        git = self.worktree.git
        added = git.changed_paths("--cached", "--diff-filter=A", tree)
        copied = "\0".join(filter(self.worktree.was_copied, added))
        git.run("update-index", "--force-remove", "-z", "--stdin", feed=copied)
        return git.run("write-tree")

    def _controls(self, head: str, changed: list[str]) -> list[str]:
        """Returns those of the changed files that are hooks, their settings or their scripts."""
        top = self.user.folder
        hooks = [self.folder / name for name in HOOKS] + [top / ".husky" / name for name in HOOKS]
        text = "\n".join(map(read_small, [*hooks, *filter(_is_setting, top.iterdir())]))
        known = self.user.paths("ls-tree", "-r", "--name-only", head)
        scripts: set[str] = set()
        while named := {each for each in known if _is_run(top, each, text)} - scripts:
            scripts |= named
            text = "\n".join(read_small(top / each) for each in named)
        return [
            path
            for path in changed
            if path in scripts or _SETTINGS.search(path) or (top / path).is_relative_to(self.folder)
        ]


@asynccontextmanager
async def open_hooks(
    trials: Trials, start: str, ids: Sequence[str], *, at_night: bool
) -> AsyncIterator[Hooks | None]:
    """Gives None if the user has no hook. At night only pre-commit runs, and in the sandbox."""
    project, settings = trials.project, trials.settings_of(ids[-1])
    folder = await to_the_end(project.git.hooks_folder)
    names = [name for name in (HOOKS[:1] if at_night else HOOKS) if _is_program(folder / name)]
    if not names:
        yield None
        return
    trials.on_progress("running your hooks")
    # Outside the sandbox, the programs that the hooks call must not be ones that a goal installed.
    async with trials.worktree("hooks", start, ids if at_night else ()) as worktree:
        original = await to_the_end(worktree.original, ".", [folder])
        if not worktree.is_mounted and project.top in folder.parents and ".git" not in folder.parts:
            await to_the_end(worktree.provide, [str(folder.relative_to(project.top))])
        root = worktree.root
        sandbox = await to_the_end(sandbox_for_checks, root, settings) if at_night else None
        shell = Shell(root, sandbox, original)
        try:
            yield Hooks(names, folder, project.git, worktree, shell, settings.check_timeout)
        finally:
            await shell.close()


def signed_commit(git: Git, parent: str, tree: str, message: str, terminal: bool) -> str:
    """With `terminal`, the signing program may ask for a passphrase there."""
    sign = ["-S"] * (git.ask("config", "--type=bool", "commit.gpgSign") == "true")
    text = git.run("stripspace", feed=message) + "\n"
    try:
        return git.with_author().run(
            "commit-tree", *sign, "-p", parent, tree, feed=text, terminal=terminal
        )
    except GitFailed as error:
        step = "signed" if sign else "made"
        raise UserError(f"Nothing changed, since the commit cannot be {step}. {error}") from None


def _is_setting(file: Path) -> bool:
    return bool(_SETTINGS.search(file.name))


def _is_program(file: Path) -> bool:
    return file.is_file() and bool(file.stat().st_mode & 0o111)


def _is_run(top: Path, path: str, text: str) -> bool:
    """Tells a script that the text starts from a file that it only looks at."""
    if (name := path.rpartition("/")[2]) not in text:
        return False
    is_script = name.endswith(".sh") or _is_program(top / path)
    pattern = rf"{'' if is_script else _INTERPRETER}(?<![\w.-]){re.escape(name)}(?![\w.-])"
    return bool(re.search(pattern, text, re.MULTILINE))
