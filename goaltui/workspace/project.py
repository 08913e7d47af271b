"""What a project says about itself: its instructions for agents, and how it is tested."""

import json
import os
import re
from pathlib import Path

from goaltui.util.text import as_seen, clip
from goaltui.workspace.files import read_start
from goaltui.workspace.repository import resolved
from goaltui.workspace.text_files import detect

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
INSTRUCTION_CHARACTERS = 60_000
_READ_BYTES = 2**20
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


def instructions(workspace: Path) -> tuple[str, str] | None:
    """The name and the text of the first instruction file that says anything."""
    for name in INSTRUCTION_FILES:
        if text := _text(workspace, name).strip():
            return name, clip(text, INSTRUCTION_CHARACTERS)
    return None


def find_test_command(workspace: Path) -> str | None:
    """A guess from the project's files, fit only for a hint."""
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
    data = read_start(path, _READ_BYTES)
    if (encoding := detect(data)) is None:
        return ""
    return as_seen(data.removeprefix(encoding.mark).decode(encoding.codec, "replace"))
