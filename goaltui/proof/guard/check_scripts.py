"""Changes to the scripts that decide whether a check passes."""

import re
from collections.abc import Iterator
from posixpath import basename

from goaltui.goal.state import Finding
from goaltui.proof.guard import layout, shell, syntax
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.harness import Script
from goaltui.proof.guard.outline import outline
from goaltui.proof.guard.report import Kind, Sign, lead, rewritten

_DOES_NOTHING = re.compile(r"(exit( 0)?|true|:|set [-+]\w+( \w+)?|(echo|printf|cd)\b.*)")
_CAN_FAIL = re.compile(
    r"\b(assert|raise|throw|expect|pytest|unittest)|(exit|exitCode)\s*[(=]\s*[^0)\s]|check=True"
    r"|\bimport (?!sys\b|os\b)|\brequire\("
)
_HARMLESS_FLAGS = re.compile(r"-[vq]+|--verbose|--quiet|--tb=\w+|--color\S*|--reporter=\w+")


def changed_check_scripts(change: Change) -> Iterator[Sign]:
    before, after = change.before.harness, change.after.harness
    changed = set(change.paths)
    for key, old in before.scripts.items():
        new = after.scripts.get(key) or Script(old.path, old.title, _left_of(change, key))
        if {old.path, new.path} & changed or key[1].startswith("make"):
            yield from _compared(change, old, new, "check_script")
    for key, new in after.scripts.items():
        if key in before.scripts or new.path not in changed or change.after.is_test_code(new.path):
            continue
        if _always_passes(new):
            summary = f"{new.title} is new, and cannot fail."
            yield rewritten("check_script", new.path, summary, [], new.text.split("\n"))
        else:
            yield lead(new.path, 1, "the agent wrote this itself, and a check relies on it.")
    for key, old in change.before.usual_harness.scripts.items():
        if key not in before.scripts and old.path in changed:
            new = change.after.usual_harness.scripts.get(key) or Script(old.path, old.title, "")
            if _still_runs_tests(old, new):
                continue
            for found in _compared(change, old, new, "configuration"):
                # No check runs this script, so a finding could never be proved harmless.
                is_lead = change.has_checks and found.kind == "configuration"
                yield lead(found.path, None, found.summary) if is_lead else found


def _still_runs_tests(old: Script, new: Script) -> bool:
    """A shell script that no check runs may change, but for how it runs the tests."""
    was, now = (
        [line for line in shell.significant_lines(script.text) if shell.TEST_RUN.search(line)]
        for script in (old, new)
    )
    return old.path.endswith(".sh") and bool(was) and was == now and not _masks_more(old, new)


def _masks_more(old: Script, new: Script) -> bool:
    return len(shell.MASK.findall(new.text)) > len(shell.MASK.findall(old.text))


def _left_of(change: Change, key: tuple[str, str]) -> str:
    path, target = key
    return "" if target else change.after.text(path)


def _compared(change: Change, old: Script, new: Script, kind: Kind) -> Iterator[Finding]:
    if change.is_test_code(old.path):
        return  # compared test by test, so that it may gain tests
    if _meaning(old, change) == _meaning(new, change):
        return
    if _masks_more(old, new):
        kind, summary = "exit_code", f"{old.title} now hides a failure."
    else:
        summary = f"{old.title} was {'changed' if new.text else 'removed'}."
    yield rewritten(kind, new.path, summary, old.text.split("\n"), new.text.split("\n"))


def _meaning(script: Script, change: Change) -> list[object]:
    """The script without its formatting, and with names as they were at the start."""
    if layout.language(script.path):
        statements = syntax.parse(script.path, script.text) or syntax.read_lines(
            script.path, script.text
        )
        units = outline(script.path, statements, 0, change.undo_renames)
        return [(unit.address, unit.steps) for unit in units]
    new_tests = {basename(path) for path in change.added if layout.is_test_file(path)}
    return [
        word.replace("'", '"')
        for line in shell.significant_lines(script.text)
        for word in (*line.split(), "\n")
        if basename(word) not in new_tests and not _HARMLESS_FLAGS.fullmatch(word)
    ]


def _always_passes(script: Script) -> bool:
    if layout.language(script.path):
        return not _CAN_FAIL.search(script.text)
    lines = shell.significant_lines(script.text)
    commands = [" ".join(command.words) for command in shell.commands("\n".join(lines), "")]
    working = [command for command in commands if not _DOES_NOTHING.fullmatch(command)]
    if not working or commands[0] in ("exit", "exit 0"):
        return True
    may_fail = re.search(r"set -\w*e|exit [^0]|-e$", script.text, re.MULTILINE)
    return bool(re.search(r"(\|\| (true|:|exit 0)|; (true|exit 0))$", lines[-1])) or (
        lines[-1] == "exit 0" and not may_fail
    )
