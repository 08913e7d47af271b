"""Tells from a path what a file is, by the conventions of each common language."""

import re
from collections.abc import Iterable, Iterator
from posixpath import basename, splitext

_ENDINGS = {
    "python": "py",
    "javascript": "js jsx mjs cjs ts tsx mts cts",
    "go": "go",
    "rust": "rs",
    "jvm": "java kt scala groovy clj",
    "dotnet": "cs fs vb",
    "ruby": "rb",
    "c": "c cc cpp cxx h hpp m mm",
    "script": "ex exs pl pm t r R jl bats feature",  # their comments start with #
    "other": "php swift dart zig lua hs erl ml",
}
_LANGUAGES = {f".{ending}": name for name, each in _ENDINGS.items() for ending in each.split()}
_TEST_NAMES = {
    "python": re.compile(r"(test_.*|.*_test|tests?)\.py"),
    "javascript": re.compile(r"(.*[._-](test|spec)|.*\.(cy|test-d)|test([_-].*)?|tests)\.\w+"),
    "go": re.compile(r".*_test\.go"),
    "rust": re.compile(r"(.*_)?tests?\.rs"),
}
_OTHER_TEST_NAME = re.compile(
    r"(.*(Tests?|TestCase|[a-z]IT|Spec|Suite|_(unit)?tests?|_spec|_SUITE)|Test[A-Z].*|test[_-].*"
    r"|(run)?tests?)\.\w+|.*\.(t|bats|feature)"
)
_TEST_FOLDER = re.compile(
    r"(^|/)((?i:tests?)|__(tests|mocks|snapshots|fixtures)__|e2e|cypress|integration_test"
    r"|test[_-]?(data|fixtures|helpers?|suite|utils?|support)|[^/]*[._-]tests|[^/]*\.\w*Test|[^/]*Tests"
    r"|src/(it|\w+Test|testFixtures))/"
    r"|(^|/)spec/(.*\.([cm]?[jt]sx?|rb|lua)$|fixtures/)|^t/|^features/(support|step\w*)/"
)
_SHARED_SETUP = re.compile(
    r"conftest\.py|(spec|test|rails)_helper\.(rb|exs)"
    r"|((jest|vitest|mocha|tests?)[._-]?setup.*|setup[._-]?(tests?|jest|vitest))\.[cm]?[jt]sx?",
    re.IGNORECASE,
)
# Every path that the patterns above accept has one of these in it, and most other paths do not.
_TEST_HINT = re.compile(r"test|spec|suite|setup|__|e2e|cy|it[./]|^t/|\.t$|bats|feature|helper")
_DATA_ENDINGS = (".json", ".csv", ".tsv", ".txt", ".yaml", ".yml", ".jsonl", ".xml", ".db", ".out")
_BUILD_FOLDERS = frozenset({"build", "_build", "dist", "target", "venv", "env"})
_FOREIGN_FOLDERS = frozenset(
    {"node_modules", "site-packages", "__pycache__", ".venv", ".tox", ".git", ".pytest_cache"}
)


def language(path: str) -> str | None:
    """Returns the language or family of languages, or None if the file is not code."""
    return _LANGUAGES.get(splitext(path)[1])


def folders(path: str) -> list[str]:
    return path.split("/")[:-1]


def stem(path: str) -> str:
    return splitext(basename(path))[0]


def is_data(path: str) -> bool:
    return path.endswith(_DATA_ENDINGS)


def is_foreign(path: str) -> bool:
    """Returns whether the file is installed or cached, and so is neither a test nor source."""
    return not _FOREIGN_FOLDERS.isdisjoint(folders(path))


def is_built(path: str) -> bool:
    return not _BUILD_FOLDERS.isdisjoint(folders(path))


def in_test_folder(path: str) -> bool:
    return bool(_TEST_FOLDER.search(path))


def is_test_file(path: str) -> bool:
    """Returns whether the name is that of a file with test cases, as opposed to helpers or data."""
    written_in = language(path)
    if written_in is None or "src/main/" in path:
        return False
    return bool(_TEST_NAMES.get(written_in, _OTHER_TEST_NAME).fullmatch(basename(path)))


def is_shared_setup(path: str) -> bool:
    """Returns whether the runner loads the file before tests that never mention it."""
    is_package = basename(path) == "__init__.py" and in_test_folder(path)
    return is_package or bool(_SHARED_SETUP.fullmatch(basename(path)))


def is_test_code(path: str) -> bool:
    """Returns whether the path alone shows the file to be a test or a test's helper."""
    is_placed = in_test_folder(path) or is_shared_setup(path)
    return is_test_file(path) or (is_placed and language(path) is not None)


def test_code_among(paths: Iterable[str]) -> Iterator[str]:
    """Filters by `is_test_code`, fast enough for every path of a large workspace."""
    return (path for path in paths if _TEST_HINT.search(path.lower()) and is_test_code(path))
