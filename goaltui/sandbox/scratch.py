"""Keeps a shell's private files, in goaltui's state folder."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from goaltui.util import paths


class Scratch:
    """`lasting` is kept between sessions, and `folder` until `remove`. Neither is made at once."""

    def __init__(self, workspace: Path) -> None:
        self.lasting = paths.workspace_state(workspace) / "sandbox"
        self.folder = self.lasting / f"temp-{os.getpid()}-{os.urandom(4).hex()}"

    def new_folder(self) -> Path:
        return paths.make_private(self.folder / os.urandom(6).hex())

    def new_file(self, content: bytes, name: str = "file") -> Path:
        file = self.new_folder() / name
        file.write_bytes(content)
        return file

    def remove(self) -> None:
        """Removes the temporary folder, and any that a crashed goaltui left."""
        remove_tree(self.folder)
        for folder in self.lasting.glob("temp-*"):
            if not os.path.exists(f"/proc/{folder.name.split('-')[1]}"):
                remove_tree(folder)


def remove_tree(top: Path) -> None:
    """Removes the folder, even if parts of it are read-only, as Go and overlays leave them."""
    for parent, names, _ in os.walk(top):
        for folder in (Path(parent, name) for name in names):
            with suppress(OSError):
                if not folder.is_symlink():
                    folder.chmod(0o700)
    shutil.rmtree(top, ignore_errors=True)
