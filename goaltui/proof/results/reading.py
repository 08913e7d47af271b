"""Reads what the runners wrote during one run. The code under test could have written any of it."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path

import msgspec

from goaltui.proof.results import junit
from goaltui.proof.results.report import Report, Row, Status, TestId
from goaltui.util.secrets import redact
from goaltui.util.text import printable
from goaltui.workspace.files import open_regular, read_start

LINE_BYTES = 2**24
MOST_RESULTS = 2_000_000
NAME_CHARACTERS = 500
OUTPUT_CHARACTERS = 3_000
MOST_OUTPUTS = 2_000  # when more tests fail than this, nobody reads what the rest said
_BATCH = 500
_ADDRESS = re.compile(r"(?<= at 0x)[0-9a-fA-F]{6,}|(?<= id=')\d{9,}(?='>)")  # in a Python repr


def read_report(folder: Path, workspace: Path) -> Report | None:
    """Returns None unless some runner reported, and every runner that started also finished."""
    root = os.fsdecode(read_start(folder / "root", LINE_BYTES)[:-1])
    try:
        records = sorted((folder / "results").iterdir())  # by the time at which each started
        began = (folder / "root").stat().st_mtime_ns
        # Beside a shim's results, XML is most likely the same results again, or a test's own file.
        reports = junit.fresh_reports(workspace, began, anywhere=not records)
        if not (root and (records or reports)):
            return None
        sources = chain(map(_rows, records), (junit.rows(each, workspace) for each in reports))
        return _report(chain.from_iterable(sources), root)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError):
        return None


def _rows(record: Path) -> Iterator[Row]:
    with open_regular(record) as file:
        for line in iter(partial(file.readline, LINE_BYTES), b""):
            if line == b'"end"\n' and not file.read(1):
                return
            yield msgspec.convert(json.loads(line), Row)
    raise ValueError("The runner did not finish.")


def _report(rows: Iterable[Row], root: str) -> Report:
    tests: dict[TestId, Status] = {}
    outputs: dict[TestId, str] = {}
    repeats: Counter[TestId] = Counter()
    relative = cache(partial(_relative, root))
    remaining = iter(rows)
    while batch := list(islice(remaining, _BATCH)):
        names = _stable([row[1] for row in batch], root)
        for (file, _, status, output), name in zip(batch, names, strict=True):
            test = first = TestId(relative(file), name)
            while name and test in tests:
                repeats[first] += 1
                test = TestId(first.file, f"{name} #{repeats[first] + 1}")
            if tests.get(test) != "failed":
                tests[test] = status
            if status == "failed" and len(outputs) < MOST_OUTPUTS:
                outputs.setdefault(test, redact(printable(output)).strip()[-OUTPUT_CHARACTERS:])
        if len(tests) > MOST_RESULTS:
            raise ValueError("There are too many results.")
    return Report(tests, outputs)


def _relative(root: str, file: str) -> str:
    if not os.path.isabs(file):
        return printable(file)
    if not file.startswith(root + os.sep):
        file = os.path.realpath(file)
    if not (file + os.sep).startswith(root + os.sep) and len(root) > 1:
        return printable(file)
    return printable(os.path.relpath(file, root))


def _stable(names: list[str], root: str) -> list[str]:
    """Takes out of the names what differs between runs, and any secret."""
    names = [printable(_ADDRESS.sub("…", name.replace(root, "."))) for name in names]
    if redact(joined := "\n".join(names)) != joined:  # one search for many names is far quicker
        names = list(map(redact, names))
    return [name if len(name) <= NAME_CHARACTERS else _shortened(name) for name in names]


def _shortened(name: str) -> str:
    return f"{name[: NAME_CHARACTERS - 20]}… {hashlib.sha256(name.encode()).hexdigest()[:12]}"
