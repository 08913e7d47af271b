import os

import pytest

from goaltui.workspace.project import find_test_command, instructions
from tests.support.folders import lay_out

PACKAGE = '{"scripts": {"test": "vitest run"}}'


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({}, None),
        ({"test_calc.py": ""}, "pytest"),
        ({"tests/unit/test_calc.py": "", "uv.lock": ""}, "uv run pytest"),
        (
            {"pyproject.toml": "[tool.pytest.ini_options]", ".venv/bin/pytest": ""},
            ".venv/bin/pytest",
        ),
        ({"pyproject.toml": "[project]"}, None),
        ({"manage.py": ""}, "python manage.py test"),
        ({"package.json": "\ufeff" + PACKAGE}, "npm test"),
        ({"package.json": PACKAGE, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": PACKAGE, "yarn.lock": ""}, "yarn test"),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, None),
        ({"package.json": "[", "go.mod": ""}, "go test ./..."),
        ({"Cargo.toml": "", "Makefile": "test := 1\n"}, "cargo test"),
        ({"Cargo.toml": "", "Makefile": "all:\r\ntest: all\r\n"}, "make test"),
    ],
)
def test_the_test_command_is_guessed(tmp_path, files, command):
    lay_out(tmp_path, files)
    assert find_test_command(tmp_path) == command


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_agents_md_comes_first_in_any_encoding(tmp_path, codec):
    lay_out(tmp_path, {"AGENTS.md": "Café\r\nrules\r\n".encode(codec), "CLAUDE.md": "other"})
    assert instructions(tmp_path) == ("AGENTS.md", "Café\nrules")


@pytest.mark.parametrize(
    "make",
    [os.mkfifo, os.mkdir, lambda path: path.touch(), lambda path: path.symlink_to("../secret")],
)
def test_an_unusable_agents_md_gives_way(tmp_path, make):
    lay_out(tmp_path, {"work/docs/rules": "inside", "secret": "outside"})
    make(tmp_path / "work/AGENTS.md")
    assert instructions(tmp_path / "work") is None
    (tmp_path / "work/CLAUDE.md").symlink_to("docs/rules")
    assert instructions(tmp_path / "work") == ("CLAUDE.md", "inside")


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_long_instructions_are_clipped(tmp_path, codec):
    lay_out(tmp_path, {"AGENTS.md": ("日本語" * 500_000).encode(codec)})
    _, text = instructions(tmp_path)
    assert text.startswith("日本語") and len(text) <= 60_000 and "left out" in text
