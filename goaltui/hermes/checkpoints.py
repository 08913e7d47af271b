"""Saves and restores named copies of the state files, but not source, lessons or config.json."""

import json
import re
from dataclasses import asdict, dataclass, fields

from goaltui.hermes import phase
from goaltui.hermes.folder import HANDOFF, PROGRESS, Blocked, Folder, is_safe_name
from goaltui.hermes.handoff import read_handoff
from goaltui.hermes.progress import Progress
from goaltui.util.errors import UserError
from goaltui.util.text import one_line

_MANIFEST = "manifest.json"
_NAME = re.compile(r"\w[\w .+-]{0,63}")


@dataclass(frozen=True, slots=True)
class Manifest:
    name: str
    created_at: str | None
    git_sha: str | None
    phase: str | None
    status: str | None


def save(folder: Folder, name: str, head: str | None) -> Manifest:
    """Copies the state files. If `name` is empty, the checkpoint is named after the time."""
    name = _valid_name(name) if name else _unused_name(folder, "checkpoint")
    if folder.has(_file(name, _MANIFEST)):
        raise UserError(f"There is already a checkpoint named {name}. Choose another name.")
    progress = Progress.require(folder)
    for file in _state_files(folder, progress):
        if (data := folder.read_bytes(file)) is not None:
            folder.write(_file(name, file), data)
    manifest = Manifest(name, folder.now(), head, progress.phase, progress.status)
    # The manifest is written last, so that a checkpoint is ignored if a crash interrupted it.
    folder.write(_file(name, _MANIFEST), json.dumps(asdict(manifest), indent=2) + "\n")
    return manifest


def listing(folder: Folder) -> list[Manifest]:
    """Returns the checkpoints, oldest first."""
    manifests: list[Manifest] = []
    for name in folder.names("checkpoints"):
        try:
            manifests += filter(None, [_manifest(folder, name)])
        except Blocked:
            manifests.append(Manifest(name, None, None, None, "unreadable"))
    return sorted(manifests, key=lambda manifest: manifest.created_at or "")


def jump(folder: Folder, name: str, head: str | None, force: bool) -> str | None:
    """Restores a checkpoint. Saves the current state as another one first, and returns its name."""
    if (manifest := _manifest(folder, _valid_name(name))) is None:
        raise UserError(f"There is no checkpoint named {name}. /jump alone lists them.")
    if not force and not _is_same_commit(manifest.git_sha, head):
        raise UserError(
            f"Checkpoint {name} was made at commit {manifest.git_sha or 'none'}, but HEAD is "
            f"{head or 'none'}. A jump restores only Hermes's files, not your source. "
            f"To jump anyway: /jump {name} --force"
        )
    if (saved := Progress.load(folder, _file(name, PROGRESS))) is None:
        raise Blocked(_file(name, PROGRESS), "not found")
    copies = {file: folder.read_bytes(_file(name, file)) for file in _state_files(folder, saved)}
    try:
        read_handoff(folder)
    except Blocked:
        del copies[HANDOFF]
    before = None
    if Progress.load(folder):
        before = save(folder, _unused_name(folder, "before-jump"), head).name
    for file, data in reversed(copies.items()):
        present = folder.read_bytes(file)
        if before and present is not None and not folder.has(_file(before, file)):
            folder.write(_file(before, file), present)
        if data is not None:
            folder.write(file, data)
        elif before and not file.endswith(phase.SPEC):
            folder.remove(file)
    return before


def _state_files(folder: Folder, progress: Progress) -> list[str]:
    current = phase.Phase.named(folder, progress.phase)
    return [PROGRESS, HANDOFF, *(map(current.file, phase.FILES) if current else ())]


def _manifest(folder: Folder, name: str) -> Manifest | None:
    if (text := folder.read(_file(name, _MANIFEST))) is None:
        return None
    try:
        given = json.loads(text)
        values = [given.get(field.name) for field in fields(Manifest)[1:]]
    except (ValueError, RecursionError, AttributeError):
        raise Blocked.unrecognised(_file(name, _MANIFEST), "a JSON object") from None
    return Manifest(name, *(value if isinstance(value, str) else None for value in values))


def _file(name: str, file: str) -> str:
    return f"checkpoints/{name}/{file}"


def _valid_name(name: str) -> str:
    if not _NAME.fullmatch(name) or not is_safe_name(name):
        raise UserError(
            f"{one_line(name, 80)} is not a valid checkpoint name. Use up to 64 letters, digits, "
            "spaces, dots, dashes and underscores, and start with a letter or a digit."
        )
    return name


def _unused_name(folder: Folder, word: str) -> str:
    stem = f"{word}-{re.sub('[-:Z]', '', folder.now()).replace('T', '-')}"
    name, number = stem, 1
    while folder.has(f"checkpoints/{name}"):
        number += 1
        name = f"{stem}-{number}"
    return name


def _is_same_commit(saved: str | None, head: str | None) -> bool:
    if not saved or not head:
        return not saved and not head
    return saved.startswith(head) or head.startswith(saved)
