"""Lists files for `grep` and `glob`. It skips ignored and generated files, and follows no link."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from goaltui.util.errors import ToolError
from goaltui.workspace import generated
from goaltui.workspace.files import composed
from goaltui.workspace.globs import expand_braces, translate
from goaltui.workspace.ignore import rules_above

MOST_ENTRIES = 500_000
MOST_PATHS = 300
SKIPPED = "Ignored and generated files are skipped unless `path` names them or their folder."
_RULE_FILES = (".gitignore", ".ignore", ".rgignore")
_WILDCARD = re.compile(r"[*?\[{\\]")


def walk(
    root: Path, workspace: Path, stop: threading.Event
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yields each file under `root` with its relative path, a folder's files before its folders."""
    rules = rules_above(root, workspace)
    private = generated.Private(root)
    pending, seen = [""], 0
    while pending and not stop.is_set():
        folder = pending.pop()
        try:
            with os.scandir(f"{root}/{folder}") as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            if not folder:
                raise
            continue
        if folder and generated.marker_among(entries):
            continue
        if (seen := seen + len(entries)) > MOST_ENTRIES:
            raise ToolError(f"There are over {MOST_ENTRIES:,} files to search. Narrow `path`.")
        for name in _RULE_FILES:
            if name in entries:
                rules.read(root, folder, name)
        inner = []
        for name, entry in sorted(entries.items()):
            if private.holds(folder, name):
                continue
            if not entry.is_dir(follow_symlinks=False):
                if not rules.ignores_name(folder, name) and not generated.is_generated_file(name):
                    yield folder + name, entry
            elif not (
                rules.ignores_name(folder, f"{name}/")
                or generated.is_generated_folder(name, entries, ignored=False)
            ):
                inner.append(f"{folder}{name}/")
        pending += reversed(inner)


def split_glob(pattern: str) -> tuple[str, str]:
    """Splits a pattern into the folder where it starts, and the pattern inside that folder."""
    if "/" not in pattern:
        return "", f"**/{pattern}"
    wildcard = _WILDCARD.search(pattern)
    cut = pattern.rfind("/", 0, wildcard.start() if wildcard else None) + 1
    rest = pattern[cut:]
    return pattern[:cut], f"{rest}**" if pattern.endswith("/") else rest


def matcher(pattern: str) -> Callable[[str], bool]:
    try:
        choices = expand_braces(composed(pattern))
    except ValueError as error:
        raise ToolError(f"The pattern is too broad: {error}.") from None
    # Brackets are common in the names of web routes, so they also match as plain text.
    choices += [choice.replace("[", r"\[") for choice in choices if "[" in choice]
    expression = re.compile("|".join(map(translate, choices)))
    return lambda path: bool(expression.fullmatch(composed(path)))


def file_filter(pattern: str) -> Callable[[str], bool]:
    """Returns a test for paths. The pattern matches at any depth, and a leading ! negates it."""
    if not pattern:
        return bool
    ending = pattern.removeprefix("!").removeprefix("./").rstrip("/")
    matches = matcher(f"**/{ending}{{,/**}}")
    return lambda path: matches(path) != pattern.startswith("!")


def glob(
    root: Path,
    matches: Callable[[str], bool],
    workspace: Path,
    name_of: Callable[[Path], str],
    stop: threading.Event,
) -> str:
    if not root.is_dir():
        raise ToolError(f"{name_of(root)} is not a folder. Start from one that is.")
    found = sorted(path for path, _ in walk(root, workspace, stop) if matches(path))
    if not found:
        return f"No files match. {SKIPPED}"
    rows = [name_of(root / path) for path in found[:MOST_PATHS]]
    if len(found) > MOST_PATHS:
        rows.append(f"[{len(found) - MOST_PATHS:,} more are left out. Narrow the pattern.]")
    return "\n".join(rows)
