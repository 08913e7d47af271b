"""One writer to a workspace's `.pantheon/` at a time."""

import fcntl
import os
from pathlib import Path

from goaltui import paths
from goaltui.errors import UserError


class WriteLock:
    """It lives outside the workspace, and the kernel frees it when its process dies."""

    def __init__(self, workspace: Path, session: str) -> None:
        self._workspace = workspace
        self._session = session
        self._descriptor: int | None = None

    def acquire(self) -> None:
        if self._descriptor is not None:
            return
        try:
            self._descriptor = self._take()
        except OSError as error:
            raise UserError(f"Hermes cannot take its write lock: {error}.") from None

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _take(self) -> int:
        folder = paths.make_private(paths.workspace_state(self._workspace.resolve()))
        with open(os.open(folder / "hermes.lock", os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                holder = file.read(200) or "just starting"
                raise UserError(
                    f"Another goaltui ({holder}) writes .pantheon/. "
                    "This one records nothing there until that one exits."
                ) from None
            file.truncate()
            file.write(f"pid {os.getpid()}, session {self._session}")
            return os.dup(file.fileno())
