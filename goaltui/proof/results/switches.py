"""Lays out one run's folder, and sets the variables that make each runner load its shim."""

import json
import re
import shutil
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from shlex import quote

from goaltui.proof.results.report import TestId

_SHIMS = Path(__file__).with_name("shims")
_OWN_PYTHON_PATH = re.compile(r"(?<![^\s;&|(])PYTHONPATH=(?=[^\s;])")


def prepare(
    folder: Path, seen: Path, workspace: Path, command: str, only: Collection[TestId] | None
) -> str:
    """Fills `folder`, which commands know as `seen`, and returns the command to run."""
    shutil.copytree(_SHIMS, folder / "shims")
    (folder / "results").mkdir()
    (folder / "only.json").write_text(json.dumps(_by_file(only)))
    shims = str(seen / "shims")
    lines = [f"pwd -P > {quote(str(seen / 'root'))}", _put_first("PYTHONPATH", shims, ":")]
    (folder / "start.sh").write_text("\n".join(lines), errors="surrogateescape")
    command = _OWN_PYTHON_PATH.sub(lambda found: f"{found[0]}{quote(shims)}:", command)
    # On the same line, so that the shell's messages give the line numbers that the user knows.
    return f". {quote(str(seen / 'start.sh'))}; {command}"


def _put_first(variable: str, value: str, separator: str) -> str:
    return f'export {variable}={quote(value)}"${{{variable}:+{separator}${variable}}}"'


def _by_file(only: Collection[TestId] | None) -> dict[str, list[str]] | None:
    if only is None or not all(test.file for test in only):
        return None
    names = defaultdict(list)
    for test in only:
        names[test.file].append(test.name)
    return names
