"""Remembers the project's code that a server runs, since the agent can edit it.

That is each script that its command names, and what those import from the project.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from goaltui import limits
from goaltui.tools.mcp.config import ServerConfig, expand
from goaltui.util import paths
from goaltui.workspace.files import read_start, shown_from
from goaltui.workspace.repository import find_repository, resolved
from goaltui.workspace.setup_files import Unusable, parse_json

MOST_FILES = 2_000
_SOURCES = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".rb", ".php", ".go", ".jar")
_MODULES = ("", *_SOURCES, "/__init__.py", "/__main__.py", "/index.js", "/index.ts")
_RECIPES = {"make": "Makefile", "just": "justfile"}
_IMPORT = re.compile(r"\b(?:import|from|require|require_relative|source|exec)\b.{0,500}")
_WORD = re.compile(r"[\w./@-]{1,200}")
_FROM = re.compile(r"from +([\w.]+) +import +\(?([\w, ]+)")


def are_approved(server: ServerConfig, state: Path) -> bool:
    """The scripts that a server has when it is first seen are the user's choice."""
    if not any(state.glob(f"{server.fingerprint}.*.scripts")):
        approve(server, state)
        return True
    return _record(server, state).exists()


def approve(server: ServerConfig, state: Path) -> None:
    with suppress(OSError):
        _record(server, paths.make_private(state)).touch(0o600)


def describe(server: ServerConfig) -> str:
    names = [shown_from(server.folder, file) for file in _code(server)]
    more = f" and {len(names) - 5:,} more" if names[5:] else ""
    covered = f"\n  It runs {', '.join(names[:5])}{more}." if names else ""
    return f"{server.name}: {server.entry.describe()}{covered}"


def _record(server: ServerConfig, state: Path) -> Path:
    digests = b"".join(hashlib.sha256(code).digest() for code in _code(server).values())
    return state / f"{server.fingerprint}.{hashlib.sha256(digests).hexdigest()}.scripts"


def _code(server: ServerConfig) -> dict[Path, bytes]:
    entry, repository = server.entry, find_repository(resolved(server.folder))
    top = repository.top if repository else resolved(server.folder)
    try:
        words = [expand(word, server.folder) for word in (entry.command, *entry.args)]
        folder = server.folder / os.path.expanduser(expand(entry.cwd, server.folder))
    except Unusable:  # it cannot start
        return {}
    found: dict[Path, bytes] = {}
    program = os.path.basename(words[0])
    if program in ("npm", "pnpm", "yarn", "bun"):
        with suppress(Unusable, LookupError, TypeError, AttributeError):
            file = folder / "package.json"
            named = parse_json(_read(file).decode(errors="replace"))["scripts"]
            words += [
                text for name, text in named.items() if re.sub("^pre|^post", "", name) in words
            ]
            found[file] = repr(words[1 + len(entry.args) :]).encode()
    elif (file := folder / _RECIPES.get(program, "")).is_file():
        found[file] = _read(file)
    words += _WORD.findall(" ".join(words))
    folders = [folder, folder / "src", *filter(os.path.isdir, (folder / word for word in words))]
    pending = [file for word in words for file in _files(word, folders, top)]
    for file in pending:
        if file not in found and len(found) < MOST_FILES:
            found[file] = _read(file)
            for word in _imported(found[file].decode(errors="replace")):
                pending += _files(word, [file.parent, folder, folder / "src"], top)
    return found


def _imported(code: str) -> list[str]:
    words = [word for line in _IMPORT.findall(code) for word in _WORD.findall(line)]
    for module, names in _FROM.findall(code):
        words += (f"{module.removesuffix('.')}.{name}" for name in _WORD.findall(names))
    return list(dict.fromkeys(words))[:500]


def _files(word: str, folders: list[Path], top: Path) -> Iterator[Path]:
    """Yields the project's scripts that a word can name, as a path or as a module."""
    if "\0" in word:
        return
    dotted = word.replace("..", ".\0.").lstrip(".").replace(".", "/").replace("\0", "..")
    for name in dict.fromkeys((os.path.expanduser(word), word.removesuffix(".js"), dotted)):
        for folder in folders:
            for ending in _MODULES:
                if os.path.isfile(path := os.path.join(folder, name + ending)):
                    real = resolved(Path(path))
                    is_code = real.suffix in _SOURCES or os.access(real, os.X_OK)
                    if is_code and real.is_relative_to(top):
                        yield real


def _read(file: Path) -> bytes:
    return read_start(resolved(file), limits.FILE_BYTES)
