"""Reads the files of one side of a comparison, each only once."""

import re
from collections import defaultdict
from functools import cache, cached_property
from posixpath import basename, dirname

from goaltui.proof.guard import layout, syntax
from goaltui.snapshots.changes import Tree

WORD = re.compile(r"\b[^\W\d]\w*")
_PACKAGE_FILES = ("__init__", "index", "mod")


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

    def text(self, path: str) -> str:
        return self.read(path) or ""

    def identity(self, path: str) -> str:
        return self._tree.identity(path) if path in self.paths else ""

    def code(self, path: str, *, strings: bool) -> str:
        """Returns the text without comments, and with each line where it was."""
        return syntax.blanked(path, self.text(path), strings=strings)

    def modules_named(self, name: str) -> list[str]:
        """Returns the files that an import of this name may lead to. A library has none."""
        return self._by_module_name.get(name, [])

    def _read(self, path: str) -> str | None:
        text = self._tree.read(path) if path in self.paths else None
        return text and text.removeprefix("\ufeff")

    def _lines(self, path: str) -> list[str]:
        return self.text(path).split("\n")

    def _words(self, path: str) -> set[str]:
        return words(self.code(path, strings=False))

    @cached_property
    def _by_module_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in sorted(filter(layout.language, self.paths)):
            if not layout.is_foreign(path):
                is_package = layout.stem(path) in _PACKAGE_FILES or path.endswith(".go")
                index[basename(dirname(path)) if is_package else layout.stem(path)].append(path)
        return index
