"""Stands in for `go test`: runs it with -json, and prints what it would have printed without."""

from __future__ import annotations

import glob
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from itertools import islice
from typing import Any

from .record import Record, hide, wanted

MOST_RESTARTS = 10  # of one package, after a panic
STATUSES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_SWITCH = re.compile(
    r"-+(?:test\.)?(?:[anvxc]|race|[am]san|short|cover|failfast|json|work|benchmem|trimpath|fullpath"
    r"|linkshared|modcacherw|buildvcs|artifacts|.*=.*)"
)
_FAIL_FAST = re.compile(r"-+(?:test\.)?failfast(?:=.*)?")
_TEST = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)


def main(arguments: list[str]) -> int:
    flags, packages, rest = _split(arguments[1:])
    names = {re.sub(r"^-+(test\.)?|=true$", "", flag) for flag in flags}
    names |= {flag.lstrip("-") for flag in os.environ.get("GOFLAGS", "").split()}
    names |= {name.partition("=")[0] for name in names if not name.endswith("=false")}
    hide()
    if names & {"c", "n", "h", "help", "list", "bench", "fuzz", "C"}:
        os.execvp("go", ["go", *arguments])
    record = Record()
    folders = _folders(packages, flags)
    if (only := wanted()) is not None and folders and not _are_files(packages):
        packages, tests = _narrowed(folders, only)
        if not packages:
            record.close()
            return 0
        flags = flags if "run" in names or not tests else ["-run", _any_of(tests), *flags]
    run = Run(verbose="v" in names, raw="json" in names)
    # Packages come first, since a flag of the project's own ends the list of them.
    flags = [
        "-json",
        "-failfast=false",
        *(flag for flag in flags if not _FAIL_FAST.fullmatch(flag)),
    ]
    code = run.follow(["go", "test", *packages, *flags, *rest])
    # A panic ends its package's run, so the tests after it get a run of their own.
    for package in [] if "skip" in names or _are_files(packages) else sorted(run.crashed):
        for _ in range(MOST_RESTARTS):
            if package in run.crashed:
                run.crashed.remove(package)
                begun = {test.partition("/")[0] for test in run.results[package]}
                run.follow(["go", "test", package, "-skip", _any_of(begun), *flags, *rest])
    for package, results in run.results.items():
        folder = folders.get(package, os.getcwd())
        files = _test_files(folder)
        for test, (status, output) in results.items():
            record.add(files.get(test.partition("/")[0], folder), test, status, output)
    record.close(finished=code >= 0 and not run.unfinished and bool(run.results))
    return code


class Run:
    def __init__(self, verbose: bool, raw: bool) -> None:
        self.results: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
        self.crashed: set[str] = set()
        self.unfinished: set[str] = set()
        self._verbose, self._raw = verbose, raw
        self._said: dict[str, dict[str, list[str]]] = defaultdict(dict)  # by the running tests
        self._build_errors: dict[str, str] = defaultdict(str)
        self._panicked: set[str] = set()

    def follow(self, command: list[str]) -> int:
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, encoding="utf-8", errors="replace"
        ) as go:
            for line in go.stdout or ():
                if self._raw:
                    sys.stdout.write(line)
                if line.startswith('{"'):
                    self._take(json.loads(line))
                else:
                    self._show(line)
                    # Before Go 1.24, a package that does not build has only this line.
                    if broken := re.match(r"FAIL\t(\S+) \[\w+ failed\]", line):
                        self.results[broken[1]][""] = ("failed", line)
        return go.returncode

    def _take(self, event: dict[str, Any]) -> None:
        action, package, test = event["Action"], event.get("Package", ""), event.get("Test", "")
        text = event.get("Output", "")
        if action == "build-output":
            self._build_errors[event["ImportPath"]] += text
            self._show(text)
        elif action in ("start", "run", "output"):
            self.unfinished.add(package)
            if self._verbose:
                self._show(text)
            if text.startswith(("panic: ", "fatal error: ")):
                self._panicked.add(package)
            if not text.startswith("=== "):
                self._said[package].setdefault(test, []).append(text)
        elif action in STATUSES and test:
            self._end(package, test, STATUSES[action])
        elif action in STATUSES:
            self._end_package(package, action == "fail", event.get("FailedBuild", ""))

    def _end(self, package: str, test: str, status: str) -> None:
        output = "".join(self._said[package].pop(test, ()))
        if status == "failed" and not self._verbose:
            self._show(output)
        if self.results[package].get(test, ("", ""))[0] != "failed":  # -count runs it again
            self.results[package][test] = (status, output if status == "failed" else "")

    def _end_package(self, package: str, failed: bool, build: str) -> None:
        cut = [test for test in self._said[package] if test]
        for test in cut:
            self._end(package, test, "failed")
        lines = self._said.pop(package).get("", [])
        if not self._verbose:
            self._show("".join(lines if failed else lines[-1:]))
        results = self.results[package]
        if failed and all(status != "failed" for status, _ in results.values()):
            results[""] = ("failed", self._build_errors[build] + "".join(lines))
        elif failed and (cut or package in self._panicked):
            self.crashed.add(package)
        self._panicked.discard(package)
        self.unfinished.discard(package)

    def _show(self, text: str) -> None:
        if not self._raw:
            print(text, end="", flush=True)


def _split(arguments: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Returns the flags, the packages, and what is only for the test programs."""
    flags: list[str] = []
    packages: list[str] = []
    words = iter(arguments)
    for word in words:
        if word in ("-args", "--args", "--"):
            return flags, packages, [word, *words]
        (flags if word.startswith("-") else packages).append(word)
        if word.startswith("-") and not _SWITCH.fullmatch(word):
            flags += islice(words, 1)
    return flags, packages, []


def _are_files(packages: list[str]) -> bool:
    return any(package.endswith(".go") for package in packages)


def _folders(packages: list[str], flags: list[str]) -> dict[str, str]:
    tags = re.findall(r"\0-+tags[=\0]([^\0]*)", "\0" + "\0".join(flags))
    command = ["go", "list", "-e", "-find", "-f", "{{.ImportPath}}\t{{.Dir}}"]
    command += [*(f"-tags={each}" for each in tags), *packages]
    listed = subprocess.run(command, capture_output=True, encoding="utf-8", check=False).stdout
    pairs = (line.split("\t") for line in listed.splitlines())
    return {package: folder for package, folder in pairs if folder}


def _test_files(folder: str) -> dict[str, str]:
    found = {}
    for path in sorted(glob.glob(os.path.join(glob.escape(folder), "*_test.go"))):
        with open(path, encoding="utf-8", errors="replace") as file:
            found.update(dict.fromkeys(_TEST.findall(file.read()), path))
    return found


def _narrowed(folders: dict[str, str], only: dict[str, list[str]]) -> tuple[list[str], set[str]]:
    """Returns the packages and the test functions to run."""
    packages, tests = [], set()
    for package, folder in folders.items():
        real = os.path.realpath(folder)
        if paths := [path for path in only if real in (path, os.path.dirname(path))]:
            packages.append(package)
            whole = {path for path in paths if "" in only[path]}
            tests |= {name.partition("/")[0] for path in paths for name in only[path] if name}
            tests |= {test for test, file in _test_files(real).items() if {file, real} & whole}
    return packages, tests


def _any_of(tests: set[str]) -> str:
    return f"^({'|'.join(sorted(tests))})$"
