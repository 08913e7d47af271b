"""Loads the user's instructions for agents, from the places where Codex and Claude Code do."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from goaltui.agent.front_matter import InvalidFields, split_front_matter
from goaltui.util.secrets import redact
from goaltui.util.text import clip
from goaltui.workspace import globs
from goaltui.workspace.repository import resolved
from goaltui.workspace.rules import rules_for
from goaltui.workspace.setup_files import (
    SetupFiles,
    Skipped,
    Unusable,
    claude_home,
    codex_home,
    read_text,
)

FILE_CHARACTERS = 60_000
TOTAL_CHARACTERS = 200_000
IMPORT_DEPTH = 5
IMPORTS_PER_FILE = 200

_CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_CODE = re.compile(r"^[ \t]*(```|~~~)(?s:.*?)(?:^[ \t]*\1|\Z)|`[^`\n]+`", re.MULTILINE)
_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |\S){1,1000})")
_FILE_NAME = re.compile(r"(~|\.\.?)?/.+|.+\.(md|mdc|markdown|txt|rst)", re.IGNORECASE)


class Loaded(msgspec.Struct):
    """The result of one search for instructions."""

    texts: dict[str, str] = {}  # by the file's name, most general first
    skipped: list[Skipped] = []

    @property
    def prompt(self) -> str:
        parts = (f"Instructions from {name}:\n\n{text}" for name, text in self.texts.items())
        return "\n\n".join(parts)


class _Rule(msgspec.Struct, frozen=True):
    """A file in .claude/rules that applies only to some paths."""

    file: Path
    body: str
    from_project: bool
    base: Path  # the patterns are relative to it
    patterns: re.Pattern[str]

    def applies_to(self, path: Path) -> bool:
        is_below = path.is_relative_to(self.base)
        return is_below and bool(self.patterns.fullmatch(path.relative_to(self.base).as_posix()))


class _Progress(msgspec.Struct):
    """What has been looked at so far."""

    folders: set[Path] = set()
    files: set[Path] = set()
    waiting_rules: list[_Rule] = []
    characters: int = 0

    def copy(self) -> "_Progress":
        return _Progress({*self.folders}, {*self.files}, [*self.waiting_rules], self.characters)


class Instructions:
    """Finds instruction files, and returns each of them only once."""

    def __init__(self, files: SetupFiles) -> None:
        self._files = files
        self._progress = _Progress()
        self._after_general = _Progress()
        self._loaded = Loaded()

    @property
    def has_loaded_nested(self) -> bool:
        return self._progress.characters > self._after_general.characters

    def load_general(self) -> Loaded:
        """Loads the user's own files, then the project's from its root down to the workspace."""
        self._loaded = Loaded()
        self._add_agents_file(codex_home(), from_project=False)
        self._add_if_present(claude_home() / "CLAUDE.md", from_project=False)
        self._add_rules(claude_home() / "rules", self._files.root, from_project=False)
        self._add_folders_to(self._files.workspace)
        self._after_general = self._progress.copy()
        return self._loaded

    def load_nested(self, paths: Iterable[str]) -> Loaded:
        """Loads the files that apply to these paths and that were not loaded before."""
        self._loaded = Loaded()
        for given in paths:
            try:
                path = resolved(self._files.workspace / given)
            except UnicodeEncodeError:  # no file can have this name in the user's locale
                continue
            if rules_for(self._files.workspace).denies_path(path / "AGENTS.md"):
                continue
            self._add_folders_to(path)
            for rule in [rule for rule in self._progress.waiting_rules if rule.applies_to(path)]:
                self._progress.waiting_rules.remove(rule)
                self._add_text(rule.file, rule.body, rule.from_project, depth=0)
        return self._loaded

    def forget_nested(self) -> None:
        self._progress = self._after_general.copy()

    def _add_folders_to(self, path: Path) -> None:
        for folder in self._files.folders_to(path):
            # The instructions of an installed package are not the user's.
            if folder.name in ("node_modules", "site-packages") and self._is_nested(folder):
                return
            if folder not in self._progress.folders and os.path.isdir(folder):
                self._progress.folders.add(folder)
                self._add_agents_file(folder, from_project=True)
                for name in _CLAUDE_FILES:
                    self._add_if_present(folder / name, from_project=True)
                self._add_rules(folder / ".claude/rules", folder, from_project=True)

    def _is_nested(self, folder: Path) -> bool:
        return not self._files.workspace.is_relative_to(folder)

    def _add_agents_file(self, folder: Path, *, from_project: bool) -> None:
        usual, override = folder / "AGENTS.md", folder / "AGENTS.override.md"
        self._add_if_present(override, from_project=from_project)
        if self._files.name(override) not in self._loaded.texts:
            self._add_if_present(usual, from_project=from_project)
        elif os.path.exists(usual):
            self._skip(usual, "AGENTS.override.md replaces it")

    def _add_if_present(self, file: Path, *, from_project: bool, depth: int = 0) -> None:
        if os.path.lexists(file):
            try:
                self._add_text(file, self._read_once(file, from_project), from_project, depth)
            except Unusable as error:
                self._skip(file, str(error))

    def _add_rules(self, folder: Path, base: Path, *, from_project: bool) -> None:
        try:
            files = self._files.markdown_files(folder, from_project=from_project)
        except Unusable as error:
            self._skip(folder, str(error))
            return
        for file in files:
            try:
                fields, body = split_front_matter(self._read_once(file, from_project))
                if patterns := fields.get("paths"):
                    self._progress.waiting_rules.append(
                        _Rule(file, body, from_project, base, _compile(patterns))
                    )
                else:
                    self._add_text(file, body, from_project, depth=0)
            except InvalidFields as error:  # sending it always is safer than never
                self._add_text(file, error.body, from_project, depth=0)
                self._loaded.skipped.append(
                    Skipped(f"the top of {self._files.name(file)}", str(error))
                )
            except Unusable as error:
                self._skip(file, str(error))

    def _read_once(self, file: Path, from_project: bool) -> str:
        """Returns no text if the file was read before, by this or another name."""
        if resolved(file) in self._progress.files:
            return ""
        real = self._files.real_path(file, from_project=from_project)
        self._progress.files.add(real)
        return read_text(real).strip()

    def _add_text(self, file: Path, text: str, from_project: bool, depth: int) -> None:
        kept = clip(redact(text), FILE_CHARACTERS)
        if not kept or kept in self._loaded.texts.values():
            return
        if self._progress.characters + len(kept) > TOTAL_CHARACTERS:
            self._skip(file, f"all instructions together may have {TOTAL_CHARACTERS:,} characters")
            return
        if len(text) > FILE_CHARACTERS:
            name = f"the middle of {self._files.name(file)}"
            reason = f"a file may have {FILE_CHARACTERS:,} characters"
            self._loaded.skipped.append(Skipped(name, reason))
        self._progress.characters += len(kept)
        self._loaded.texts[self._files.name(file)] = kept
        self._add_imports(file, kept, from_project, depth + 1)

    def _add_imports(self, file: Path, text: str, from_project: bool, depth: int) -> None:
        for number, written in enumerate(dict.fromkeys(_imports(text)), 1):
            if number > IMPORTS_PER_FILE:
                self._skip(file, f"only its first {IMPORTS_PER_FILE} imports are read")
                return
            target = Path(os.path.normpath(resolved(file).parent / os.path.expanduser(written)))
            if not os.path.isfile(target):
                # Words such as @alice and @types/node are not meant as imports.
                if _FILE_NAME.fullmatch(written) and not os.path.isdir(target):
                    self._skip(target, f"{self._files.name(file)} imports it, but it is missing")
            elif any(map(rules_for(self._files.workspace).denies_path, (target, resolved(target)))):
                self._skip(target, "a deny rule forbids reading it")
            elif depth > IMPORT_DEPTH:
                self._skip(target, f"imports may be {IMPORT_DEPTH} levels deep")
            else:
                # A project's file is treated as one even when the user's own file imports it.
                is_projects = from_project or self._files.is_projects(target)
                self._add_if_present(target, from_project=is_projects, depth=depth)

    def _skip(self, file: Path, reason: str) -> None:
        self._loaded.skipped.append(Skipped(self._files.name(file), reason))


def _imports(text: str) -> Iterator[str]:
    for written in _IMPORT.findall(_CODE.sub(" ", text)):
        if "\0" not in written:
            yield written.partition("#")[0].rstrip(".,;:!?)*").replace("\\ ", " ")


def _compile(patterns: object) -> re.Pattern[str]:
    given = re.split(r",(?![^{]*\})", patterns) if isinstance(patterns, str) else patterns
    if not isinstance(given, list) or not all(isinstance(each, str) for each in given):
        raise Unusable("its `paths` must be a list of patterns such as src/**/*.ts")
    try:
        expanded = [one for each in given for one in globs.expand_braces(each.strip())]
    except ValueError as error:
        raise Unusable(f"a pattern in its `paths` is too complex: {error}") from None
    # As in .gitignore, a pattern with no slash matches at any depth, and a folder covers its files.
    anchored = (each.strip("/") if "/" in each else f"**/{each}" for each in expanded)
    return re.compile(f"(?:{'|'.join(map(globs.translate, anchored))})(?:/.*)?")
