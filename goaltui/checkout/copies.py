"""Throw-away copies of the workspace at any snapshot, with its installed dependencies."""

import fcntl
import os
import re
import tempfile
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from goaltui.checkout import copying
from goaltui.checkout.checkout import Checkout
from goaltui.checkout.checks import run_check, shortened
from goaltui.checkout.copying import CopyError as CopyError
from goaltui.config import Settings
from goaltui.goal.state import CheckResult
from goaltui.sandbox.scratch import remove_tree
from goaltui.sandbox.shell import Shell
from goaltui.snapshots.store import SnapshotError, Snapshots
from goaltui.util import paths
from goaltui.util.text import decode, encodable
from goaltui.util.threads import to_the_end
from goaltui.workspace.files import folders_of
from goaltui.workspace.generated import is_generated_folder
from goaltui.workspace.repository import find_repository, resolved

LARGEST_REREAD_FILE = 2**23


@dataclass(frozen=True, slots=True)
class Version:
    """A set of files to run: a snapshot, with some files replaced."""

    tree: str
    borrowed: Mapping[str, str] = field(default_factory=dict)  # path: the tree to take it from
    written: Mapping[str, str | None] = field(default_factory=dict)  # path: text, or None to remove

    def writing(self, texts: Mapping[str, str | None]) -> "Version":
        return Version(self.tree, self.borrowed, {**self.written, **texts})


