"""Git's ignore rules, kept as values so that an earlier snapshot's rules can still be applied.

The pathspec library is not used, because it disagrees with git in some hard cases.
"""

import codecs
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from msgspec import Struct

from goaltui.workspace.files import folders_of, read_start
from goaltui.workspace.globs import translate
from goaltui.workspace.repository import find_repository

_RULE_FILE_BYTES = 2**20
_TRAILING_SPACES = re.compile(r"(?<!\\) +$")


class RuleFile(Struct, frozen=True):
    """One file's rules. Paths are relative to the root of a walk, and folders end in a slash."""

    text: bytes
    folder: bytes = b""  # its folder, if that is inside the root
    lead: bytes = b""  # the path from its folder down to the root, if it is outside


class _Run(Struct, frozen=True):
    """Consecutive rules that are alike enough to be tried as one expression."""

    ignores: bool
    whole_path: bool
    matches: re.Pattern[str]


class Rules:
    def __init__(self, files: Iterable[RuleFile] = ()) -> None:
        self.files: list[RuleFile] = []
        self._own: dict[str, list[tuple[str, tuple[_Run, ...]]]] = {}
        self._chains: dict[str, list[tuple[str, _Run]]] = {}
        for file in files:
            self.add(file)

    def add(self, file: RuleFile) -> None:
        """Later files overrule earlier ones. Add a folder's before asking about its content."""
        if file.text:
            self.files.append(file)
            own = self._own.setdefault(os.fsdecode(file.folder), [])
            own.insert(0, (os.fsdecode(file.lead), _parse(file.text)))

    def read(self, root: Path, folder: str, name: str = ".gitignore") -> None:
        self.add(RuleFile(read_start(root / folder / name, _RULE_FILE_BYTES), os.fsencode(folder)))

    def ignores_name(self, folder: str, name: str) -> bool:
        """Returns whether a rule ignores this entry, without asking about its folder."""
        for way, run in self._chain(folder):
            if run.matches.fullmatch(way + name if run.whole_path else name):
                return run.ignores
        return False

    def ignores(self, path: str) -> bool:
        folders = folders_of(path)
        steps = zip(["", *folders], [*folders, path], strict=True)
        return any(
            self.ignores_name(folder, entry[len(folder) :])
            for folder, entry in steps
            if entry != folder
        )

    def _chain(self, folder: str) -> list[tuple[str, _Run]]:
        """Returns a folder's rules, strongest first, each with the path from its file."""
        if folder not in self._chains:
            self._chains[folder] = [
                (lead + folder[len(place) :], run)
                for place in reversed(["", *folders_of(folder)])
                for lead, runs in self._own.get(place, ())
                for run in runs
            ]
        return self._chains[folder]


def rules_above(root: Path, workspace: Path) -> Rules:
    """Returns the rules that apply to `root` from its repository and from the folders above it."""
    outer = Rules()
    top = workspace if root.is_relative_to(workspace) else root
    if repository := find_repository(root):
        top = repository.top
        outer.read(repository.folder / "info", "", "exclude")
    way = "".join(f"{part}/" for part in root.relative_to(top).parts)
    for folder in ["", *folders_of(way)][:-1]:
        outer.read(top, folder)
    # Someone who names an ignored folder wants to see what is in it.
    if way and outer.ignores(way):
        return Rules()
    lead = os.fsencode(way)
    return Rules(RuleFile(file.text, lead=lead[len(file.folder) :]) for file in outer.files)


@lru_cache(maxsize=1024)
def _parse(text: bytes) -> tuple[_Run, ...]:
    lines = os.fsdecode(text.removeprefix(codecs.BOM_UTF8)).split("\n")
    trimmed = (_TRAILING_SPACES.sub("", line.removesuffix("\r")) for line in reversed(lines))
    rules = (_rule(line) for line in trimmed if line and not line.startswith("#"))
    runs = []
    for ignores, alike in groupby(rules, key=lambda rule: rule[0]):
        expressions: dict[bool, list[str]] = {}
        for _, whole_path, expression in alike:
            expressions.setdefault(whole_path, []).append(expression)
        for whole_path, choices in expressions.items():
            runs.append(_Run(ignores, whole_path, re.compile("|".join(choices))))
    return tuple(runs)


def _rule(line: str) -> tuple[bool, bool, str]:
    """Returns whether the line ignores, whether it is about the whole path, and its expression."""
    pattern = line.removeprefix("!").removesuffix("/")
    ending = "(?<!/)/" if line.endswith("/") else "(?<!/)/?"
    return not line.startswith("!"), "/" in pattern, translate(pattern.removeprefix("/")) + ending
