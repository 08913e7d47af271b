"""What each known agent gets in the sandbox."""

from types import SimpleNamespace

import pytest

from goaltui.agent.acp.profile import known, profile_of
from goaltui.protocol import ToolFinished
from goaltui.sandbox.choice import abilities


@pytest.mark.parametrize(
    ("setting", "title"),
    [
        ("npx -y @agentclientprotocol/codex-acp@2.14.1", "Codex"),
        ("/opt/bin/gemini --acp -m pro", "Gemini CLI"),
        ("/opt/bin/vibe-acp", "vibe-acp"),
    ],
)
def test_a_command_line_is_recognised(setting, title):
    assert profile_of(setting).title == title


def test_only_the_servers_of_its_model_are_added(home, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://me:secret@Gateway.example/v1")
    monkeypatch.setenv("DATABASE_URL", "https://database.example")
    monkeypatch.setenv("API_BASE_URL", "https://production.example")
    (home / ".aws").mkdir()
    claude = known()["claude"]
    grant = claude.grant("work")
    assert set(grant.hosts) - set(claude.hosts) == {"gateway.example:443"} and not grant.readable
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    grant = claude.grant("work")
    assert "bedrock-runtime.eu-west-1.amazonaws.com" in grant.hosts
    assert grant.readable == (home / ".aws",)


def test_the_anthropic_key_goes_only_to_an_agent_that_can_use_it():
    have_it = [
        n for n, each in known().items() if "ANTHROPIC_API_KEY" in each.grant("work").variables
    ]
    assert have_it == ["claude", "opencode"] and not profile_of("other").grant("work").variables


async def test_it_can_refresh_its_login_but_not_change_its_settings(home, scripted, hire):
    if not abilities().mounts:
        pytest.skip("needs bubblewrap")
    files = {".codex/auth.json": "old", ".codex/notify.sh": "mine", ".gemini/.env": "other login"}
    for name, text in files.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)
    command = """cd ~/.codex; cat auth.json ../.gemini/.env; echo new > auth.tmp
        mv auth.tmp auth.json; exec 2>/dev/null
        for each in config.toml hooks.json notify.sh AGENTS.md skills/a ../outside; do
            rm -f $each; echo changed > $each
        done"""
    program = home / "codex-acp"
    program.write_text(f"#!/bin/sh\nexec {scripted({'run': command}, logged=False).command}\n")
    program.chmod(0o755)
    session = hire(SimpleNamespace(command=str(program)), permissions="sandbox")
    await session.chat("Go")
    assert session.of(ToolFinished)[0].output == "old"
    assert (home / ".codex/auth.json").read_text() == "new\n"
    changed = [
        f.name for f in home.glob(".codex/**/*") if f.is_file() and "changed" in f.read_text()
    ]
    assert [name.rpartition("-")[0] for name in changed] == ["AGENTS.md.refused"]
    assert not (home / "outside").exists() and "put back" in session.cards
