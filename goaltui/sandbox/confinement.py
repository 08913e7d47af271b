"""Builds the command that confines commands without mounts: by Landlock, or Seatbelt on macOS.

Landlock can only grant a folder with all that is in it. So a folder that holds something hidden is
granted entry by entry, and what is protected inside the workspace is saved and put back.
"""

import importlib.util
import json
import marshal
import os
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

from goaltui.sandbox import bubblewrap, caches
from goaltui.sandbox.access import access_for, git_for_subfolder, without_tokens
from goaltui.sandbox.network import system_calls
from goaltui.sandbox.policy import Access, Grant, Sandbox
from goaltui.sandbox.process import interpreter
from goaltui.sandbox.saved import SavingGuards
from goaltui.sandbox.view import RUN, View, shared_temp
from goaltui.util import paths, system
from goaltui.workspace.repository import is_within, read_small, resolved

_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")
_NO_PORT, _EVERY_LOCAL_PORT = -1, 0


class Confinement:
    """The wrapper command for one supervisor, and the variables that its commands need.

    `ports` are the local ports to open, where connections cannot be checked one by one.
    """

    def __init__(self, view: View, sandbox: Sandbox, grant: Grant, ports: Collection[int]) -> None:
        self.without_overlay: set[Path] = set()
        self._view = view
        self._access = access = access_for(view, sandbox, grant)
        self._split: set[Path] = set()
        self._readable = [Path("/"), *view.still_visible, *access.readable, view.scratch.folder]
        self._hidden = {*access.hidden, *shared_temp(), RUN, Path("/dev")}
        private = paths.make_private(view.scratch.lasting / "cache")
        self.writable = [*access.writable, view.scratch.make_short(), private]
        self.variables = access.variables | self._own_folders(private)
        self._stand_in()
        self._keep_tools_working()
        files = self._files()
        granted = [path for path, mode in files if mode == "READ_WRITE"]
        self.guards = SavingGuards(access, view, granted, self._split)
        more = _seatbelt_rules(access, self.writable) if system.IS_MAC else []
        rules = _rules(files, more, None if sandbox.allow_network else ports)
        self.command = _wrapper(view.scratch.new_file(rules))

    def _own_folders(self, cache: Path) -> dict[str, str]:
        variables = caches.private_caches(self._access.writable, cache, cache)
        variables |= dict.fromkeys(("TMPDIR", "XDG_RUNTIME_DIR"), str(self._view.own_temp))
        # Java ignores TMPDIR, and on macOS these tools ignore XDG_CACHE_HOME.
        java = f"{os.environ.get('JAVA_TOOL_OPTIONS', '')} -Djava.io.tmpdir={variables['TMPDIR']}"
        variables["JAVA_TOOL_OPTIONS"] = java.strip()
        named = ("GOCACHE", "PIP_CACHE_DIR", "YARN_CACHE_FOLDER") if system.IS_MAC else ()
        return variables | {name: str(cache / name.lower()) for name in (*named, "UV_TOOL_DIR")}

    def _stand_in(self) -> None:
        """Closes the originals of a copy, so that a check fails rather than test their code."""
        view = self._view
        self._hidden |= set(map(resolved, view.redirects))
        self._readable += [*view.redirects.values(), resolved(Path(sys.base_prefix))]
        if view.original and (repository := view.repository()) and repository.genuine:
            self._readable.append(repository.folder)

    def _keep_tools_working(self) -> None:
        """A hidden file cannot be made to look empty, so tools are pointed away from it."""
        npmrc, scratch = resolved(Path.home() / ".npmrc"), self._view.scratch
        if (settings := without_tokens(npmrc)) == os.fsencode(read_small(npmrc)):
            self._hidden.discard(npmrc)
        elif not any(name.lower() == "npm_config_userconfig" for name in os.environ):
            self.variables["npm_config_userconfig"] = str(scratch.new_file(settings))
        if resolved(Path.home() / ".netrc") in self._hidden:
            self.variables["NETRC"] = str(scratch.new_file(b""))
        if programs := git_for_subfolder(self._view, self._access):
            self.variables["PATH"] = os.pathsep.join([str(programs), *os.get_exec_path()])

    def _files(self) -> list[tuple[Path, str]]:
        access, repository = self._access, self._access.repository
        hidden = {path for path in self._hidden if os.path.lexists(path)}
        # Nothing new can be made in a split folder, so the user's rules do not split a workspace.
        secret = hidden.difference(self._view.restricted()[0])
        closed = hidden | {path for path in access.guarded() if os.path.lexists(path)}
        shared_git = repository and repository.own_folder != repository.folder and repository.folder
        writable = [Path("/dev", name) for name in _DEVICES]
        writable += [Path("/dev/fd"), resolved(Path(tempfile.gettempdir()))] * system.IS_MAC
        for folder in self.writable:
            is_split = folder == shared_git or any(folder in path.parents for path in secret)
            writable += self._cover([folder], closed) if is_split else [folder]
            self._readable += [folder] * is_split
        readable = self._cover((path for path in self._readable if path not in hidden), hidden)
        return [*((path, "READ") for path in readable), *((p, "READ_WRITE") for p in writable)]

    def _cover(self, folders: Iterable[Path], left_out: set[Path]) -> Iterator[Path]:
        """Yields the fewest paths that hold all that is in the folders, but for `left_out`."""
        above = {folder for path in left_out for folder in path.parents}
        pending = list(dict.fromkeys(folders))
        while pending:
            if (path := pending.pop()) not in above:
                yield path
                continue
            self._split.add(path)
            with suppress(OSError), os.scandir(path) as entries:
                found = (Path(entry) for entry in entries if not entry.is_symlink())
                pending += [entry for entry in found if entry not in left_out]


