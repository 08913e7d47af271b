"""Works out what commands may write and may not read. Both back ends enforce the result."""

import os
import re
import shlex
from contextlib import suppress
from itertools import islice
from pathlib import Path

from goaltui.sandbox.bubblewrap import find_program
from goaltui.sandbox.guards import HERMES_FOLDER, settings_files
from goaltui.sandbox.original import BRANCH_FOLDER
from goaltui.sandbox.policy import Access, Grant, Sandbox
from goaltui.sandbox.view import View
from goaltui.util import paths
from goaltui.workspace import git
from goaltui.workspace.credentials import credential_paths
from goaltui.workspace.repository import Repository, is_within, read_small, resolved

MOST_PIECES = 100
_USERS_CHECKOUT = ("refs", "packed-refs", "HEAD", "index")
# A line that sets a credential, unless it only names a variable, and the login in a URL.
_NPM_CREDENTIAL = re.compile(
    r"""^[^=\n]*(?:_auth\w*|_password|\bkey|\botp)["']?\s*=(?!\s*["']?\$\{).*|(?<=://)[^/\s]+@""",
    re.IGNORECASE | re.MULTILINE,
)


def access_for(view: View, sandbox: Sandbox, grant: Grant) -> Access:
    """Also makes the folders that must exist before they can be opened or guarded."""
    paths.make_private(view.scratch.folder)  # and with it the state folder, which is to be hidden
    for folder in (*sandbox.writable, *grant.writable):
        with suppress(OSError):
            folder.mkdir(parents=True)
    workspace = resolved(sandbox.workspace)
    hidden, protected = view.restricted()
    writable, git_settings = view.writable(), {}
    if view.mounts and (tracked := _tracked_among(view, hidden)):
        git_settings = _without_contents(view, tracked)
        hidden = [file for path in hidden for file in _files_if_few(path, workspace)]
    repository = None if view.parent else view.repository()  # a throw-away copy has its own
    if repository and repository.genuine:
        writable += dict.fromkeys([repository.folder, repository.own_folder])
        if view.original and repository.own_folder != repository.folder:
            protected += [repository.folder / name for name in _USERS_CHECKOUT]
            writable.append(_own_branches(repository))
            # A clean-up would fail on the user's refs, and its log would stop the user's next one.
            git_settings["gc.auto"] = "0"
    own, readable = list(map(resolved, grant.writable)), list(map(resolved, grant.readable))
    shown = [*own, *readable]
    hidden += [p for p in credential_paths() if p not in writable and not is_within(p, shown)]
    if grant.read_only:
        writable, readable = [], [*readable, *writable]
    writable += own
    _make_guarded_paths(repository, writable)
    controls = repository.controls(workspace) if repository else []
    settings = [*settings_files(sandbox), *grant.protected]
    protected += [workspace / HERMES_FOLDER, *controls, *settings]
    logins = [p for p in credential_paths(resolve=False) if not is_within(resolved(p), own)]
    not_made = [*settings, *logins, *(path for path in controls if path.name == "commondir")]
    variables = _as_variables(git_settings)
    return Access(writable, readable, protected, hidden, not_made, variables, repository)


def git_for_subfolder(view: View, access: Access) -> Path | None:
    """Returns a folder for PATH, with a `git` that refuses what would only half succeed."""
    repository, program = access.repository, find_program("git", view.workspace)
    if not repository or not program or is_within(repository.top, view.writable()):
        return None
    subfolder = resolved(view.workspace).relative_to(repository.top)
    values = {"git": program, "top": view.top_place, "subfolder": subfolder}
    lines = ["#!/bin/sh", *(f"{name}={shlex.quote(str(v))}" for name, v in values.items())]
    lines.append(Path(__file__).with_name("git_in_subfolder.sh").read_text())
    script = view.scratch.new_file(os.fsencode("\n".join(lines)), "git")
    script.chmod(0o700)
    return script.parent


def without_tokens(npmrc: Path) -> bytes:
    return os.fsencode(_NPM_CREDENTIAL.sub("", read_small(npmrc).replace("\r", "\n")))


def _own_branches(repository: Repository) -> Path:
    """Returns the only folder of refs that a worktree's commands may write."""
    branches = repository.folder / "refs/heads" / BRANCH_FOLDER
    with suppress(OSError):
        branches.mkdir()  # git removes it when it packs the refs
    return branches


def _tracked_among(view: View, hidden: list[Path]) -> list[str]:
    """Returns the hidden files that git tracks, by their paths from the repository's top."""
    repository = view.repository()
    inside = [str(p) for p in hidden if repository and p.is_relative_to(repository.top)]
    if not inside:
        return []
    return git.ask(view.owner, "ls-files", "-z", "--full-name", "--", *inside).split("\0")[:-1]


def _without_contents(view: View, tracked: list[str]) -> dict[str, str]:
    """To git a hidden file is emptied. Left alone, it would print the old text and commit that."""
    patterns = (re.sub(r'[\s"*\[\\]', "?", path) for path in tracked)
    lines = "".join(f"/{pattern} -diff filter=goaltui-hidden\n" for pattern in patterns)
    (file := view.new_temp_folder() / "attributes").write_bytes(os.fsencode(lines))
    return {
        "core.attributesFile": str(view.as_seen(resolved(file))),
        "filter.goaltui-hidden.clean": "git cat-file blob :%f",
    }


def _files_if_few(path: Path, workspace: Path) -> list[Path]:
    """Git would take the files of a hidden folder as deleted, so they are hidden one by one."""
    inner = path.rglob("*") if path.is_relative_to(workspace) else ()
    files = list(islice((f for f in inner if f.is_file() and not f.is_symlink()), MOST_PIECES))
    return files if 0 < len(files) < MOST_PIECES else [path]


def _as_variables(git_settings: dict[str, str]) -> dict[str, str]:
    count = os.environ.get("GIT_CONFIG_COUNT", "")
    variables: dict[str, str] = {}
    for n, (key, value) in enumerate(git_settings.items(), int(count) if count.isdecimal() else 0):
        variables |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
        variables["GIT_CONFIG_COUNT"] = str(n + 1)
    return variables


def _make_guarded_paths(repository: Repository | None, writable: list[Path]) -> None:
    """Makes the most important ones, since only what exists can be mounted on."""
    for folder in (paths.config_file().parent, Path.home() / ".ssh"):
        with suppress(OSError):
            if is_within(resolved(folder), writable):
                paths.make_private(resolved(folder))
    if not repository or not is_within(repository.folder, writable):
        return
    for folder in repository.git_folders():
        with suppress(OSError):
            if config := read_small(folder / "config"):
                (folder / "hooks").mkdir(exist_ok=True)
                if "worktreeconfig" in config.lower():
                    (folder / "config.worktree").open("x").close()
