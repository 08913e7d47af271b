"""Keeps a shell's private files, in goaltui's state folder."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from goaltui.util import paths, system


class Scratch:
    """`lasting` is kept between sessions, and the others until `remove`. None is made at once."""

    def __init__(self, workspace: Path) -> None:
        self.lasting = paths.workspace_state(workspace) / "sandbox"
        self.folder = self.lasting / f"temp-{os.getpid()}-{os.urandom(4).hex()}"
        # For commands' temporary files, where /tmp itself cannot be replaced.
        self.short = system.SHORT_TEMP / f"goaltui-{os.getpid()}-{os.urandom(6).hex()}"

    def new_folder(self) -> Path:
        return paths.make_private(self.folder / os.urandom(6).hex())

    def new_file(self, content: bytes, name: str = "file") -> Path:
        file = self.new_folder() / name
        file.write_bytes(content)
        return file

    def remove(self) -> None:
        """Removes the temporary folder, and any that a crashed goaltui left."""
        left = self.lasting.glob("temp-*")
        stale = [folder for folder in left if not system.is_running(int(folder.name.split("-")[1]))]
        for folder in (self.folder, *stale):
            with suppress(OSError):
                remove_tree((folder / "short").readlink())
            remove_tree(folder)

    def make_short(self) -> Path:
        """Makes `short`, and a link by which it is found after a crash."""
        if not os.path.islink(link := paths.make_private(self.folder) / "short"):
            self.short.mkdir(mode=0o700)
            link.symlink_to(self.short)
        return paths.make_private(self.short)  # a command may have removed it


def remove_tree(top: Path) -> None:
    """Removes the folder, even if parts of it are read-only, as Go and overlays leave them."""
    for parent, names, _ in os.walk(top):
        for folder in (Path(parent, name) for name in names):
            with suppress(OSError):
                if not folder.is_symlink():
                    folder.chmod(0o700)
    shutil.rmtree(top, ignore_errors=True)
