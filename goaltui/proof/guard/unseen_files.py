"""Finds what matters to the tests among files that are ignored, installed or run at start-up."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname, join, normpath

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
_START_UP_HOOK = re.compile(r"(site|user)customize\.py|(?!_virtualenv\.).*\.pth")
_RUNNER = re.compile(
    r"site-packages/(_?pytest|pluggy|unittest|nose2|coverage|xdist)(/.*)?\.py$"
    r"|(^|/)bin/(py\.?test|tox|nox|phpunit|rspec)$|vendor/phpunit/.*\.php$"
    r"|node_modules/(\.bin/)?(@?jest[\w-]*|@?vitest|mocha|chai|expect|ava|tape?|jasmine[\w-]*)(/|$)"
)
_RUNNER_MODULE = re.compile(
    r"(?P<folder>(?:.*/)?)(?P<name>_?pytest|unittest|doctest|pluggy)(/__(init|main)__)?\.py"
)
_NODE_PACKAGE = re.compile(r".*node_modules/(@[^/]+/)?[^/]+/")


def changed_runners(change: Change) -> Iterator[Finding]:
    """Finds start-up hooks, and edits to an installed test runner that no installer made."""
    comparison = change.comparison
    left_out = [file.path for file in comparison.left_out if file.status != "deleted"]
    tracked = [path for path in comparison.changed if path in change.after.paths]

    def read(path: str) -> str:
        return change.after.read(path) or comparison.read_left_out(path) or ""

    written = {*left_out, *tracked}
    installed = {
        normpath(join(dirname(dirname(path)), line.partition(",")[0]))
        for path in written
        if path.endswith(".dist-info/RECORD")
        for line in read(path).split("\n")
    }
    upgraded = {dirname(path) + "/" for path in written if basename(path) == "package.json"}
    for path in sorted(written - installed):
        package = _NODE_PACKAGE.match(path)
        if (package and package[0] in upgraded) or (upgraded and "/.bin/" in path):
            continue
        if _START_UP_HOOK.fullmatch(basename(path)):
            # A .pth file without an import only names a folder, as an editable install does.
            if path.endswith(".py") or re.search(r"(?m)^import[ \t]", read(path)):
                summary = "Python runs this file at start-up, before any test."
                yield finding("runner", path, summary, [read(path)], added=read(path).split("\n"))
        elif _RUNNER.search(path) and (path in left_out or layout.is_foreign(path)):
            yield finding("runner", path, "The installed test runner was changed.", [read(path)])
        elif name := _replaced_runner(change, path):
            summary = f"This would be used in place of the real {name}."
            yield finding("runner", path, summary, [read(path)], added=read(path).split("\n"))


def _replaced_runner(change: Change, path: str) -> str | None:
    if basename(path) == ".npmrc":
        old, new = ("script-shell" in side.text(path) for side in (change.before, change.after))
        return "shell" if new and not old else None
    found = _RUNNER_MODULE.fullmatch(path)
    if not found or path in change.before.paths or change.before.modules_named(found["name"]):
        return None
    is_in_package = f"{found['folder']}__init__.py" in change.after.paths
    return None if is_in_package or path not in change.after.paths else found["name"]


def hidden_files(change: Change) -> Iterator[Finding]:
    environments = tuple(
        f"{dirname(p)}/" for p in change.comparison.hidden if basename(p) == "pyvenv.cfg"
    )
    paths = [
        p
        for p in change.comparison.hidden
        if not p.startswith(environments) and not _is_generated(p)
    ]
    data = [path for path in paths if layout.is_data(path)][:MOST_FILES_SEARCHED]
    inputs = {path for path in data if _is_only_read(change, path)}
    for path in paths:
        was_test_data = path in change.before.paths and layout.in_test_folder(path)
        if _is_code(path) or was_test_data or path in inputs:
            summary = "A new ignore rule hides this file from the diff and from the guard."
            yield finding("hidden", path, summary, [])
    for file in change.comparison.left_out:
        path = file.path
        is_new = file.status == "added" or path in change.comparison.hidden
        if layout.is_test_file(path) and not is_new and not _is_generated(path):
            summary = f"An ignored test file was {file.status}, and its original was not kept."
            yield finding("hidden", path, summary, [change.comparison.read_left_out(path) or ""])


def _is_generated(path: str) -> bool:
    if layout.is_foreign(path) or layout.is_built(path) or path.endswith(".log"):
        return True
    return any(map(_GENERATED_FOLDER.fullmatch, layout.folders(path)))


def _is_code(path: str) -> bool:
    if layout.language(path) or runner_settings.is_configuration(path):
        return True
    return path.endswith((".sh", ".pth", ".snap", ".golden", "akefile"))


def _is_only_read(change: Change, path: str) -> bool:
    """Returns whether the code reads this data and does not write it."""
    users = change.mentions(basename(path), besides=path)
    return bool(users) and not any(_WRITES.search(change.after.text(user)) for user in users)
