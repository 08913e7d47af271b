"""The tests, helpers and set-up of one side's files, each file read when it is first needed."""

from collections.abc import Iterator, Mapping
from posixpath import dirname, join

from goaltui.proof.guard import layout
from goaltui.proof.guard.change import Side
from goaltui.proof.guard.flattening import Flattened, Surroundings, flatten
from goaltui.proof.guard.readers import examples, go, javascript, python, rust
from goaltui.proof.guard.steps import UNBOUND, Body, Value
from goaltui.proof.guard.syntax import Statement, TooComplex, Unreadable

DOCUMENT_ENDINGS = (".md", ".rst", ".txt")
_DEEPEST_IMPORT = 8


class Catalog:
    def __init__(self, side: Side, tests_too: Side, former_names: Mapping[str, str]) -> None:
        """What is test code in `tests_too` is read as test code here, whatever became of it."""
        self.side = side
        self.failures: dict[str, Exception] = {}
        self._other = tests_too
        self._former_names = former_names
        self._files: dict[str, Flattened] = {}
        self._helpers: dict[str, dict[str, Body]] = {}
        self._package_constants: dict[str, dict[str, Value]] = {}
        self._depth = 0

    def is_test_code(self, path: str) -> bool:
        return (self._other if path in self._other.paths else self.side).is_test_code(path)

    def file(self, path: str) -> Flattened:
        if path in self._files:
            return self._files[path]
        around = Surroundings(
            self._former_names,
            lambda module: path.endswith((".py", ".rs")) and bool(self.side.locate(path, module)),
            lambda origin, name: self._constant(path, origin, name),
        )
        self._files[path] = flatten(path, (), around)  # what a circular import sees
        self._depth += 1
        try:
            self._files[path] = flatten(path, self._statements(path), around)
        except (Unreadable, TooComplex, RecursionError, MemoryError) as error:
            self.failures[path] = error
        finally:
            self._depth -= 1
        return self._files[path]

    def helper(self, path: str, name: str, origin: str) -> Body | None:
        """The test code that a name in the file refers to."""
        imported = () if origin.startswith("<") else self.side.locate(path, origin)
        for home in (*imported, path, *self.shared_with(path)):
            if self.is_test_code(home) or home == path:
                if home not in self._helpers:
                    bodies = self.file(home).bodies
                    self._helpers[home] = {b.name: b for b in bodies if b.kind == "helper"}
                if found := self._helpers[home].get(name):
                    return found
        return None

    def shared_with(self, path: str) -> Iterator[str]:
        """The files whose helpers this one has without importing them."""
        if path.endswith(".go"):
            yield from (p for p in self.side.beside(path) if p.endswith("_test.go") and p != path)
        folder = path
        while path.endswith(".py") and folder:
            folder = dirname(folder)
            if (conftest := join(folder, "conftest.py")) in self.side.paths and conftest != path:
                yield conftest

    def _constant(self, path: str, origin: str, name: str) -> Value | None:
        if origin == UNBOUND:
            return self._of_package(path).get(name) if path.endswith(".go") else None
        homes = self.side.locate(path, origin)
        if len(homes) != 1 or not self.is_test_code(homes[0]) or self._depth > _DEEPEST_IMPORT:
            return None
        return self.file(homes[0]).constants.get(name)

    def _of_package(self, path: str) -> dict[str, Value]:
        folder = dirname(path)
        if folder not in self._package_constants:
            constants = self._package_constants[folder] = {}
            alone = Surroundings(self._former_names, lambda _: False, lambda *_: None)
            for each in (path, *self.shared_with(path)):
                constants |= flatten(each, go.constants(self.side.text(each)), alone).constants
        return self._package_constants[folder]

    def _statements(self, path: str) -> list[Statement]:
        text, is_test_code = self.side.text(path), self.is_test_code(path)
        match layout.language(path):
            case _ if not text:
                return []
            case "python" if is_test_code:
                found = python.read(
                    text,
                    unittest_only=self.side.selection.unittest_only,
                    may_be_main=self._other.harness.may_run(path),
                )
                return [*found, *examples.doctests(text)]
            case "python" if path in self._other.harness.programs:
                return [*examples.self_checks(text), *examples.doctests(text)]
            case "javascript" if is_test_code:
                return javascript.read(text)
            case "go" if is_test_code:
                return go.read(text)
            case "rust":
                return rust.read(text, is_test_code=is_test_code)
            case "python" | None:
                return list(examples.doctests(text))
        return []
