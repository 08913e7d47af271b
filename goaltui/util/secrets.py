"""Keeps secrets out of what goaltui sends, shows and stores."""

import os
import re
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from goaltui.util import secret_shapes
from goaltui.util.codec import to_json
from goaltui.util.text import decode

REDACTED = "[redacted]"
ENV_FILE_BYTES = 256 * 1024
SEARCHED_ENTRIES = 1_000  # for env files, before each command; a snapshot finds all the others
SHORTEST_PASSWORD = 6  # in an env file

_API_PREFIX = "ANTHROPIC_"
_API_SECRET = re.compile(r"ANTHROPIC_\w*(KEY|TOKEN|SECRET|PASSWORD|HEADERS)")
_ENV_FILE = re.compile(r"(?!.*\.(example|sample|template|dist)$)(\.env.*|.+\.env|\.dev\.vars.*)")
_PASSWORD_NAME = re.compile(r"(?i)(.+[_.-])?(PASS(WORD|WD|PHRASE)?|PWD?|SECRET)")
_REFERENCE = re.compile(r"^[$~/]|\$[{(]")  # to another variable, a command or a file
_ENV_LINE = re.compile(
    r"""(?m)^[ \t]*(?:export +)?(?P<start>(?P<name>[\w.-]+) *(?:=|: ) *(?P<quote>["'`])?)"""
    r"(?P<value>(?(quote).*?(?<!\\)(?=(?P=quote))|\S+(?: +(?!#|\w+=)\S+)*))"
)

_remembered: dict[str, str] = {}  # a secret text, and what replaces it


def redact(text: str) -> str:
    """Masks the known secrets, and whatever has the form of a real token or private key."""
    for secret, mask in _masks():
        text = text.replace(secret, mask)
    pieces, done = [], 0
    for start, end in sorted(secret_shapes.find_secrets(text)):
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def redact_json(line: bytes, keep: Iterable[str] = ()) -> bytes:
    """Masks only the known secrets, so that a made-up token that a model wrote stays as it was.

    Strings to `keep` decode as they were. They are escaped, so that no search shows the secret.
    """
    masks = _masks()
    for text in keep:
        if any(secret in text for secret, _ in masks):
            units = text.encode("utf-16-be", "replace").hex(" ", 2).split()
            line = line.replace(to_json(text), b'"\\u%b"' % "\\u".join(units).encode())
    for secret, mask in masks:
        line = line.replace(to_json(secret)[1:-1], to_json(mask)[1:-1])
    return line


def masks_secret(before: str, after: str) -> bool:
    """Returns whether changing a text from `before` to `after` may put a mask over a secret."""
    return after.count(REDACTED) > before.count(REDACTED) and redact(before) != before


def secret_values() -> list[str]:
    """Returns the known secrets, longest first."""
    return [secret for secret, mask in _masks() if mask == REDACTED]


def remember(value: str) -> None:
    """Masks the value from now on, unless it is too short to tell from ordinary text."""
    if secret_shapes.is_long_enough(value):
        _remembered[value] = REDACTED


def remember_env_files(folder: Path) -> None:
    """Masks the secrets in the env files of the folder, and of those nearest below it."""
    waiting, searched = deque([str(folder)]), 0
    while waiting and searched < SEARCHED_ENTRIES:
        with suppress(OSError), os.scandir(waiting.popleft()) as entries:
            for entry in entries:
                searched += 1
                if not entry.is_dir(follow_symlinks=False):
                    remember_if_env_file(entry.path)
                elif entry.name not in (".git", ".venv", "node_modules"):
                    waiting.append(entry.path)


def is_env_file(path: str) -> bool:
    return _ENV_FILE.fullmatch(path.rpartition("/")[2]) is not None


def remember_if_env_file(path: str) -> None:
    with suppress(OSError):
        if is_env_file(path) and os.path.isfile(path):
            with open(path, "rb") as stream:
                _remember_settings(stream.read(ENV_FILE_BYTES))


@lru_cache(maxsize=256)
def _remember_settings(data: bytes) -> None:
    for line in _ENV_LINE.finditer(decode(data)):
        start, name, value = line["start"], line["name"], line["value"]
        found, is_password = _secrets_in(name, value), _PASSWORD_NAME.fullmatch(name)
        is_typed = is_password and len(value) >= SHORTEST_PASSWORD and not _REFERENCE.search(value)
        if not found and (is_typed or secret_shapes.is_unnamed_token(name, value)):
            found = [value]
        for secret in found:
            if secret_shapes.is_distinctive(
                secret, is_password=bool(is_password or "://" in value)
            ):
                _remembered[secret] = REDACTED
            else:  # a value such as "development-key" may also be in the source, and stays there
                _remembered[start + value] = start + value.replace(secret, REDACTED)


def _masks() -> tuple[tuple[str, str], ...]:
    return _sorted_masks(tuple(os.environ.items()), tuple(_remembered.items()))


@lru_cache(maxsize=1)
def _sorted_masks(
    environment: tuple[tuple[str, str], ...], remembered: tuple[tuple[str, str], ...]
) -> tuple[tuple[str, str], ...]:
    masks = {secret: REDACTED for variable in environment for secret in _secrets_in(*variable)}
    masks |= {secret: mask for secret, mask in remembered if REDACTED not in secret}
    # A value that is not valid UTF-8 never appears in text as it is, and has no JSON form.
    usable = [pair for pair in masks.items() if pair[0].isprintable()]
    return tuple(sorted(usable, key=lambda pair: len(pair[0]), reverse=True))


def _secrets_in(name: str, value: str) -> list[str]:
    if api_secrets := _api_secrets(name, value):
        return api_secrets
    if secret_shapes.is_secret(name, value.strip()):
        return list(filter(secret_shapes.is_long_enough, map(str.strip, value.splitlines())))
    by_form = [value[start:end] for start, end in secret_shapes.find_secrets(value)]
    return by_form + secret_shapes.url_passwords(value)


def _api_secrets(name: str, value: str) -> list[str]:
    if not (kind := _API_SECRET.fullmatch(name)):
        return []
    values = [value.strip()]
    if kind[1] == "HEADERS":
        values = [line.split(":", 1)[-1].split(" ")[-1] for line in value.splitlines()]
    return [each for each in values if len(each) >= secret_shapes.SHORTEST_SECRET]


def clean_environment() -> dict[str, str]:
    """Returns the environment without the ANTHROPIC_ variables or any copy of their secrets."""
    variables = dict(os.environ)
    secrets = [secret for variable in variables.items() for secret in _api_secrets(*variable)]
    return {
        name: value
        for name, value in variables.items()
        if not name.startswith(_API_PREFIX) and not any(secret in value for secret in secrets)
    }


class StreamRedactor:
    """Masks the known secrets in bytes that arrive in pieces, wherever the pieces were cut."""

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
