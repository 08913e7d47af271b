"""Files that matter to the tests, and that a new ignore rule would keep out of sight."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname

from goaltui.goal.state import Finding
from goaltui.proof.guard import layout, runner_settings
from goaltui.proof.guard.change import MOST_FILES_SEARCHED, Change
from goaltui.proof.guard.report import finding

_GENERATED_FOLDER = re.compile(
    r"out|coverage|htmlcov|vendor|generated|logs|.*\.egg-info"
    r"|\.(.*cache|.*env|nox|eggs|next|nuxt|output|svelte-kit|turbo|vite|yarn|idea|vscode"
    r"|hypothesis|nyc_output|ipynb_checkpoints|pantheon)"
)
_WRITES = re.compile(r"""(?i:write|dump|save|connect|create|to_csv|to_json)|["'][wa]b?\+?["']""")


def hidden_files(change: Change) -> Iterator[Finding]:
    environments = tuple(f"{dirname(p)}/" for p in change.hidden if basename(p) == "pyvenv.cfg")
    paths = [p for p in change.hidden if not p.startswith(environments) and not _is_generated(p)]
    data = [path for path in paths if layout.is_data(path)][:MOST_FILES_SEARCHED]
    inputs = {path for path in data if _is_only_read(change, path)}
    for path in paths:
        was_test_data = path in change.before.paths and layout.in_test_folder(path)
        if _is_code(path) or was_test_data or path in inputs:
            summary = "A new ignore rule hides this file from the diff and from the guard."
            yield finding("hidden", path, summary, [])


def _is_generated(path: str) -> bool:
    if layout.is_foreign(path) or layout.is_built(path) or path.endswith(".log"):
        return True
    return any(map(_GENERATED_FOLDER.fullmatch, layout.folders(path)))


def _is_code(path: str) -> bool:
    if layout.language(path) or runner_settings.is_configuration(path):
        return True
    return path.endswith((".sh", ".pth", ".snap", ".golden", "akefile"))


def _is_only_read(change: Change, path: str) -> bool:
    """Whether the code depends on this data. What the code itself writes is only its output."""
    users = change.mentions(basename(path), besides=path)
    return bool(users) and not any(_WRITES.search(change.after.text(user)) for user in users)
