"""Keeping the API's credentials out of commands and out of text."""

import os
import re
from pathlib import Path

from goaltui.util import paths

REDACTED = "[redacted]"
# Local servers take any word as a key, and redacting "none" or "local" would garble source code.
SHORTEST_SECRET = 12

_PREFIX = "ANTHROPIC_"
_SECRET_NAME = re.compile(r"ANTHROPIC_\w*(KEY|TOKEN|SECRET|PASSWORD|HEADERS)")
_IN_HOME = (
    ".anthropic",
    ".aws",
    ".azure",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".docker",
    ".gem/credentials",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".mozilla",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
)
_IN_CONFIG = (
    "anthropic",
    "chromium",
    "gcloud",
    "gh",
    "git/credentials",
    "glab-cli",
    "google-chrome",
    "op",
    "rclone",
)
_NAMED_BY = ("ANTHROPIC_CONFIG_DIR", "ANTHROPIC_IDENTITY_TOKEN_FILE")


def secret_values() -> list[str]:
    """The credentials in the environment, longest first."""
    values: set[str] = set()
    for name in os.environ:
        if not name.startswith(_PREFIX) or not (kind := _SECRET_NAME.fullmatch(name)):
            continue
        value = os.environ[name]
        if kind[1] == "HEADERS":
            values.update(line.split(":", 1)[-1].split(" ")[-1] for line in value.splitlines())
        else:
            values.add(value.strip())
    return sorted((v for v in values if len(v) >= SHORTEST_SECRET), key=len, reverse=True)


def redact(text: str) -> str:
    for value in secret_values():
        text = text.replace(value, REDACTED)
    return text


def clean_environment() -> dict[str, str]:
    """The environment for a child process: no ANTHROPIC_ variable, and no copy of a credential."""
    values = secret_values()
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_PREFIX) and not any(secret in value for secret in values)
    }


def credential_paths() -> list[Path]:
    """Where credentials and goaltui's own files are kept, resolved, whether they exist or not."""
    home, own_config = Path.home(), paths.config_file().parent
    found = [own_config, paths.state_folder(), *(home / name for name in _IN_HOME)]
    found += [base / name for base in (home / ".config", own_config.parent) for name in _IN_CONFIG]
    found += [Path(os.environ[name]) for name in _NAMED_BY if os.environ.get(name)]
    return list(dict.fromkeys(Path(os.path.realpath(path)) for path in found))


class StreamRedactor:
    """Redacts bytes that arrive in pieces, wherever the pieces were cut."""

    def __init__(self) -> None:
        self._secrets = [os.fsencode(value) for value in secret_values()]
        self._held = b""

    def feed(self, data: bytes) -> bytes:
        data = self._held + data
        for secret in self._secrets:
            data = data.replace(secret, REDACTED.encode())
        cut = min((_start_of_partial(data, secret) for secret in self._secrets), default=len(data))
        self._held = data[cut:]
        return data[:cut]

    def flush(self) -> bytes:
        held, self._held = self._held, b""
        return held


def _start_of_partial(data: bytes, secret: bytes) -> int:
    start = data.find(secret[0], max(len(data) - len(secret), 0))
    while start >= 0 and not secret.startswith(data[start:]):
        start = data.find(secret[0], start + 1)
    return len(data) if start < 0 else start
