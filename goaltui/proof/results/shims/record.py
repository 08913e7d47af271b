"""Writes one runner's results, for the shims that are written in Python."""

from __future__ import annotations

import atexit
import os
import re
import sys
import time
from json import dumps, load

FOLDER = os.path.dirname(os.path.dirname(__file__))
OUTPUT_CHARACTERS = 8_000
_MENTION = re.compile(rf'(?:--require="|-r)?{re.escape(FOLDER)}[^:" ]*"?[: ]?|-rgoaltui_\w+ ?')


class Record:
    is_open = False  # whether a runner is at work in this process, so that another is a test's own
    failed_in = 0  # the process whose failed tests must not keep the next suite from running

    def __init__(self) -> None:
        Record.is_open = True
        self._process = os.getpid()
        self._has_failed = False
        path = os.path.join(FOLDER, "results", f"{time.time_ns()}-{self._process}")
        self._file = open(path, "xb", buffering=0)  # noqa: SIM115

    def add(self, file: str, name: str, status: str, output: str = "") -> None:
        self._has_failed |= status == "failed"
        self._write([file, name, status, output[-OUTPUT_CHARACTERS:] if status == "failed" else ""])

    def close(self, finished: bool = True) -> None:
        if finished:
            self._write("end")
            if self._has_failed and os.path.exists(os.path.join(FOLDER, "go-on")):
                open(os.path.join(FOLDER, "went-on"), "wb").close()
                Record.failed_in = self._process
        self._file.close()
        Record.is_open = False

    def _write(self, value: object) -> None:
        if os.getpid() == self._process:  # a test may have forked
            self._file.write(dumps(value).encode() + b"\n")


@atexit.register  # before the tests register theirs, so that it runs after them
def _go_on() -> None:
    if Record.failed_in == os.getpid():
        sys.stdout.flush()
        os._exit(0)


def hide() -> dict[str, str]:
    """Takes the shims out of the environment, and returns the variables as they were."""
    before = {name: value for name, value in os.environ.items() if _MENTION.search(value)}
    for name, value in before.items():
        os.environ[name] = _MENTION.sub("", value)
        if not os.environ[name]:
            del os.environ[name]
    return before


def wanted() -> dict[str, list[str]] | None:
    """Returns the names to run in each file or folder, by real path. "" stands for all of them."""
    with open(os.path.join(FOLDER, "only.json"), encoding="utf-8") as file:
        only = load(file)
    if only is None:
        return None
    with open(os.path.join(FOLDER, "root"), "rb") as root:
        top = os.fsdecode(root.read()[:-1])
    return {os.path.realpath(os.path.join(top, path)): names for path, names in only.items()}


class Selection:
    """Picks the test functions that the wanted tests and rows belong to."""

    def __init__(self, only: dict[str, list[str]]) -> None:
        self._functions = {path: set(map(_function, names)) for path, names in only.items()}
        self._folders = tuple(path + os.sep for path in only if os.path.isdir(path))
        self._real: dict[str, str] = {}

    def has_file(self, file: str) -> bool:
        return bool(self._in(file))

    def has_test(self, file: str, name: str) -> bool:
        return not self._in(file).isdisjoint(("", _function(name)))

    def _in(self, file: str) -> set[str]:
        if file not in self._real:
            self._real[file] = os.path.realpath(file)
        real = self._real[file]
        return {""} if real.startswith(self._folders) else self._functions.get(real, set())


def _function(name: str) -> str:
    return re.split(r"[\[ @]", name, maxsplit=1)[0]
