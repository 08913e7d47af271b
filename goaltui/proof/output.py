"""Reads which tests and files a failed check blames.

Test runners have no common format, so this is a guess. It chooses what to run next, and a change
to a test is never allowed on this guess alone.
"""

import re
from functools import cached_property
from posixpath import basename, splitext

_FAILURE = re.compile(
    r"\b(?:FAIL(?:ED|URE)?|ERROR|not ok|panicked)\b|[✖✗✘×●]"
    r"|^_{3,} |^rspec "  # pytest's headings, and RSpec's list
    r"|, line \d+, in "  # a Python traceback
)
# Mocha, Minitest and PHPUnit number each failure, and may give its name on the next lines.
_NUMBERED_FAILURE = re.compile(r"(?m)^ {0,4}\d+\) .*(?:\n(?! *[✓✔]).*\S.*){0,5}?(?:[:\]]$|\n$)")
_NUMBERED_LINE = re.compile(r"\s*\d+\) ")
_PLACE = re.compile(r"\.\w+(?::\[?|\(|\", line )\d")


class Failures:
    def __init__(self, output: str) -> None:
        self._lines = output.splitlines()
        marked = (line for line in self._lines if _is_failure(line))
        self._text = "\n".join([*marked, *_NUMBERED_FAILURE.findall(output)])

    def names_test(self, name: str) -> bool:
        # The name must not be only the start of a longer title or of a file's name.
        return self._names(name, r"\w|[ .][a-z]")

    def names_file(self, path: str) -> bool:
        """Returns whether a line that reports a failure names the file, or its module or class."""
        return self._names(basename(path), r"\w") or self._names(
            splitext(basename(path))[0], r"[\w/ ]"
        )

    def mentions_file(self, path: str) -> bool:
        """Also counts a place in the file, which may be an error's or only a warning's."""
        return basename(path) in self._places or self.names_file(path)

    def _names(self, name: str, not_before: str) -> bool:
        if not name or name not in self._text:
            return False
        return bool(re.search(rf"(?<!\w){re.escape(name)}(?!{not_before})", self._text))

    @cached_property
    def _places(self) -> str:
        return "\n".join(filter(_PLACE.search, self._lines))


def _is_failure(line: str) -> bool:
    return bool(_FAILURE.search(line) or _NUMBERED_LINE.match(line))
