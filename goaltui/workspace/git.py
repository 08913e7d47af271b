"""Runs git so that none of the user's settings, variables or hooks can affect it."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from goaltui.workspace.repository import Repository, find_repository, read_small

QUESTION_SECONDS = 60
_ISOLATION = {
    "GIT_ALLOW_PROTOCOL": "none",  # a partial clone must not fetch
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
}
# Git allocates and frees zlib's buffers for each file. With glibc's default, the memory goes back
# to the kernel every time, which more than doubles the cost of storing many small files.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(64 * 2**20)}
_PIPE_BUFFER_BYTES = 2**16
_COMMIT_ID = re.compile("[0-9a-f]{40,64}")


class GitError(Exception):
    """Git is missing, or it failed."""


def head(workspace: Path) -> str | None:
    """Returns the first seven characters of the user's HEAD, if there is one."""
    return commit[:7] if (commit := head_commit(workspace)) else None


def head_commit(workspace: Path) -> str | None:
    """Returns the user's HEAD. This runs around every command, so it starts git only if it must."""
    if (repository := find_repository(workspace)) is None:
        return None
    text = read_small(_own_folder(repository) / "HEAD").strip()
    if text.startswith("ref: refs/heads/"):
        text = read_small(repository.folder / text.removeprefix("ref: ")).strip()
    return text if _COMMIT_ID.fullmatch(text) else find_commit(workspace, "HEAD")


def branch(workspace: Path) -> str | None:
    """Returns the user's branch: empty if HEAD is detached, and None outside a repository."""
    if (repository := find_repository(workspace)) is None:
        return None
    text = read_small(_own_folder(repository) / "HEAD")
    if text.startswith("ref: refs/heads/.invalid"):  # the references are in a table
        text = f"ref: {ask(workspace, 'symbolic-ref', '-q', 'HEAD')}"
    return text.partition("ref: refs/heads/")[2].strip()


def uncommitted(workspace: Path) -> list[str] | None:
    """Returns the lines of `git status --short`, or None if it fails. No filter is run."""
    keys = ask(workspace, "config", "-z", "--name-only", "--get-regexp", r"^filter\.").split("\0")
    if any("=" in key for key in keys):  # `-c` cannot name it
        return None
    settings = [word for key in keys[:-1] for word in ("-c", f"{key}=")]
    options = ("--short", "--branch", "--no-ahead-behind", "--ignore-submodules=all")
    plain = ("-c", "core.quotePath=false", "-c", "color.status=false")
    lines = ask(workspace, *settings, *plain, "status", *options, "--", ".").split("\n")
    return [line for line in lines[1:-1] if ".pantheon/" not in line] if lines[0] else None


def find_commit(workspace: Path, name: str) -> str | None:
    """Returns the id of the commit that a branch, a tag or any other name refers to."""
    answer = ask(workspace, "rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")
    return answer.strip() or None


def tracked_files(workspace: Path) -> set[str]:
    """Returns the paths, relative to the workspace, that the user's repository tracks."""
    return set(ask(workspace, "ls-files", "-z").split("\0")[:-1])


def sparse_files(workspace: Path) -> set[str]:
    """Returns the tracked files that a sparse checkout leaves out."""
    if ask(workspace, "config", "--bool", "core.sparseCheckout").strip() != "true":
        return set()
    marked = (row[2:] for row in ask(workspace, "ls-files", "-tz").split("\0") if row[:1] == "S")
    return {path for path in marked if not os.path.lexists(workspace / path)}


def index_version(workspace: Path) -> object:
    """Returns a value that changes whenever `tracked_files` may have."""
    with suppress(OSError):
        if repository := find_repository(workspace):
            status = (_own_folder(repository) / "index").stat()
            return status.st_ino, status.st_ctime_ns, status.st_size
    return None


def ask(workspace: Path, *arguments: str) -> str:
    """Runs git in the user's repository. Returns its output, or nothing if it fails."""
    with suppress(GitError, OSError), start_in_repository(workspace, *arguments) as process:
        try:
            output, _ = process.communicate(timeout=QUESTION_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
        else:
            return os.fsdecode(output) if process.returncode == 0 else ""
    return ""


def run_in_repository(workspace: Path, *arguments: str, feed: bytes = b"") -> bytes:
    """Runs git at the top of the user's repository, with no hooks. Raises GitError if it fails."""
    top = repository.top if (repository := find_repository(workspace)) else workspace
    no_hooks = ("-c", f"core.hooksPath={os.devnull}")
    with start_in_repository(top, *no_hooks, *arguments, errors=subprocess.PIPE) as process:
        output, errors = process.communicate(feed)
    if process.returncode:
        raise GitError(f"git failed with code {process.returncode}: {os.fsdecode(errors).strip()}")
    return output


def start_in_repository(
    workspace: Path, *arguments: str, errors: int = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    if (repository := find_repository(workspace)) is None:
        raise GitError(f"{workspace} is not in a git repository")
    top = repository.top
    # Naming the repository skips git's ownership check, so the programs that its settings could
    # start during a read are turned off.
    settings = ("-c", "core.fsmonitor=", "-c", "log.showSignature=false")
    places = (f"--git-dir={top / '.git'}", f"--work-tree={top}")
    return start(workspace, *places, *settings, *arguments, errors=errors)


def start(
    folder: Path,
    *arguments: str,
    errors: IO[bytes] | int = subprocess.DEVNULL,
    variables: Mapping[str, str] | None = None,
) -> subprocess.Popen[bytes]:
    path = {"PATH": os.environ.get("PATH", os.defpath)}
    try:
        return subprocess.Popen(
            ["git", *arguments],
            cwd=folder,
            env={**path, **_ISOLATION, **_KEEP_MEMORY, **(variables or {})},
            bufsize=_PIPE_BUFFER_BYTES,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,  # Ctrl+C at the terminal is goaltui's to handle
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise GitError("git is not installed") from None


@contextmanager
def output_of(
    folder: Path,
    *arguments: str,
    feed: Iterable[bytes] = (),
    variables: Mapping[str, str] | None = None,
) -> Iterator[IO[bytes]]:
    """Sends all of `feed` to git, and then yields its output, which must be read to its end."""
    with tempfile.TemporaryFile() as errors:
        with start(folder, *arguments, errors=errors, variables=variables) as process:
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.writelines(feed)
            yield process.stdout
        if process.returncode:
            errors.seek(0)
            reason = errors.readline(500).decode(errors="replace").strip()
            raise GitError(f"git failed: {reason or f'exit code {process.returncode}'}")


def _own_folder(repository: Repository) -> Path:
    """Returns the folder with this working tree's HEAD and index, which worktrees do not share."""
    pointer = read_small(repository.top / ".git").removeprefix("gitdir:").strip()
    return repository.top / (pointer or ".git")
