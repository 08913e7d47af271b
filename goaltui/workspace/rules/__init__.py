"""What the user has forbidden in Claude Code's settings, for every part of goaltui to ask.

Each method that is named `denies_...` returns a sentence that names the rule, or "".
"""

import os
import re
import threading
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from goaltui.util.system import IS_MAC
from goaltui.workspace.repository import find_repository, resolved
from goaltui.workspace.rules.paths import ANY_NAME, PathPattern, any_of, matches_under
from goaltui.workspace.rules.settings import Forbidden, Rule, literal, parse_settings
from goaltui.workspace.setup_files import SetupFiles, Unusable, claude_home, codex_home, read_text

MANAGED = Path("/Library/Application Support/ClaudeCode" if IS_MAC else "/etc/claude-code")
_PROJECT_FILES = (".claude/settings.json", ".claude/settings.local.json")


class DeniedPaths(NamedTuple):
    hidden: tuple[Path, ...]
    read_only: tuple[Path, ...]


class _Active(Struct, frozen=True):
    rule: Rule
    source: str
    pattern: PathPattern | None = None

    @property
    def denial(self) -> str:
        if not self.rule.text:
            return f"{self.source} holds the user's rules, so only the user may change it."
        return f"The user's rule {self.rule.text} in {self.source} forbids it."


class Rules:
    """A rule that was once read stays until `reset`, so editing its file cannot lift it."""

    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace
        self._lock = threading.Lock()
        self.reset()

    def reset(self, project: Path | None = None) -> None:
        """Forgets all rules. `project` is the checkout that the workspace was made from."""
        self._places = [self.workspace, resolved(project or self.workspace)]
        repository = find_repository(self.workspace)
        if repository and repository.genuine and repository.folder.name == ".git":
            inside = self.workspace.relative_to(repository.top)
            self._places.append(repository.folder.parent / inside)
        setups = [SetupFiles(place) for place in dict.fromkeys(self._places)]
        self._roots = list(dict.fromkeys(f"{each.root}/" for each in setups))
        self._files = {file: known for each in setups for file, known in _settings_files(each)}
        self._versions: dict[Path, object] = {}
        self._active: list[_Active] = []
        self._problems: dict[Path, str] = {}
        self._not_applied: dict[str, tuple[str, ...]] = {}
        self._may_match = any_of([])
        self.servers_off: set[str] = set()
        self.found: DeniedPaths | None = None  # by the latest search

    def refresh(self) -> "Rules":
        with self._lock:
            for file, (name, folder, bases) in self._files.items():
                if (version := _version(file)) != self._versions.get(file):
                    self._versions[file] = version
                    self._problems.pop(file, None)
                    self._add(self._read(file, name, folder), file, name, bases)
        return self

    @property
    def problem(self) -> str | None:
        """Why the rules are not known. Nothing may be done until they are."""
        return next(iter(self._problems.values()), None)

    @property
    def is_restrictive(self) -> bool:
        return bool(self._active or self._problems)

    @property
    def in_force(self) -> list[str]:
        return list(dict.fromkeys(each.rule.text for each in self._active if each.rule.text))

    def not_applied(self, sandbox_hides: bool = True) -> list[str]:
        """Returns a line for each file with rules or hooks that goaltui does not apply."""
        lines = [f"{name}: {'; '.join(left)}" for name, left in self._not_applied.items() if left]
        if not sandbox_hides and any(each.pattern and each.rule.text for each in self._active):
            lines.append("Read and Edit rules, for what programs open: no sandbox here hides files")
        files = SetupFiles(self._places[1])
        for folder in dict.fromkeys((codex_home(), files.root / ".codex")):
            codex = (*folder.glob("hooks.json"), *folder.glob("rules/*.rules"))
            lines += [f"{files.name(file)}: all of it" for file in codex if _has_content(file)]
        return lines

    def denies_tool(self, *names: str) -> str:
        """Takes the names by which Claude Code knows the tool."""
        whole = (each for each in self._active if not each.rule.argument)
        found = (e for e in whole if any(fnmatchcase(name, e.rule.tool) for name in names))
        return next((each.denial for each in found), "")

    def denies_use(self, tool: str, text: str) -> str:
        """For a simple command, or a skill's name."""
        for each in self._active:
            pattern = each.rule.argument
            if each.rule.tool == tool and pattern:
                glob = re.sub(r"[?\[]", r"[\g<0>]", pattern)
                if fnmatchcase(text, glob) or f"{text} *" == pattern:
                    return each.denial
        return ""

    def denies_host(self, host: str) -> str:
        for each in self._active:
            if each.rule.tool == "WebFetch" and (pattern := each.rule.argument):
                labels, wanted = host.split("."), pattern.split(".")
                if wanted[0] == "*":  # it covers any number of labels
                    labels = labels[-len(wanted) :]
                if len(labels) == len(wanted) and all(map(fnmatchcase, labels, wanted)):
                    return each.denial
        return ""

    def denies_path(self, path: Path | str, *, write: bool = False) -> str:
        """Takes an absolute path, or one from the workspace. A Read rule also forbids writing."""
        if self._problems or not self._active:
            return self.problem or ""
        names = [os.path.normpath(os.path.join(self.workspace, path))]
        if root := next((root for root in self._roots if names[0].startswith(root)), None):
            names = [other + names[0][len(root) :] for other in self._roots]
        for each in self._active if any(map(self._may_match, names)) else ():
            is_relevant = each.rule.tool == "Read" or write
            if is_relevant and each.pattern and any(map(each.pattern.matches, names)):
                return each.denial
        return ""

    def denies_command(self, command: str) -> str:
        if denial := self.problem or self.denies_tool("Bash"):
            return denial
        from goaltui.workspace.rules.commands import Script  # slow to import

        script = Script(self.workspace)
        script.add(command)
        denials = [self.denies_use("Bash", each) for each in dict.fromkeys(script.commands)]
        for paths, write in ((script.reads, False), (script.writes, True)):
            for path in dict.fromkeys([*paths, *map(resolved, paths)]):
                denials.append(self._denies_all_of(str(path), write))
        return next(filter(None, denials), "")

    def denied_paths(self) -> DeniedPaths:
        """Lists the real paths to keep from commands. The first call after a change blocks."""
        return self.found or self.look_again()

    def look_again(self) -> DeniedPaths:
        """Finds the denied files that have appeared since the last search."""
        patterns = [each.pattern for each in self._active if each.pattern]
        paths = [path for pattern in patterns for path in pattern.named_paths()]
        if any(pattern.needs_search for pattern in patterns) and not self._problems:
            top = self._roots[0].rstrip("/")
            paths += matches_under(top, self._may_match, self._denies_all_of)
        real = {resolved(Path(path)): path for path in sorted(paths) if os.path.exists(path)}
        real = {p: named for p, named in real.items() if not self.workspace.is_relative_to(p)}
        hidden = tuple(path for path, named in real.items() if self._denies_all_of(named, False))
        self.found = DeniedPaths(hidden, tuple(real))
        return self.found

    def _denies_all_of(self, path: str, write: bool) -> str:
        return self.denies_path(f"{path}/{ANY_NAME}" if os.path.isdir(path) else path, write=write)

    def _read(self, file: Path, name: str, folder: Path) -> Forbidden:
        text = None
        try:
            if os.path.exists(file):
                return parse_settings(text := read_text(resolved(file)), folder)
        except Unusable as error:
            if text is not None and not re.search("(?i)den[yi]|disabled", text):
                return Forbidden(not_applied=(f"all of it, since {error}",))
            self._problems[file] = f"The deny rules in {name} are not known, since {error}. Fix it."
        return Forbidden()

    def _add(self, found: Forbidden, file: Path, name: str, bases: list[Path]) -> None:
        left = list(found.not_applied)
        self.servers_off |= set(found.servers)
        for number, rule in enumerate(found.rules):
            if rule.tool not in ("Read", "Edit") or not rule.argument:
                self._active.append(_Active(rule, name))
            elif not rule.argument.startswith("!"):
                later = (each.argument for each in found.rules[number:] if each.tool == rule.tool)
                exceptions = [each[1:] for each in later if each.startswith("!")]
                pattern = PathPattern(rule.argument, exceptions, bases)
                self._active.append(_Active(rule, name, pattern))
                if pattern.is_boundless:
                    left.append(f"deny {rule.text}, for programs that look outside the project")
        if found.rules or found.servers:
            itself = PathPattern(literal(resolved(file)), (), ())
            self._active.append(_Active(Rule("", "Edit", str(file)), name, itself))
        self._not_applied[name] = tuple(left)
        if self._active:
            self._may_match = any_of([each.pattern for each in self._active if each.pattern])
            self.found = None