class CopyFolder(Checkout):
    """The files of one copy. It can hold one version after another."""

    def __init__(
        self, root: Path, workspace: Path, snapshots: Snapshots, originals: Sequence[Path] = ()
    ) -> None:
        super().__init__(root, workspace, originals)
        self.shared: Sequence[str] = ()  # the paths to mount from the workspace
        self._snapshots = snapshots
        self._left_out: Sequence[str] = ()
        self._mountable: Sequence[str] = ()
        self._held: dict[str, tuple[object, int | None]] = {}  # each file's content and stamp
        self._contents = lru_cache(2)(snapshots.contents)

    def add_dependencies(self, tree: str) -> None:
        """Provides what was in the workspace, but not in its snapshot `tree`."""
        with _explained():
            self.root.mkdir(parents=True)
            self._left_out = self._snapshots.left_out_paths(tree)
            self._mountable = self.provide(self._left_out)
            if not self.is_mounted:
                copying.provide_history(self.project, self.root)

    def set_version(self, version: Version) -> None:
        """Replaces the files that differ from this version's. Dependencies and builds stay."""
        with _explained():
            contents = {tree: self._contents(tree) for tree in {*version.borrowed.values()}}
            wanted = {
                path: (version.tree, blob) for path, blob in self._contents(version.tree).items()
            }
            for path, tree in version.borrowed.items():
                wanted.pop(path, None)
                wanted |= {path: (tree, contents[tree][path])} if path in contents[tree] else {}
            for path in version.written:
                wanted.pop(path, None)
            right = {path for path, (_, blob) in wanted.items() if self._holds(path, blob)}
            self._clear_all_but(right, {*wanted, *version.written} - right)
            for tree in {tree for path, (tree, _) in wanted.items() if path not in right}:
                paths = [
                    p for p, (source, _) in wanted.items() if source == tree and p not in right
                ]
                self._snapshots.export(tree, self.root, paths)
            texts = {path: text for path, text in version.written.items() if text is not None}
            for path, text in texts.items():
                self._write(path, text)
            held: dict[str, object] = {path: blob for path, (_, blob) in wanted.items()} | texts
            self._uncover(held)
            self.redirect(map(_real_name, held.keys() - right))
            self._held = {
                path: self._held[path] if path in right else (content, self._stamp(path))
                for path, content in held.items()
            }

    def rewritten(self, is_watched: Callable[[str], bool]) -> dict[str, str]:
        """Reads the watched files that were written since `set_version`."""
        watched = filter(is_watched, self._held)
        return {p: self._read(p) for p in watched if self._stamp(p) != self._held[p][1]}

    def _holds(self, path: str, content: object) -> bool:
        return path in self._held and self._held[path] == (content, self._stamp(path))

    def _clear_all_but(self, right: Collection[str], replaced: Collection[str]) -> None:
        for path in self._held.keys() - right:
            self._remove(path)
        kept = {".git", *self._left_out, *map(_real_name, right)}
        above_kept = {above for path in kept for above in folders_of(path)}
        # Python can mistake a file for another of the same size that is under a second older.
        changed = {*replaced, *self._held}.difference(right)
        stale = {path[: path.rfind("/") + 1] for path in map(_real_name, changed)}
        kept |= {f"{folder}__pycache__" for folder in {"", *above_kept} - stale}
        _clear(self.root, "", kept, above_kept)

    def _uncover(self, names: Collection[str]) -> None:
        """Keeps a folder that is empty or ignored today from being mounted over older files."""
        folders = {f"{path}/" for path in self._left_out}
        in_left_out = [name for name in names if not folders.isdisjoint(folders_of(name))]
        covering = {folder for name in in_left_out for folder in folders_of(name)}
        self.shared = [path for path in self._mountable if f"{path}/" not in covering]

    def _stamp(self, path: str) -> int | None:
        """Returns a time that changes with every write, even one that is undone again."""
        try:
            return os.lstat(f"{self.root}/{_real_name(path)}").st_ctime_ns
        except OSError:
            return None

    def _read(self, path: str) -> str:
        """Returns nothing for a file that is gone, or that a check has replaced with a link."""
        file = self.root / _real_name(path)
        with suppress(OSError):
            if resolved(file) == file and file.is_file():
                with file.open("rb") as stream:
                    return decode(stream.read(LARGEST_REREAD_FILE))
        return ""

    def _remove(self, path: str) -> None:
        """Removes a file, or a link on the way to it, which could lead out of the copy."""
        for name in (*folders_of(_real_name(path)), _real_name(path)):
            if (place := self.root / name).is_symlink() or place.is_file():
                place.unlink()

    def _write(self, path: str, text: str) -> None:
        self._remove(path)
        file = self.root / _real_name(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(encodable(text).encode())
        if text.startswith("#!"):
            file.chmod(0o755)


class Copy:
    """A copy with a shell that runs commands in it."""

    def __init__(self, folder: CopyFolder, shell: Shell, settings: Settings) -> None:
        self.root = folder.root
        self.notes = tuple(folder.notes)
        self.shell = shell
        self._settings = settings

    async def run_check(self, command: str, timeout: float | None = None) -> CheckResult:
        """Runs one of the user's checks, which a setting may put outside the sandbox."""
        return await run_check(self.shell, command, self._settings, timeout)

    async def run(self, command: str) -> CheckResult:
        """Runs a command that a model wrote. It is always in the sandbox, if there is one."""
        result = await self.shell.run(
            command, timeout=self._settings.command_timeout, is_check=True
        )
        seconds = round(result.seconds, 3)
        return shortened(CheckResult(command, result.exit_code, result.output, seconds))


class Copies:
    def __init__(
        self, workspace: Path, snapshots: Snapshots, shell: Shell, settings: Settings
    ) -> None:
        self.snapshots = snapshots
        self.settings = settings
        self.workspace = workspace
        self._shell = shell

    @property
    def are_apart(self) -> bool:
        """Whether checks in two copies share no port, file or server, and have a core each."""
        sandbox, view = self._shell.sandbox, self._shell.view
        if not sandbox or view.original or (os.cpu_count() or 1) < 2:  # the queue has its own jobs
            return False
        is_closed = sandbox.offline and not (sandbox.writable or self.settings.unsandboxed_checks)
        return is_closed and view.mounts

    @asynccontextmanager
    async def open(self, tree: str) -> AsyncIterator[Copy]:
        """Makes a copy of a snapshot, and removes it afterwards."""
        async with self.folder(tree) as folder, self.enter(folder, Version(tree)) as copy:
            yield copy

    async def run(self, tree: str, command: str) -> CheckResult:
        """Runs one command in a fresh copy. The exit code is None if it hung or could not run."""
        try:
            async with self.open(tree) as copy:
                return await copy.run(command)
        except CopyError as error:
            return CheckResult(command, None, str(error))

    @asynccontextmanager
    async def folder(self, tree: str) -> AsyncIterator[CopyFolder]:
        """Makes a folder with only the dependencies of `tree`, and removes it afterwards."""
        cleanup = ExitStack()
        try:
            with _explained():
                place = await to_the_end(lambda: cleanup.enter_context(_private_folder()))
            # Some tools take the project's name from its folder.
            # In a repository's subfolder, the folders above it are repeated too.
            repository = find_repository(workspace := resolved(self.workspace))
            above = (repository.top if repository else workspace).parent
            root = place / (workspace.relative_to(above) if workspace != above else "root")
            folder = CopyFolder(root, self.workspace, self.snapshots, self._shell.view.originals)
            await to_the_end(folder.add_dependencies, tree)
            yield folder
        finally:
            await to_the_end(cleanup.close)

    @asynccontextmanager
    async def enter(self, folder: CopyFolder, version: Version) -> AsyncIterator[Copy]:
        """Puts a version in the folder, and starts a shell with no jobs and an empty /tmp."""
        await to_the_end(folder.set_version, version)
        async with self._shell.in_copy(folder.root, shared=tuple(folder.shared)) as shell:
            yield Copy(folder, shell, self.settings)


@contextmanager
def _private_folder() -> Iterator[Path]:
    """Makes a folder that is locked while it is in use, and removes those that nobody has locked.

    The system releases a lock when its process dies, so a killed goaltui leaves nothing for long.
    """
    parent = resolved(paths.make_private(paths.state_folder() / "copies"))
    with ExitStack() as locks:
        with _locked(parent, wait=True):  # so that no folder is seen before it is locked
            stale = [folder for folder in parent.iterdir() if _claim(folder, locks)]
            place = Path(tempfile.mkdtemp(prefix="copy-", dir=parent))
            locks.enter_context(_locked(place))
        try:
            for folder in stale:
                remove_tree(folder)
            yield place
        finally:
            remove_tree(place)


def _claim(folder: Path, locks: ExitStack) -> bool:
    with suppress(OSError):
        locks.enter_context(_locked(folder))
        return True
    return False


@contextmanager
def _locked(folder: Path, *, wait: bool = False) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (OSError, SnapshotError) as error:
        raise CopyError(f"A copy of the project could not be made: {error}.") from error


def _real_name(path: str) -> str:
    """Reverses `shown`, which writes some bytes of a file's name as escapes."""
    raw = re.sub(rb"\\x([0-9a-f]{2})", lambda byte: bytes([int(byte[1], 16)]), os.fsencode(path))
    return os.fsdecode(raw)


def _clear(root: Path, folder: str, kept: Collection[str], above_kept: Collection[str]) -> None:
    """Empties a folder, except for the kept paths and the build output that a run has made."""
    with os.scandir(root / folder) as listing:
        entries = {entry.name: entry for entry in listing}
    for name, entry in entries.items():
        if folder + name in kept:
            continue
        if not entry.is_dir(follow_symlinks=False):
            os.unlink(entry)
        elif f"{folder}{name}/" in above_kept:
            _clear(root, f"{folder}{name}/", kept, above_kept)
        elif "cache" in name or not is_generated_folder(name, entries, ignored=False):
            remove_tree(Path(entry))
