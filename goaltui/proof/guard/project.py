"""Reads the files of one side of a comparison, each only once, and finds what they define."""

import re
from bisect import bisect_right
from collections import defaultdict
from functools import cache, cached_property
from itertools import accumulate
from posixpath import basename, dirname

from goaltui.proof.guard import layout, syntax
from goaltui.snapshots.changes import Tree

WORD = re.compile(r"\b[^\W\d]\w*")
_PACKAGE_FILES = ("__init__", "index", "mod")
_DEFINITION = re.compile(
    r"\b(?:def|class|function\*?|func(?: \([^()\n]{0,80}\))?|fn|struct|enum|trait|type|interface)"
    r"[ \t]+(\w+)"
    r"|^(?:export |pub )?(?:(?:const|let|var|static) |(?:module\.)?exports\.)?(\w+)"
    r"(?::[^=\n]{1,80})? ?=(?!=)(?! ?require\(| ?[A-Za-z_][\w.]*;?$)",
    re.MULTILINE,
)


def words(text: str) -> set[str]:
    return set(WORD.findall(text))


class Project:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.paths = frozenset(tree.paths())
        # The caches belong to the instance, so that they end with it.
        self.read = cache(self._read)
        self.lines = cache(self._lines)
        self.words = cache(self._words)
        self.definitions = cache(self._definitions)
        self._line_starts = cache(self._find_line_starts)

    def text(self, path: str) -> str:
        return self.read(path) or ""

    def code(self, path: str, *, strings: bool) -> str:
        """Returns the text without comments, and with each line where it was."""
        return syntax.blanked(path, self.text(path), strings=strings)

    def line_at(self, path: str, offset: int) -> int:
        return bisect_right(self._line_starts(path), offset)

    def modules_named(self, name: str) -> list[str]:
        """Returns the files that an import of this name may lead to. A library has none."""
        return self._by_module_name.get(name, [])

    def _read(self, path: str) -> str | None:
        text = self._tree.read(path) if path in self.paths else None
        return text and text.removeprefix("\ufeff")

    def _lines(self, path: str) -> list[str]:
        return self.text(path).split("\n")

    def _find_line_starts(self, path: str) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines(path)), initial=0))

    def _words(self, path: str) -> set[str]:
        return words(self.code(path, strings=False))

    def _definitions(self, path: str) -> frozenset[str]:
        """Returns the names that a file defines, without those that it imports or aliases."""
        found = _DEFINITION.findall(self.code(path, strings=False))
        return frozenset(first or second for first, second in found)

    @cached_property
    def _by_module_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in sorted(filter(layout.language, self.paths)):
            if not layout.is_foreign(path):
                is_package = layout.stem(path) in _PACKAGE_FILES or path.endswith(".go")
                index[basename(dirname(path)) if is_package else layout.stem(path)].append(path)
        return index
