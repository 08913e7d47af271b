"""Matches paths against `Read(...)` and `Edit(...)` rules, which are written as in .gitignore."""

import glob
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from goaltui.workspace import generated
from goaltui.workspace.files import composed
from goaltui.workspace.globs import expand_braces, translate

ANY_NAME = "\1\1\1\1\1"  # a rule that matches this name in a folder covers all of the folder
_FLAGS = re.DOTALL | (re.IGNORECASE if sys.platform == "darwin" else 0)


class PathPattern:
    """One rule, with the `!` rules that follow it in its file. Paths are absolute."""

    def __init__(self, pattern: str, exceptions: Sequence[str], bases: Sequence[Path]) -> None:
        self._pattern = pattern
        expression = _expression(pattern, bases)
        self._is = re.compile(expression, _FLAGS).fullmatch
        self._is_or_is_under = re.compile(f"{expression}(?:/|\\Z)", _FLAGS).match
        self._exceptions = [
            re.compile(_expression(each, bases), _FLAGS).fullmatch
            for each in exceptions
            if not pattern.startswith("/")
        ]

    def matches(self, path: str) -> bool:
        if not self._is_or_is_under(path := composed(path)):
            return False
        steps = (path[: slash.start()] for slash in re.finditer("/|$", path))
        return any(
            self._is(step) and not any(each(step) for each in self._exceptions) for step in steps
        )

    @property
    def is_boundless(self) -> bool:
        """Whether finding its matches would mean searching a whole tree outside the project."""
        return self._pattern.startswith("/") and "**" in self._pattern.removesuffix("/**")

    def named_paths(self) -> list[str]:
        """Returns what an absolute pattern matches, if that can be found quickly."""
        if not self._pattern.startswith("/") or self.is_boundless:
            return []
        pattern = re.sub(r"\\(.)", lambda c: glob.escape(c[1]), self._pattern.removesuffix("/**"))
        return [path for each in _choices(pattern) for path in glob.glob(each, include_hidden=True)]


def matches_under(folder: Path, is_denied: Callable[[str], object]) -> Iterator[str]:
    """Yields the outermost denied paths, but for dependencies and build output.

    People deny those to save tokens, and every build and test needs them.
    """
    for parent, folders, files in os.walk(folder):
        names = {*folders, *files}
        if parent != str(folder) and generated.marker_among(names):
            folders.clear()
            continue
        yield from filter(is_denied, (f"{parent}/{name}" for name in files if name != ".git"))
        for name in list(folders):
            if name == ".git" or generated.is_generated_folder(name, names, ignored=True):
                folders.remove(name)
            elif is_denied(f"{parent}/{name}/{ANY_NAME}"):
                folders.remove(name)
                yield f"{parent}/{name}"


def _expression(pattern: str, bases: Sequence[Path]) -> str:
    choices = []
    for each in _choices(composed(pattern).rstrip("/") or "/**"):
        if each.startswith("/"):
            choices.append(f"/{translate(each[1:])}")
            continue
        # One name, or one folder's content, matches at any depth.
        each = each.removeprefix("./")
        each = each if "/" in each.removesuffix("/**") else f"**/{each}"
        for base in bases:
            rest = each
            while rest.startswith("../"):
                base, rest = base.parent, rest[3:]
            choices.append(f"{re.escape(composed(str(base)).rstrip('/'))}/{translate(rest)}")
    return f"(?:{'|'.join(choices)})"


def _choices(pattern: str) -> list[str]:
    """Brackets and braces also count as plain text, as in the route `app/[id]`."""
    try:
        expanded = expand_braces(pattern)
    except ValueError:
        expanded = []
    literal = (each.replace("[", "[[]") for each in (pattern, *expanded) if "\\" not in each)
    return list(dict.fromkeys([pattern, *expanded, *literal]))
