"""Running git so that no setting, variable or hook of the user's has a say."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from goaltui.workspace.repository import find_repository

QUESTION_SECONDS = 60
_ISOLATION = {
    "GIT_ALLOW_PROTOCOL": "none",  # a partial clone must not fetch
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
}


class GitError(Exception):
    """Git is missing, or it failed."""


def head(workspace: Path) -> str | None:
    """The first seven characters of the user's HEAD, if there is one."""
    return _ask_repository(workspace, "rev-parse", "-q", "--verify", "HEAD")[:7].decode() or None


def tracked_files(workspace: Path) -> set[str]:
    """What the user's repository tracks in the workspace, relative to it."""
    return set(os.fsdecode(_ask_repository(workspace, "ls-files", "-z")).split("\0")) - {""}


def _ask_repository(workspace: Path, *arguments: str) -> bytes:
    """Git's output, or nothing if it has no answer."""
    if (repository := find_repository(workspace)) is None:
        return b""
    top = repository.top
    # Naming the repository skips the ownership check, so its one hook on reading is turned off.
    place = (f"--git-dir={top / '.git'}", f"--work-tree={top}", "-c", "core.fsmonitor=")
    with suppress(GitError, OSError), start(workspace, *place, *arguments) as process:
        try:
            output, _ = process.communicate(timeout=QUESTION_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
        else:
            return output if process.returncode == 0 else b""
    return b""


def start(
    folder: Path, *arguments: str, complaints: IO[bytes] | int = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            ["git", *arguments],
            cwd=folder,
            env={"PATH": os.environ.get("PATH", os.defpath), **_ISOLATION},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            start_new_session=True,  # Ctrl+C at the terminal is goaltui's to handle
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise GitError("git is not installed") from None


@contextmanager
def output_of(folder: Path, *arguments: str, feed: Iterable[bytes] = ()) -> Iterator[IO[bytes]]:
    """Git's output as a stream, to be read to its end. All of `feed` is sent first."""
    with tempfile.TemporaryFile() as complaints:
        with start(folder, *arguments, complaints=complaints) as process:
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.writelines(feed)
            yield process.stdout
        if process.returncode:
            complaints.seek(0)
            reason = complaints.readline(500).decode(errors="replace").strip()
            raise GitError(f"git failed: {reason or f'exit code {process.returncode}'}")
