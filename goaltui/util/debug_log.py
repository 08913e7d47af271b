"""Writes the debug log: one line of JSON for each request, retry and command."""

import json
import os
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from goaltui import __version__
from goaltui.util import paths
from goaltui.util.errors import UserError
from goaltui.util.secrets import redact
from goaltui.util.text import clip

FILE_BYTES = 10 * 2**20  # a full log is renamed to debug.log.1, replacing the one before it
VALUE_CHARACTERS = 4_000

_file: Path | None = None


def path() -> Path:
    return paths.state_folder() / "debug.log"


def start() -> None:
    """Turns the log on for the rest of this process."""
    global _file
    if _file == path():
        return
    system = f"{os.uname().sysname} {os.uname().release}"
    try:
        paths.make_private(path().parent)
        _append(path(), "start", {"version": __version__, "python": sys.version, "system": system})
    except OSError as error:
        raise UserError(f"The debug log {path()} cannot be written: {error.strerror}.") from None
    _file = path()


def write(event: str, **fields: object) -> None:
    """Adds a line if the log is on. It masks secrets, and never raises."""
    if _file:
        with suppress(OSError):
            _append(_file, event, fields)


def _append(file: Path, event: str, fields: dict[str, object]) -> None:
    now = datetime.now().astimezone().isoformat(timespec="milliseconds")
    masked = {name: _masked(value) for name, value in fields.items()}
    line = json.dumps({"time": now, "pid": os.getpid(), "event": event} | masked)
    # The file is opened for each line, since another goaltui may share it and rename it.
    with open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "w") as stream:
        stream.write(line + "\n")
        full = stream.tell() > FILE_BYTES
    if full:
        file.replace(file.with_name(f"{file.name}.1"))


def _masked(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    return clip(redact(str(value)), VALUE_CHARACTERS)
