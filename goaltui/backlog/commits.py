"""Commit messages that say what a goal changed and what was proved."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from goaltui import cards
from goaltui.checkout.git import Git
from goaltui.goal.state import Goal
from goaltui.protocol import GoalAchieved
from goaltui.util.errors import UserError
from goaltui.util.secrets import redact
from goaltui.util.text import one_line, printable
from goaltui.workspace.repository import find_repository

WIDTH = 72


def commit_message(goal: Goal) -> str:
    """Returns the goal as the subject, and its receipt as the body."""
    first_line = goal.text.strip().partition("\n")[0].lstrip("# ").removesuffix(".")
    subject = textwrap.shorten(first_line, WIDTH, placeholder="…")
    if len(subject) < WIDTH // 2:  # a short goal, or text with no spaces to break at
        subject = one_line(first_line or goal.text, WIDTH)
    paragraphs = [subject]
    if subject != goal.text.strip().removesuffix("."):
        paragraphs.append(goal.text.strip())
    if goal.status == "achieved":
        paragraphs.append(cards.as_text(cards.card_for(GoalAchieved(goal))))
    else:
        paragraphs.append("This is unfinished work. The goal was not proved.")
    return redact(printable("\n\n".join(paragraphs))) + "\n"


def commit_files(workspace: Path, paths: Sequence[str], message: str) -> str:
    """Commits these paths alone, and returns the short hash. Other staged work stays staged."""
    if (repository := find_repository(workspace)) is None:
        raise UserError(f"{workspace} is not in a git repository. Run `git init` first.")
    for folder in {(workspace / path).parent for path in paths}:
        if (inner := find_repository(folder)) and repository.top in inner.top.parents:
            raise UserError(
                f"Nothing was committed: the goal changed files in {inner.top}, which is a git "
                "repository of its own. Commit with git, or remove the .git there."
            )
    git = Git(workspace).with_author()
    changed = {
        *git.paths("ls-files", "--modified", "--others", "--exclude-standard"),
        *git.paths("diff", "--cached", "--name-only", "--no-renames", "--relative"),
    }
    if not (wanted := [path for path in paths if path in changed]):
        raise UserError("There is nothing to commit: git has all of these changes already.")
    listed = "\0".join(wanted) + "\0"
    git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", feed=listed)
    text = git.own_file("COMMIT_EDITMSG")
    text.write_text(message, encoding="utf-8")
    only = ("--only", "--pathspec-from-file=-", "--pathspec-file-nul")
    git.run("commit", "--quiet", "--cleanup=whitespace", f"--file={text}", *only, feed=listed)
    return git.run("rev-parse", "--short", "HEAD")
