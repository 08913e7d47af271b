"""Tells the user, before they leave, what a run will do, and refuses one that would be wasted."""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import dropwhile, groupby
from pathlib import Path
from typing import Any

from goaltui import config
from goaltui.backlog.api import Backlog
from goaltui.backlog.editing import present_work
from goaltui.backlog.rows import PROVED, Row
from goaltui.checkout.dependencies import lists_dependencies
from goaltui.model.gate import price_warnings
from goaltui.proof.found import likely_commands
from goaltui.proof.saved_checks import saved_checks
from goaltui.sandbox.choice import permission_mode
from goaltui.util.errors import UserError
from goaltui.util.text import count, money, one_line

_ASSIGNMENT = re.compile(r"(?!PATH=)\w+=")
_BARE_NAME = re.compile(r"\w[\w.+-]*")
# After one of these, the shell may find programs that it does not find now.
_CHANGES_PATH = {"source", "export", "eval", "install", "activate", "use", "function", "alias"}


class Preview:
    def __init__(self, backlog: Backlog, rows: Sequence[Row], flags: Mapping[str, Any]) -> None:
        """`rows` are the goals that the run is to start."""
        self._backlog, self._rows = backlog, rows
        self._works = {row.id: present_work(backlog, row.id) for row in rows}
        self._candidates, self._saved = cache(likely_commands), cache(saved_checks)
        self.settings = {row.id: config.load(backlog.flags(row.id, flags)) for row in rows}

    def require_programs(self) -> None:
        missing = cache(missing_program)
        for row in self._rows:
            for check in self._checks(row):
                if program := missing(check, self._workspace(row)):
                    raise UserError(
                        f"Goal {row.id} has the check `{one_line(check, 200)}`, but {program} is "
                        "not installed, or not on your PATH. Nothing was started. Install it, or "
                        f"change the check: goaltui queue edit {row.id} --check COMMAND"
                    )

    def without_registries(self) -> list[str]:
        """Returns the goals that could not install a package, if the project uses packages."""
        uses_packages = cache(lambda folder: any(map(lists_dependencies, _names(folder))))
        return [
            row.id
            for row in self._rows
            if self._hosts(row) == "none" and uses_packages(self._workspace(row))
        ]

    def text(self, jobs: int, cap: float | None) -> str:
        together = f"at most {money(cap)} together" if cap else "no cap on their total cost"
        headline = f"{count(len(self._rows), 'goal')} to run, {jobs} at a time, {together}:"
        return "\n".join([headline, *self.lines()])

    def lines(self) -> list[str]:
        lines = []
        for facts, group in groupby(self._rows, self._facts):  # most goals have the same ones
            lines += [f"{row.id:>5}  {one_line(row.text, 58)}{_after(row)}" for row in group]
            lines += [f"{'':9}{fact}" for fact in facts]
        starting = {row.id for row in self._rows}
        for row in self._rows:
            for other in map(self._backlog.store.row, set(row.after) - starting):
                if other.status not in (*PROVED, "running"):
                    lines.append(
                        f"! Goal {row.id} cannot start: goal {other.id} is {other.status}."
                    )
        if self._backlog.project.has_uncommitted_changes():
            lines.append("! The goals will not see your uncommitted changes.")
        warnings = (each for one in self.settings.values() for each in price_warnings(one))
        return [*lines, *(f"! {warning}" for warning in dict.fromkeys(warnings))]

    def _facts(self, row: Row) -> list[str]:
        settings = self.settings[row.id]
        checks = [f"check: {one_line(check, 200)}" for check in self._checks(row)]
        folder = self._workspace(row)
        if not checks and settings.auto_check and (found := self._candidates(folder, folder)):
            checks = [f"check: {one_line(found[0], 200)} (found; it is tried first)"]
        cost = money(settings.max_cost) if settings.max_cost else "no cost limit"
        budget = f"each: {cost}, {count(settings.max_turns, 'turn')} · hosts: {self._hosts(row)}"
        return [*(checks or ["no check, so only a model will judge it"]), budget]

    def _checks(self, row: Row) -> Sequence[str]:
        saved = () if row.session else self._saved(self._workspace(row))
        return [*dict.fromkeys((*saved, *self._works[row.id].checks))]

    def _hosts(self, row: Row) -> str:
        settings = self.settings[row.id]
        if permission_mode(self._backlog.project.top, settings)[0] == "full":
            return "any, with no sandbox"
        return "any" if settings.allow_network else ", ".join(settings.allowed_hosts) or "none"

    def _workspace(self, row: Row) -> Path:
        return self._backlog.project.top / self._works[row.id].folder


def missing_program(check: str, workspace: Path) -> str | None:
    """Returns a bare name that the check must run and that the shell cannot find.

    It reads only as far as the check is a plain chain of commands, so as never to refuse wrongly.
    """
    lexer = shlex.shlex(check.partition("\n")[0], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:
        return None
    if "||" in tokens or "(" in tokens or "()" in tokens:
        return None
    for is_joint, command in groupby(tokens, lambda token: token in ("&&", "|", ";")):
        words = [] if is_joint else list(dropwhile(_ASSIGNMENT.match, command))
        if words and (not _BARE_NAME.fullmatch(words[0]) or words[0] in ("if", "case", "while")):
            return None
        if words and not _is_found(words[0], workspace):
            return words[0]
        if _CHANGES_PATH.intersection(words):
            return None
    return None


@cache
def _is_found(name: str, workspace: Path) -> bool:
    ask = ["bash", "-c", 'command -v -- "$1"', "bash", name]  # it knows the built-in commands too
    with suppress(OSError):
        return not subprocess.run(ask, cwd=workspace, capture_output=True).returncode
    return True


def _names(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []


def _after(row: Row) -> str:
    return f" (after {', '.join(row.after)})" if row.after else ""
