"""All secrets here are made up. Tokens are joined from parts, so that scanners pass over them."""

import json
import os

import pytest

from goaltui.util import paths, secrets
from goaltui.util.secrets import (
    clean_environment,
    masks_secret,
    redact,
    redact_json,
    remember_env_files,
)
from goaltui.workspace.credentials import is_credential

RANDOM = "q7Lw2ZxR9vKd4TnB8mYc3HsJ6pGf5WaE0uXo"
KEY_LINE = RANDOM + RANDOM[::-1][:28]
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))


@pytest.fixture(autouse=True)
def nothing_remembered(monkeypatch):
    monkeypatch.setattr(secrets, "_remembered", {})


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("GITHUB_TOKEN", "made-up-0000-token", "[redacted]"),
        ("AWS_SECRET_ACCESS_KEY", f"/{RANDOM}/x", "[redacted]"),
        ("PGPASSWORD", "hunter22", "[redacted]"),
        ("npm_config__authToken", "made-up-npm-token", "[redacted]"),
        ("ANTHROPIC_AUTH_TOKEN", "made-up-token-one\n", "[redacted]\n"),
        ("ANTHROPIC_CUSTOM_HEADERS", "X-Auth: Bearer made-up-token", "X-Auth: Bearer [redacted]"),
        (
            "DATABASE_URL",
            "postgres://app:made-up-phrase@db/app",
            "postgres://app:[redacted]@db/app",
        ),
        ("CI_JOB_JWT", "made.up.token-1", "[redacted]"),
        ("DEPLOY", f"ghp_{RANDOM}", "[redacted]"),
        ("ANTHROPIC_API_KEY", "local", None),
        ("ANTHROPIC_MODEL", "a-model-with-a-long-name", None),
        ("POSTGRES_PASSWORD", "postgres", None),
        ("DATABASE_URL", "postgres://postgres:postgres@db/app", None),
        ("SSH_AUTH_SOCK", "agent-socket-1234", None),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/ann/key.json", None),
        ("GIT_AUTHOR_NAME", "Ann Example the 2nd", None),
        ("TOKENIZERS_PARALLELISM", "false-for-now-1", None),
        ("XDG_SESSION_DESKTOP", "ubuntu-wayland", None),
        ("PWD", "project-folder-2", None),
    ],
)
def test_a_variable_is_masked_if_it_is_secret(monkeypatch, name, value, shown):
    monkeypatch.setenv(name, value)
    assert redact(f"<{value}>") == f"<{shown or value}>"


def test_a_variable_that_is_not_utf8_breaks_nothing(monkeypatch):
    monkeypatch.setitem(os.environb, b"SOME_TOKEN", b"made-up-token-\xff")
    assert redact_json(b'"text"') == b'"text"'


@pytest.mark.parametrize(
    "template",
    [
        "token: {ghp_@}.",
        '"{sk-ant-api03-@}"',
        "{glpat-@} and {npm_@}",
        "> Authorization: Bearer {@}",
        "origin\thttps://ann:{@}@example.com/x.git (fetch)",
        "     3\texport STRIPE_KEY='{@}'\n",
        "api/.env:7:DB_PASSWORD={@}",
        "https://{@}@git.example.com/x",
        "https://hooks.slack.com/services/T0/B0/{@}",
        "aws_secret_access_key = {@}\n",
        "//registry.example.com/:_authToken={@}",
        '"refresh_token": "{@}",',
        "  npmAuthToken: {@}",
        "<password>{@}</password>",
        "AccountName=a;AccountKey={@==};Suffix=b",
    ],
)
def test_a_token_is_masked_by_its_form(template):
    parts = template.replace("}", "{").split("{")
    text = "".join(part.replace("@", RANDOM) if n % 2 else part for n, part in enumerate(parts))
    assert redact(text) == "".join("[redacted]" if n % 2 else p for n, p in enumerate(parts))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", "\n    12\t", "\n+"])
def test_a_private_key_is_masked_line_by_line(newline):
    text = newline.join([BEGIN, KEY_LINE, KEY_LINE, END, KEY_LINE])
    assert redact(text) == newline.join([BEGIN, "[redacted]", "[redacted]", END, KEY_LINE])