def why_it_fails() -> str | None:
    """Starts Python under rules that allow it to read. Returns the error, if there was one."""
    if not _library():
        return "the nono-py package is missing; it needs Python 3.14 or earlier"
    with tempfile.NamedTemporaryFile() as file:
        file.write(_rules([(Path("/"), "READ")], [], ()))
        file.flush()
        return bubblewrap.why_it_fails(_wrapper(Path(file.name)))


def _wrapper(rules: Path) -> list[str]:
    return [*interpreter(), str(Path(__file__).with_name("confiner.py")), str(rules)]


def _library() -> str | None:
    package = importlib.util.find_spec("nono_py")
    found = package and PathFinder.find_spec("_nono_py", package.submodule_search_locations)
    return found.origin if found else None


def _rules(files: list[tuple[Path, str]], more: list[str], ports: Collection[int] | None) -> bytes:
    """With no `ports`, the whole network is open."""
    checked = system_calls.program(whole_network=ports is None)
    if checked or ports is None:
        ports = ()
    else:  # Seatbelt tells local addresses from others. Landlock knows only ports.
        ports = [_EVERY_LOCAL_PORT] if system.IS_MAC else [_NO_PORT, *ports]
    named = [(str(path), mode) for path, mode in files]
    return marshal.dumps(((_library(), named, list(ports), more), checked))


def _seatbelt_rules(access: Access, writable: list[Path]) -> list[str]:
    """Seatbelt can also deny a path in a granted folder. The last rule that matches wins."""

    def rule(action: str, path: Path) -> str:
        return f"({action} (subpath {json.dumps(str(path), ensure_ascii=False)}))"

    # Tools look for files that may be absent, and Python's process pools need semaphores.
    rules = ["(allow file-read-metadata)", "(allow ipc-posix-sem*)", "(allow ipc-posix-shm*)"]
    rules.append('(allow file-read* file-write* (regex #"^/dev/ttys[0-9]+$"))')
    rules += [rule("allow network-bind network-outbound", folder) for folder in writable]
    inside = [path for path in access.hidden if is_within(path, access.writable)]
    denied = [(path, "deny file-write*") for path in access.guarded()]
    denied += [(path, "deny file-read* file-write*") for path in inside]
    closed = [path for path, _ in denied]
    denied += [(p, "allow file-read* file-write*") for p in writable if is_within(p, closed)]
    return rules + [rule(action, path) for path, action in sorted(denied)]
