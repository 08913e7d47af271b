"""Stands in for `cargo test`. Only nightly Rust has results in JSON, so this reads the test
program's own lines, and believes them only if they add up to its totals.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
from typing import Any

from .record import Record, hide, wanted

_PROGRAM = re.compile(r" +(?:Running .*\((.+)\)|Doc-tests (\S+))$")
_RESULT = re.compile(r"test (\S+|.+ \(line \d+\))(?: - [a-z ]+)? +\.\.\. (ignored|ok$|FAILED$)?")
_TOTALS = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored")
_DOC_TEST = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")
_NOT_WHEN_QUIET = re.compile(r" +[A-Z][a-z-]+ |test .* \.\.\. (?:ok|ignored)")
_CHOOSES_TARGETS = re.compile(
    r"--(?:lib|doc|bins?|tests?|examples?|bench(?:es)?|all-targets)(?:=|$)"
)
_COLOUR = re.compile(r"\x1b(?:\[[0-9;]*m|\(B)")


def main(arguments: list[str]) -> int:
    cut = arguments.index("--") if "--" in arguments else len(arguments)
    own, rest = arguments[:cut], arguments[cut:]
    hide()
    if any(re.match(r"--(no-run|list|help|message-format|format)|-h$", each) for each in arguments):
        os.execvp("cargo", ["cargo", *arguments])
    quiet = {"-q", "--quiet"}
    own = [word for word in own if word not in {*quiet, "--no-fail-fast"}]
    command = ["cargo", *own, "--no-fail-fast", "--message-format=json"]
    rest = [word for word in rest if word not in quiet]
    record = Record()
    run = Run(record, is_quiet=not quiet.isdisjoint(arguments))
    is_free = not any(map(_CHOOSES_TARGETS.match, own))
    only = wanted() if is_free else None
    # The files directly in a package's tests/ are programs of their own.
    if only and all(re.search(r"/tests/[^/]+\.rs$", path) for path in only):
        targets = [["--test", os.path.basename(path)[:-3]] for path in only if os.path.exists(path)]
        if all(map(_targets(own).__contains__, targets)):
            code = max((run.follow([*command, *target, *rest]) for target in targets), default=0)
            record.close(run.is_whole)
            return code
    code = run.follow([*command, *rest])
    # Cargo runs nothing if one program does not compile, so the others are run without it.
    left_out: set[str] = set()
    while is_free and run.broken != left_out and run.broken_kinds <= {"test", "example"}:
        left_out = set(run.broken)
        usable = [each for each in _targets(own) if each[-1] not in left_out]
        flags = [word for each in dict.fromkeys(map(tuple, usable)) for word in each]
        run.follow([*command, "--bins", *flags, *rest])
        if run.broken == left_out and "--lib" in flags:
            run.follow([*command, "--doc", *rest])
    record.close(run.is_whole and code >= 0 and (code == 0 or run.has_reported))
    return code


class Run:
    def __init__(self, record: Record, is_quiet: bool) -> None:
        self.is_whole = True
        self.has_reported = False
        self.broken: set[str] = set()  # the targets that do not compile
        self.broken_kinds: set[str] = set()
        self._record, self._is_quiet = record, is_quiet
        self._sources: dict[str, str] = {}  # the first file of each program and library
        self._program: Program | None = None

    def follow(self, command: list[str]) -> int:
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, encoding="utf-8", errors="replace", **pipes) as cargo:
            for line in cargo.stdout or ():
                if line.startswith('{"reason":"') and not self._program:
                    self._take_message(json.loads(line))
                    continue
                if not (self._is_quiet and _NOT_WHEN_QUIET.match(line)):
                    print(line, end="", flush=True)
                line = _COLOUR.sub("", line.rstrip("\n"))
                if (started := _PROGRAM.match(line)) and (
                    source := self._sources.get(os.path.basename(started[1] or started[2]))
                ):
                    self._end_program()
                    self._program = Program(source, started[1])
                elif self._program:
                    self._program.take(line)
        self._end_program()
        return cargo.returncode

    def _take_message(self, message: dict[str, Any]) -> None:
        target = message.get("target", {})
        if message["reason"] == "compiler-artifact":
            if message["executable"]:
                self._sources[os.path.basename(message["executable"])] = target["src_path"]
            elif target["kind"] != ["custom-build"]:
                for name in (target["name"], target["name"].replace("-", "_")):
                    self._sources[name] = target["src_path"]
        elif message["reason"] == "compiler-message":
            text = message["message"]["rendered"] or ""
            print(text, end="", flush=True)
            if message["message"]["level"] == "error":
                self.has_reported = True
                self.broken.add(target["name"])
                self.broken_kinds.update(target["kind"])
                spans = (span for span in message["message"]["spans"] if span["is_primary"])
                files = {_above(target["src_path"], span["file_name"]) for span in spans}
                for file in {target["src_path"], *files}:
                    self._record.add(file, "", "failed", text)

    def _end_program(self) -> None:
        if self._program:
            self.has_reported = True
            self.is_whole &= self._program.report(self._record)
        self._program = None


class Program:
    """The output of one test program."""

    def __init__(self, source: str, path: str | None) -> None:
        self._source, self._path = source, path
        self._statuses: dict[str, str] = {}
        self._said: dict[str, list[str]] = {}
        self._lines: list[str] = []  # of the failure that is being printed
        self._expected = self._totals = 0
        self._is_listing = self._failed = self._is_running = False

    def take(self, line: str) -> None:
        self._failed |= "error: test failed" in line
        if (begun := re.fullmatch(r"running (\d+) tests?", line)) and not self._is_running:
            self._expected += int(begun[1])  # doc tests come in two batches
            self._is_running, self._is_listing = True, False
        elif line in ("failures:", "successes:"):
            self._is_listing = True
        elif totals := _TOTALS.match(line):
            self._totals += sum(map(int, totals.groups()))
            self._is_running = False
        elif heading := re.fullmatch(r"---- (.+) stdout ----", line):
            self._lines = self._said[heading[1]] = []
        elif not self._is_listing and (result := _RESULT.search(line)):
            self._statuses[result[1]] = {
                "ignored": "skipped",
                "ok": "passed",
                "FAILED": "failed",
            }.get(result[2], "")
        elif self._is_listing and line[:4] == "    " and self._statuses.get(line[4:]) == "":
            self._statuses[line[4:]] = "failed"
        else:
            self._lines.append(line)
            del self._lines[:-200]

    def report(self, record: Record) -> bool:
        """Writes the results, and returns whether they are all there."""
        if len(self._statuses) > self._expected:  # trybuild prints such lines for its own files
            self._statuses = {name: s for name, s in self._statuses.items() if "/" not in name}
        crashed = self._failed and (self._is_running or not self._expected)
        if crashed:
            record.add(self._source, "", "failed", "\n".join(self._lines))
        if crashed and self._expected and os.path.isfile(self._path or ""):
            listed = _output([str(self._path), "--list"])
            for name in re.findall(r"(?m)^(\S+): test$", listed):
                self._statuses.setdefault(name, "failed")
        for name in sorted(self._statuses, key=_in_order):
            # What a test prints can come between its name and its result.
            status = self._statuses[name] or ("failed" if self._is_running else "passed")
            record.add(*self._identify(name), status, "\n".join(self._said.get(name, ())))
        if not (self._expected or self._failed or self._totals) and self._lines[1:]:
            record.add(self._source, "(the whole file)", "passed")  # it has a harness of its own
        return crashed or self._expected == self._totals == len(self._statuses)

    def _identify(self, name: str) -> tuple[str, str]:
        if doc := _DOC_TEST.fullmatch(name):
            return _above(self._source, doc[1]), f"doc test {doc[2]}".strip()
        file, folder = self._source, os.path.dirname(self._source)
        for module in name.split("::")[:-1]:
            folder = os.path.join(folder, module)
            file = next(filter(os.path.isfile, (folder + ".rs", folder + "/mod.rs")), file)
        return file, name


def _output(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False).stdout


def _in_order(name: str) -> tuple[str, int]:
    doc = _DOC_TEST.fullmatch(name)
    return (doc[1], int(doc[3])) if doc else (name, 0)


def _above(source: str, relative: str) -> str:
    """Finds a file that is named from its package or its workspace, both of which hold `source`."""
    folder = source
    while folder != (folder := os.path.dirname(folder)):
        if os.path.isfile(path := os.path.join(folder, relative)) and not os.path.isabs(relative):
            return os.path.normpath(path)
    return source


def _targets(own: list[str]) -> list[list[str]]:
    """Returns the flags for each library and test program that the command covers."""
    if any(re.match(r"-p|--(package|exclude|manifest-path)", word) for word in own):
        return []
    command = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    listed = json.loads(_output(command) or "{}")
    members = "members" if {"--workspace", "--all"} & set(own) else "default_members"
    return [
        ["--test", target["name"]] if target["kind"] == ["test"] else ["--lib"]
        for package in listed.get("packages", ())
        if package["id"] in listed.get(f"workspace_{members}", ())
        for target in package["targets"]
        if target["test"] and not target.get("required-features")
        if target["kind"][0] not in ("bin", "example", "bench")
    ]
