"""One side of a comparison: its files, read once, and where its imports lead."""

import re
from collections import defaultdict
from functools import cached_property
from posixpath import basename, dirname, join, normpath, splitext

from goaltui.proof.guard import layout
from goaltui.workspace.changes import Tree

_PACKAGE_FILES = ("__init__", "index", "mod")
_ALIASED_ROOT = re.compile(r"^[@~#]/")
_DEFINITION = re.compile(
    r"\b(?:def|class|function\*?|func(?: \([^()\n]{0,80}\))?|fn|struct|enum|trait|type|interface)"
    r"[ \t]+(\w+)"
    r"|^(?:export |pub )?(?:(?:const|let|var|static) |(?:module\.)?exports\.)?(\w+)"
    r"(?::[^=\n]{1,80})? ?=(?!=)(?! ?require\(| ?[A-Za-z_][\w.]*;?$)",
    re.MULTILINE,
)
_COMMENT_OR_STRING = {
    True: re.compile(
        r'''#.*|(?P<text>"""(?s:\\.|.)*?(?:"""|\Z)|\'\'\'(?s:\\.|.)*?(?:\'\'\'|\Z)'''
        r"""|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?)"""
    ),
    False: re.compile(
        r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|(?P<text>"(?:\\.|[^"\\\n])*+"?|`[^`]*+`?"""
        r"""|(?<![&<\w])'(?:\\.|[^'\\\n])*+'?)"""
    ),
}


class Project:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._texts: dict[str, str | None] = {}
        self._lines: dict[str, list[str]] = {}
        self._definitions: dict[str, frozenset[str]] = {}
        self._homes: dict[tuple[str, str, str | None], tuple[str, ...]] = {}

    @cached_property
    def paths(self) -> frozenset[str]:
        return frozenset(self._tree.paths())

    def read(self, path: str) -> str | None:
        if path not in self._texts:
            text = self._tree.read(path) if path in self.paths else None
            self._texts[path] = text and text.removeprefix("\ufeff")
        return self._texts[path]

    def text(self, path: str) -> str:
        return self.read(path) or ""

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            self._lines[path] = self.text(path).split("\n")
        return self._lines[path]

    def code(self, path: str, *, strings: bool) -> str:
        """The text without comments or block strings, each line where it was."""

        def kept(match: re.Match[str]) -> str:
            if strings and match["text"] and not match[0].startswith(('"""', "'''")):
                return match[0]
            return ('""' if match["text"] else "") + "\n" * match[0].count("\n")

        return _COMMENT_OR_STRING[layout.language(path) == "python"].sub(kept, self.text(path))

    def definitions(self, path: str) -> frozenset[str]:
        """The names that a file defines itself, as opposed to those it imports or aliases."""
        if path not in self._definitions:
            found = _DEFINITION.findall(self.code(path, strings=False))
            self._definitions[path] = frozenset(first or second for first, second in found)
        return self._definitions[path]

    def beside(self, path: str) -> list[str]:
        return self._by_folder.get(dirname(path), [])

    def modules_named(self, name: str) -> list[str]:
        return self._by_module_name.get(name, [])

    def locate(self, importer: str, module: str) -> tuple[str, ...]:
        """The files that an import may mean; none if it leads out of the workspace."""
        key = (dirname(importer), module, layout.language(importer))
        if key not in self._homes:
            self._homes[key] = self._search(*key)
        return self._homes[key]

    def _search(self, folder: str, module: str, language: str | None) -> tuple[str, ...]:
        relative = module.startswith(".")
        if language == "python":
            name = module.lstrip(".")
            wanted = "../" * (len(module) - len(name) - 1) + name.replace(".", "/")
        elif language == "rust":
            wanted = module.rpartition(".")[2]
        elif language == "go":
            wanted = basename(module) if "/" in module else ""
        elif relative or _ALIASED_ROOT.match(module):
            wanted = _ALIASED_ROOT.sub("", module)
        else:
            return ()
        wanted = normpath(join(folder, wanted)) if relative else wanted
        wanted = _module_path(wanted) if layout.language(wanted) else wanted
        wanted = wanted.removesuffix("/index").removesuffix(".")
        return tuple(
            path
            for path in self.modules_named(basename(wanted))
            if layout.language(path) == language
            and (
                _module_path(path) == wanted
                or (not relative and _module_path(path).endswith(f"/{wanted}"))
            )
        )

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in sorted(self.paths):
            index[dirname(path)].append(path)
        return index

    @cached_property
    def _by_module_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in sorted(self.paths):
            if layout.language(path) and not path.endswith("_test.go"):
                index[basename(_module_path(path))].append(path)
        return index


def _module_path(path: str) -> str:
    is_package = layout.stem(path) in _PACKAGE_FILES or layout.language(path) == "go"
    return dirname(path) if is_package else splitext(path)[0]
