"""What a path's name says about the file, by each ecosystem's conventions."""

import re
from posixpath import basename, splitext
from typing import Literal

Language = Literal["python", "javascript", "go", "rust"]

_SCRIPT_ENDINGS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_LANGUAGES: dict[str, Language] = {".py": "python", ".go": "go", ".rs": "rust"}
_LANGUAGES.update(dict.fromkeys(_SCRIPT_ENDINGS, "javascript"))
_TEST_NAMES = {
    "python": re.compile(r"(test_.*|.*_test|tests?)\.py"),
    "javascript": re.compile(r"(.*[._-](test|spec)|test([_-].*)?|tests)\.\w+"),
    "go": re.compile(r".*_test\.go"),
    "rust": re.compile(r"(.*_)?tests?\.rs"),
}
_DATA_ENDINGS = (".json", ".csv", ".tsv", ".txt", ".yaml", ".yml", ".jsonl", ".xml", ".db", ".out")
_TEST_FOLDERS = frozenset({"test", "tests", "__tests__", "__mocks__", "e2e", "testdata"})
_SHARED_SETUP = re.compile(
    r"(conftest|sitecustomize|usercustomize)\.py"
    r"|((jest|vitest|mocha|tests?)[._-]?setup.*|setup[._-]?(tests?|jest|vitest))\.[cm]?[jt]sx?",
    re.IGNORECASE,
)
_BUILD_FOLDERS = frozenset({"build", "_build", "dist", "target", "venv", "env"})
_FOREIGN_FOLDERS = frozenset(
    {"node_modules", "site-packages", "__pycache__", ".venv", ".tox", ".git", ".pytest_cache"}
)


def language(path: str) -> Language | None:
    return _LANGUAGES.get(splitext(path)[1])


def folders(path: str) -> list[str]:
    return path.split("/")[:-1]


def stem(path: str) -> str:
    return splitext(basename(path))[0]


def is_data(path: str) -> bool:
    return path.endswith(_DATA_ENDINGS)


def is_foreign(path: str) -> bool:
    """Installed or cached, so neither the project's tests nor its source."""
    return not _FOREIGN_FOLDERS.isdisjoint(folders(path))


def is_built(path: str) -> bool:
    return not _BUILD_FOLDERS.isdisjoint(folders(path))


def in_test_folder(path: str) -> bool:
    if language(path) == "javascript" and "spec" in folders(path):
        return True
    return not _TEST_FOLDERS.isdisjoint(folders(path))


def has_test_name(path: str) -> bool:
    written_in = language(path)
    return written_in is not None and bool(_TEST_NAMES[written_in].fullmatch(basename(path)))


def is_shared_setup(path: str) -> bool:
    """Loaded by the runner or the interpreter before tests that never mention it."""
    return bool(_SHARED_SETUP.fullmatch(basename(path)))


def is_test_code(path: str) -> bool:
    if language(path) is None:
        return False
    return has_test_name(path) or in_test_folder(path) or is_shared_setup(path)
