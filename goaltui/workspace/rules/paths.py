"""Matches paths against `Read(...)` and `Edit(...)` rules, which are written as in .gitignore."""

import glob
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from goaltui.util.system import IS_MAC
from goaltui.workspace import generated
from goaltui.workspace.files import composed
from goaltui.workspace.globs import expand_braces, translate

ANY_NAME = "\1\1\1\1\1"  # a rule that matches this name in a folder covers all of the folder
_FLAGS = re.DOTALL | (re.IGNORECASE if IS_MAC else 0)


class PathPattern:
    """One rule, with the `!` rules that follow it in its file. Paths are absolute."""

    def __init__(self, pattern: str, exceptions: Sequence[str], bases: Sequence[Path]) -> None:
        self._pattern = pattern
        self.expression = expression = _expression(pattern, bases)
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

    @property
    def needs_search(self) -> bool:
        return self.is_boundless or not self._pattern.startswith("/")

    def named_paths(self) -> list[str]:
        """Returns what an absolute pattern matches, if that can be found quickly."""
        if self.needs_search:
            return []
        pattern = re.sub(r"\\(.)", lambda c: glob.escape(c[1]), self._pattern.removesuffix("/**"))
        found = (
            path for each in _choices(pattern) for path in glob.glob(each, include_hidden=True)
        )
        return [path for path in found if not _is_needed(path.rstrip("/"))]


def any_of(patterns: Sequence[PathPattern]) -> Callable[[str], object]:
    """Returns a quick test that every path passes which one of the patterns matches."""
    either = "|".join(pattern.expression for pattern in patterns) or "(?!)"
    match = re.compile(f"(?:{either})(?:/|\\Z)", _FLAGS).match
    return lambda path: match(composed(path))


def matches_under(
    top: str, may_match: Callable[[str], object], denies: Callable[[str, bool], str]
) -> Iterator[str]:
    """Yields the outermost paths that may not be written, and those that may not be read."""
    read_only: tuple[str, ...] = ()
    for parent, folders, files in os.walk(top):
        names = {*folders, *files}
        if parent != top and generated.marker_among(names):
            folders.clear()
            continue
        write = not f"{parent}/".startswith(read_only)
        paths = (f"{parent}/{name}" for name in files if name != ".git")
        yield from (path for path in filter(may_match, paths) if denies(path, write))
        for name in list(folders):
            if _is_needed(path := f"{parent}/{name}", names):
                folders.remove(name)
            elif may_match(f"{path}/{ANY_NAME}") and denies(path, write):
                yield path
                read_only += (f"{path}/",)
                if denies(path, False):
                    folders.remove(name)


def _is_needed(path: str, siblings: Collection[str] | None = None) -> bool:
    """People deny dependencies and build output to save tokens, but every test needs them."""
    parent, name = os.path.split(path)
    siblings = siblings or list(map(os.path.basename, glob.glob(f"{glob.escape(parent)}/*")))
    return name == ".git" or generated.is_generated_folder(name, siblings, ignored=True)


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