@pytest.mark.parametrize(
    "text",
    [
        "ghp_" + "x" * 36,
        "ghp_" + "0123456789" * 4,
        "AKIA" + "IOSFODNN7EXAMPLE",
        "API_KEY=your-api-key-here",
        "SECRET_KEY=django-insecure-" + RANDOM,
        "TOKEN=$GITHUB_TOKEN",
        "AUTH_CLASS=rest_framework.BasicAuthentication",
        "call(API_KEY=settings.ApiKeyForTests)",
        f'COMMIT="{RANDOM}"',
        f"task-{RANDOM}",
        f"TOKEN={RANDOM}(user)",
        pytest.param("A=" * 200_000 + "(", id="a long run of assignments"),
        f'cache_key = "{RANDOM}"',
        "access_token = self.oauth2Client.currentAccessToken",
        "password: hashWithPbkdf2AndSha256Salt(text)",
        "https://user:password@localhost and https://${USER}:${Pass_Word1}@host",
        f'if line == "{BEGIN}":\n    return True',
        f'"integrity": "sha512-{KEY_LINE}=="',
    ],
)
def test_examples_and_ordinary_source_stay_as_they_are(text):
    assert redact(text) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_values_of_env_files_are_masked(tmp_path, encoding):
    lines = [f'export mail_pass = "{RANDOM} x"', "JWT_SECRET=development-only # ours", "PORT=8000"]
    (tmp_path / ".env").write_text("\r\n".join(lines), encoding)
    os.mkfifo(tmp_path / ".env.local")
    remember_env_files(tmp_path)
    shown = ['export mail_pass = "[redacted]"', "JWT_SECRET=[redacted] # ours", "PORT=8000"]
    assert [redact(line) for line in lines] == shown
    assert redact(f"{RANDOM} x, 'development-only'") == "[redacted], 'development-only'"


def test_json_loses_known_secrets_only(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", 'made"up\\phrase')
    line = json.dumps(['made"up\\phrase', f"ghp_{RANDOM}"]).encode()
    assert json.loads(redact_json(line)) == ["[redacted]", f"ghp_{RANDOM}"]


def test_a_mask_may_be_written_only_where_there_is_no_secret():
    assert masks_secret(f"A=ghp_{RANDOM}", "A=[redacted]")
    assert not masks_secret("MASK = ''", "MASK = '[redacted]'")
    assert not masks_secret(f"A=ghp_{RANDOM} [redacted]", f"B=ghp_{RANDOM} [redacted]")


def test_commands_keep_their_own_secrets_but_not_the_apis(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up-0000-token")
    monkeypatch.setenv("COPY", "Bearer " + os.environ["ANTHROPIC_API_KEY"])
    assert clean_environment().keys() & {"GITHUB_TOKEN", "COPY", "ANTHROPIC_API_KEY"} == {
        "GITHUB_TOKEN"
    }


def test_which_paths_hold_credentials(home, tmp_path, monkeypatch):
    (home / ".ssh").symlink_to(tmp_path / "keys")
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    hidden = [tmp_path / "keys/id", tmp_path / "codex/auth.json", paths.config_file()]
    hidden += [home / name for name in (".zsh_history", ".claude.json", ".AWS/credentials")]
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    hidden.append(home / ".config/goaltui/config.toml")  # a launch without the variable reads it
    visible = [home / name for name in (".sshrc", ".claude/skills/a", ".codex/AGENTS.md")]
    assert list(filter(is_credential, hidden + visible)) == hidden


def test_a_short_password_is_masked_in_its_own_line_but_not_in_an_example(tmp_path):
    (tmp_path / ".env").write_text("DB_PASSWORD=hunter2\n")
    (tmp_path / ".env.example").write_text("DB_PASSWORD=put-it-here\n")
    remember_env_files(tmp_path)
    assert redact("DB_PASSWORD=hunter2, hunter2") == "DB_PASSWORD=[redacted], hunter2"
    assert redact("DB_PASSWORD=put-it-here") == "DB_PASSWORD=put-it-here"


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("DB_PASSWORD=made-up-7361", "made-up-7361"),
        ("DB_PW = made up horse battery  # ours", "made up horse battery"),
        ("spring.datasource.password: `made-up-7361`", "made-up-7361"),
        ('SMTP_PASS="made\\"up$7361"', 'made\\"up$7361'),
        ("export DB_PASS=made-up-7361 PORT=1", "made-up-7361"),
        ("DATABASE_URL=mysql://app:made-up-7361@db/app", "made-up-7361"),
        (f"MAILGUN={RANDOM}", RANDOM),
        (f"STRIPE_PUBLIC={RANDOM}", None),
        ("MODEL=claude-3-5-sonnet-20241022", None),
        ("DB_PASSWORD=testpass1", None),
        ("DB_PASSWORD=${OTHER_VARIABLE_1}", None),
        ("PWD=/home/ann/project-2", None),
    ],
)
def test_a_secret_of_an_env_file_is_masked_wherever_it_appears(tmp_path, line, secret):
    (tmp_path / ".env.test").write_text(f"{line}\n")
    remember_env_files(tmp_path)
    said = f"using {secret or line.partition('=')[2]}."
    assert redact(said) == ("using [redacted]." if secret else said)
