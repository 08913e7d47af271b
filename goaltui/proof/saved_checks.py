"""Keeps a project's checks: those that the user saved, and the one that goaltui found."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from goaltui.util import paths
from goaltui.util.atomic import write_atomically
from goaltui.util.codec import to_json
from goaltui.util.errors import UserError
from goaltui.util.text import decode
from goaltui.workspace.repository import project_state, read_small

_SAVED_CHECKS = "saved-checks.json"
_FOUND_CHECK = "found-check"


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


def remembered_found_check(workspace: Path) -> str:
    return read_small(project_state(workspace) / _FOUND_CHECK)


def remember_found_check(workspace: Path, command: str) -> None:
    """It is only tried first the next time, so failing to store it does no harm."""
    with suppress(OSError):
        folder = paths.make_private(project_state(workspace))
        write_atomically(folder / _FOUND_CHECK, os.fsencode(command), 0o600)
