import os

import pytest

from goaltui.agent.instructions import Instructions
from goaltui.workspace.setup_files import SetupFiles
from tests.support.folders import lay_out


@pytest.fixture
def project(tmp_path):
    lay_out(tmp_path, {"project/.git/HEAD": ""})
    return tmp_path / "project"


def load(workspace):
    return Instructions(SetupFiles(workspace)).load_general()


def reasons(loaded):
    return {skipped.name: skipped.reason for skipped in loaded.skipped}


def test_files_are_loaded_from_the_most_general_to_the_nearest(home, project):
    lay_out(home, {".codex/AGENTS.md": "a", ".claude/CLAUDE.md": "b", ".claude/rules/x.md": "c"})
    lay_out(project, {"AGENTS.md": "d", "CLAUDE.md": "e", "apps/.claude/CLAUDE.md": "f"})
    lay_out(project, {"apps/till/CLAUDE.local.md": "g", "apps/other/AGENTS.md": "not this"})
    lay_out(project.parent, {"AGENTS.md": "nor this"})
    loaded = load(project / "apps/till")
    assert "".join(loaded.texts.values()) == "abcdefg" and not loaded.skipped
    assert {"~/.codex/AGENTS.md", "../../AGENTS.md", "CLAUDE.local.md"} < set(loaded.texts)


def test_the_home_folders_can_be_moved(project, tmp_path, monkeypatch):
    lay_out(tmp_path, {"one/AGENTS.md": "a", "two/CLAUDE.md": "b"})
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "one"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "two"))
    assert list(load(project).texts.values()) == ["a", "b"]


def test_an_override_replaces_agents_md(project):
    lay_out(project, {"AGENTS.md": "usual", "AGENTS.override.md": "special"})
    loaded = load(project)
    assert loaded.texts == {"AGENTS.override.md": "special"} and "AGENTS.md" in reasons(loaded)


@pytest.mark.parametrize("make", [lambda p: p.symlink_to("AGENTS.md"), lambda p: p.write_text("a")])
def test_a_link_or_a_copy_is_sent_once(project, make):
    lay_out(project, {"AGENTS.md": "a"})
    make(project / "CLAUDE.md")
    assert load(project).texts == {"AGENTS.md": "a"}


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_any_encoding_and_line_ending(project, codec):
    text = "@rules.md\r\nPay at the café, and don’t wait.\r\n"
    lay_out(project, {"AGENTS.md": text.encode(codec), "rules.md": "imported"})
    assert list(load(project).texts.values()) == [text.replace("\r", "").strip(), "imported"]


def test_imports(project):
    text = (
        "See @docs/a.md, (@docs/my\\ notes.md) and @gone.md. Ask @alice or me@b.md about "
        "@types/node and `@b.md`.\n```\n@b.md\n```\n"
    )
    files = {"docs/a.md": "@c.md#top @../CLAUDE.md", "docs/c.md": "c", "docs/my notes.md": "n"}
    lay_out(project, {"CLAUDE.md": text, "b.md": "b"} | files)
    loaded = load(project)
    assert list(loaded.texts) == ["CLAUDE.md", *files]
    assert reasons(loaded) == {"gone.md": "CLAUDE.md imports it, but it is missing"}


def test_imports_stop_at_five_levels(project):
    lay_out(project, {"CLAUDE.md": "@1.md"} | {f"{n}.md": f"@{n + 1}.md" for n in range(1, 9)})
    loaded = load(project)
    assert len(loaded.texts) == 6 and list(reasons(loaded)) == ["6.md"]


@pytest.mark.parametrize(
    "target", ["../secret", "~/private.md", "{outside}", "link", ".env", ".git/config"]
)
def test_a_project_cannot_import_a_secret(home, project, target):
    lay_out(project, {"../secret": "hunter2", ".env": "hunter2", ".git/config": "hunter2"})
    lay_out(home, {"private.md": "hunter2"})
    (project / "link").symlink_to("../secret")
    lay_out(project, {"CLAUDE.md": "@" + target.format(outside=project.parent / "secret")})
    loaded = load(project)
    assert "hunter2" not in loaded.prompt and len(loaded.skipped) == 1


def test_the_users_file_imports_from_anywhere_but_credentials(home, project):
    imports = f"@~/style.md @~/.ssh/id_rsa @{project}/notes.md"
    lay_out(home, {".claude/CLAUDE.md": imports, "style.md": "tabs", ".ssh/id_rsa": "hunter2"})
    lay_out(project, {"notes.md": "@../secret", "../secret": "hunter2"})
    loaded = load(project)
    assert list(loaded.texts) == ["~/.claude/CLAUDE.md", "~/style.md", "notes.md"]
    assert reasons(loaded)["~/.ssh/id_rsa"] == "it may hold credentials"


def test_a_repository_of_dotfiles_is_not_the_project(home):
    lay_out(home, {".git/config": "", "diary.md": "hunter2", "work/CLAUDE.md": "@../diary.md"})
    assert reasons(load(home / "work")) == {"~/diary.md": "it leads outside the project"}


@pytest.mark.parametrize(
    "make",
    [
        os.mkfifo,
        os.mkdir,
        lambda path: path.write_bytes(b"\x89PNG\0\0\0\x01"),
        lambda path: path.write_text("x" * (2**20 + 1)),
        lambda path: path.symlink_to("../secret"),
        lambda path: path.symlink_to("AGENTS.md"),
    ],
)
def test_a_broken_file_is_named_and_the_rest_load(project, make):
    lay_out(project, {"CLAUDE.md": "fine", "../secret": "hunter2"})
    make(project / "AGENTS.md")
    loaded = load(project)
    assert loaded.texts == {"CLAUDE.md": "fine"} and list(reasons(loaded)) == ["AGENTS.md"]


def test_size_limits(project):
    files = {f"{n}.md": str(n) * 70_000 for n in range(4)}
    lay_out(project, {"AGENTS.md": " ".join(f"@{name}" for name in files)} | files)
    loaded = load(project)
    assert len(loaded.texts["0.md"]) <= 60_000 and "the middle of 0.md" in reasons(loaded)
    assert "3.md" not in loaded.texts and "200,000" in reasons(loaded)["3.md"]


def test_nested_files_are_loaded_once_when_their_folder_is_used(project):
    lay_out(project, {"AGENTS.md": "top", "a/AGENTS.md": "a", "a/b/CLAUDE.md": "b"})
    lay_out(project, {"node_modules/x/AGENTS.md": "a stranger's", "../AGENTS.md": "outside"})
    instructions = Instructions(SetupFiles(project))
    instructions.load_general()
    assert not instructions.load_nested(["x.py", "node_modules/x/i.js", "../y"]).texts
    assert list(instructions.load_nested(["a/b/new.py"]).texts.values()) == ["a", "b"]
    assert not instructions.load_nested(["a/b", "a/other.py"]).texts
    instructions.forget_nested()
    assert instructions.load_nested(["a"]).texts == {"a/AGENTS.md": "a"}


@pytest.mark.parametrize("paths", ['\n  - "src/**/*.{ts,tsx}"', "docs/*, src/**/*.{ts,tsx}", "src"])
def test_a_rule_for_some_paths_waits_for_one_of_them(project, paths):
    lay_out(project, {".claude/rules/web/ts.md": f"---\npaths: {paths}\n---\nNo `any`."})
    instructions = Instructions(SetupFiles(project))
    assert not instructions.load_general().texts and not instructions.load_nested(["a.ts"]).texts
    assert instructions.load_nested(["src/ui/a.tsx"]).texts == {
        ".claude/rules/web/ts.md": "No `any`."
    }
