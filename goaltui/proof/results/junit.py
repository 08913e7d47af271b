"""Reads the JUnit XML that a runner with no shim wrote during a run."""

import os
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import ParseError, iterparse

from goaltui.proof.results.report import Row, Status
from goaltui.workspace.files import open_regular, read_start

_BUILD_FOLDERS = ("target/surefire-reports", "target/failsafe-reports", "build/test-results/*")
_NEVER_SEARCHED = {".git", "node_modules", ".venv", "venv", ".tox", "__pycache__"}
_SOURCE_FOLDERS = {"src/test/java": ".java", "src/test/kotlin": ".kt", "src/test/scala": ".scala"}


def fresh_reports(workspace: Path, since: int, *, anywhere: bool) -> list[Path]:
    """Returns the reports written after that time, in Maven's and Gradle's folders or anywhere.

    Raises ValueError if Gradle found some module up to date, since its tests would seem gone.
    """
    places = (f"{'*/' * depth}{name}/*.xml" for depth in range(3) for name in _BUILD_FOLDERS)
    files = (
        _xml_files(workspace) if anywhere else (f for each in places for f in workspace.glob(each))
    )
    ages = {file: file.lstat().st_mtime_ns > since for file in files}
    fresh = [file for file in ages if ages[file] and b"<testsuite" in read_start(file, 4096)]
    folders = {file.parent for file in fresh}
    tasks = {folder.parts[-2:] for folder in folders if folder.parent.name == "test-results"}
    if any(file.parts[-3:-1] in tasks and file.parent not in folders for file in ages):
        raise ValueError("Some of the tests were not run again.")
    return sorted(fresh)


def _xml_files(workspace: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(workspace):
        folders[:] = set(folders) - _NEVER_SEARCHED
        yield from (Path(parent, name) for name in names if name.endswith(".xml"))


def rows(report: Path, workspace: Path) -> Iterator[Row]:
    """Yields each test case, without holding the whole file. Raises ValueError if it is cut."""
    from junitparser import Skipped, TestCase

    files: dict[str, str] = {}
    try:
        with open_regular(report) as stream:
            for _, element in iterparse(stream):
                if element.tag != "testcase":
                    continue
                case = TestCase.fromelem(element)  # type: ignore[no-untyped-call]
                problems = [each for each in case.result if not isinstance(each, Skipped)]
                status: Status = "failed" if problems else "skipped" if case.result else "passed"
                output = "\n".join(each.text or each.message or "" for each in problems)
                group = element.get("classname", "")
                if group not in files:
                    files[group] = _source(group, report, workspace)
                name = ".".join(filter(None, [group, element.get("name")]))
                yield element.get("file") or files[group], name, status, output
                element.clear()
    except (ParseError, LookupError) as error:
        raise ValueError(str(error)) from None


def _source(group: str, report: Path, workspace: Path) -> str:
    """Returns the file of a class on the JVM, from the module that holds the report."""
    stem = group.partition("$")[0].replace(".", "/")
    for module in report.relative_to(workspace).parents:
        for folder, suffix in _SOURCE_FOLDERS.items():
            if os.path.isfile(workspace / (file := module / f"{folder}/{stem}{suffix}")):
                return str(file)
    return ""