def rules_for(workspace: Path) -> Rules:
    """Returns the workspace's rules, with any that were added since the last call."""
    return _shared(workspace, os.environ.get("HOME"), os.environ.get("CLAUDE_CONFIG_DIR")).refresh()


@lru_cache(maxsize=64)
def _shared(workspace: Path, *_homes: str | None) -> Rules:
    real = resolved(workspace)
    return Rules(real) if real == workspace else _shared(real, *_homes)


def _settings_files(files: SetupFiles) -> Iterator[tuple[Path, tuple[str, Path, list[Path]]]]:
    """Yields each file with its name, and the folders of its anchored and its relative paths."""
    managed = (MANAGED / "managed-settings.json", *MANAGED.glob("managed-settings.d/*.json"))
    for file in (*managed, claude_home() / "settings.json", claude_home() / "settings.local.json"):
        yield file, (files.name(file), resolved(file.parent), [files.workspace, files.root])
    for folder in files.folders_to(files.workspace):
        for file in map(folder.joinpath, _PROJECT_FILES):
            yield file, (files.name(file), folder, [files.workspace, folder])


def _version(file: Path) -> object:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


def _has_content(file: Path) -> bool:
    """Running Codex leaves a hooks.json with an empty object, so that no command can make one."""
    return file.is_file() and file.stat().st_size > len("{}\n")
