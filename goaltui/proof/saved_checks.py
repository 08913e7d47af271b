"""Guesses how a project is tested, and keeps the checks that the user saved for it."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from goaltui.util import paths
from goaltui.util.atomic import write_atomically
from goaltui.util.codec import to_json
from goaltui.util.errors import UserError
from goaltui.util.text import decode
from goaltui.workspace.files import read_start
from goaltui.workspace.repository import project_state, resolved

_READ_BYTES = 2**20
_SAVED_CHECKS = "saved-checks.json"
_NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm test",
    "yarn.lock": "yarn test",
    "bun.lock": "bun run test",
    "bun.lockb": "bun run test",
}
_COMMAND_BY_FILE = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test",
    "build.gradle": "gradle test",
    "build.gradle.kts": "gradle test",
    "mvnw": "./mvnw test",
    "pom.xml": "mvn test",
    "mix.exs": "mix test",
    "deno.json": "deno test",
    "Package.swift": "swift test",
    "build.zig": "zig build test",
    ".rspec": "bundle exec rspec",
    "phpunit.xml": "vendor/bin/phpunit",
    "phpunit.xml.dist": "vendor/bin/phpunit",
}
_RECIPE_RUNNERS = {"Makefile": "make", "makefile": "make", "justfile": "just", "Justfile": "just"}
_TEST_RECIPE = re.compile(r"^test\s*:(?!=)", re.MULTILINE)
_PYTHON_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt")
_PYTHON_TESTS = ("test_*.py", "*_test.py", "test*/test_*.py", "test*/*/test_*.py")


def saved_checks(workspace: Path) -> tuple[str, ...]:
    """Returns the checks kept by `/check save`. No file of the project can change them."""
    file = project_state(workspace) / _SAVED_CHECKS
    try:
        return msgspec.json.decode(decode(file.read_bytes()), type=tuple[str, ...])
    except (FileNotFoundError, NotADirectoryError):
        return ()
    except (OSError, msgspec.DecodeError) as error:
        # Going on without them could give a goal a ✓ that it would not get with them.
        raise UserError(
            f"The saved checks in {file} cannot be read ({error}). Use /check forget to drop them."
        ) from None


def save_checks(workspace: Path, checks: Sequence[str]) -> None:
    file = project_state(workspace) / _SAVED_CHECKS
    try:
        paths.make_private(file.parent)
        write_atomically(file, to_json(checks), 0o600)
    except OSError as error:
        raise UserError(f"The checks cannot be saved in {file}: {error.strerror}.") from None


def find_test_command(workspace: Path) -> str | None:
    """Guesses the test command from the project's files. Use it only as a suggestion."""
    try:
        names = set(os.listdir(workspace))
    except OSError:
        return None
    for name, runner in _RECIPE_RUNNERS.items():
        if _TEST_RECIPE.search(_text(workspace, name)):
            return f"{runner} test"
    if _has_test_script(_text(workspace, "package.json")):
        return next((run for lock, run in _NODE_LOCKS.items() if lock in names), "npm test")
    by_file = next((run for name, run in _COMMAND_BY_FILE.items() if name in names), None)
    return by_file or _python_command(workspace, names)


def _has_test_script(manifest: str) -> bool:
    try:
        parsed = json.loads(manifest)
    except (ValueError, RecursionError):
        return False
    match parsed:
        case {"scripts": {"test": str(script)}}:
            return bool(script.strip()) and "no test specified" not in script
    return False


def _python_command(workspace: Path, names: set[str]) -> str | None:
    names_pytest = not names.isdisjoint({"pytest.ini", "conftest.py"}) or any(
        "pytest" in _text(workspace, name) for name in _PYTHON_SETTINGS
    )
    if "manage.py" in names and not names_pytest:
        return "python manage.py test"
    if not names_pytest and not any(any(workspace.glob(tests)) for tests in _PYTHON_TESTS):
        return None
    if "uv.lock" in names:
        return "uv run pytest"
    if "poetry.lock" in names:
        return "poetry run pytest"
    return ".venv/bin/pytest" if os.path.exists(workspace / ".venv/bin/pytest") else "pytest"


def _text(workspace: Path, name: str) -> str:
    path = resolved(workspace / name)
    if not path.is_relative_to(resolved(workspace)):
        return ""
    return decode(read_start(path, _READ_BYTES))
