"""Puts files back as a snapshot has them. It never touches content that no snapshot holds."""

import os
import stat
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from goaltui.snapshots.contents import PLACEHOLDER, content_of
from goaltui.snapshots.object_store import EXECUTABLE, LINK, Blob, BlobReader, Difference, blob_id
from goaltui.util.atomic import write_atomically
from goaltui.workspace.files import folders_of, make_folders


def restore_files(
    workspace: Path, differences: Sequence[Difference], omitted: Collection[str], blobs: BlobReader
) -> list[str]:
    """Returns the paths left alone. `omitted` is what was on disk but not in the target."""
    left_alone = []
    # Removals come first, because a file may take the place of a folder.
    for difference in sorted(differences, key=lambda difference: difference.new is not None):
        try:
            done = _is_untouched(workspace, difference) and (
                _put(workspace, workspace / difference.path, difference.new, blobs)
                if difference.new
                else _remove(workspace, difference.path, omitted)
            )
        except OSError:
            done = False
        if not done:
            left_alone.append(difference.path)
    return sorted(left_alone)


def _is_untouched(workspace: Path, difference: Difference) -> bool:
    """Returns whether the disk matches the present snapshot, so that the change can be undone."""
    if any((workspace / folder).is_symlink() for folder in folders_of(difference.path)):
        return False
    path = workspace / difference.path
    if difference.old is None:
        return not path.is_symlink() and (path.is_dir() or not path.exists())
    content = content_of(path)
    return content is not None and blob_id(content[1]) == difference.old.id


def _remove(workspace: Path, path: str, omitted: Collection[str]) -> bool:
    folders = folders_of(path)
    if path in omitted or any(folder[:-1] in omitted for folder in folders):
        return False
    (workspace / path).unlink()
    with suppress(OSError):  # stops at the first folder that is not empty
        for folder in reversed(folders):
            if folder in omitted:
                break
            (workspace / folder).rmdir()
    return True


def _put(workspace: Path, path: Path, blob: Blob, blobs: BlobReader) -> bool:
    data = blobs.read(blob.id)
    if data == PLACEHOLDER:
        return False
    if path.is_dir() and not path.is_symlink():
        for folder, _, _ in os.walk(path, topdown=False):
            os.rmdir(folder)  # fails if a file is in the way
    make_folders(path.parent, workspace)
    if blob.mode == LINK or path.is_symlink():
        path.unlink(missing_ok=True)
    if blob.mode == LINK:
        path.symlink_to(os.fsdecode(data))
        return True
    # A hard link's other name may lie outside the snapshots, so the file is replaced.
    write_atomically(path, data)
    mode = stat.S_IMODE(path.stat().st_mode)
    if bool(mode & stat.S_IXUSR) != (blob.mode == EXECUTABLE):
        path.chmod(mode | (mode & 0o444) >> 2 if blob.mode == EXECUTABLE else mode & ~0o111)
    return True
