"""Finds changes to the scripts that decide whether a check passes, and to CI's test steps."""

import re
from collections.abc import Iterator
from itertools import filterfalse
from posixpath import basename

from goaltui.goal.state import Finding
from goaltui.proof.guard import layout, makefile, shell, syntax
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.harness import Script
from goaltui.proof.guard.outline import outline
from goaltui.proof.guard.report import Kind, Sign, lead, rewritten
from goaltui.util.records import replace

_DOES_NOTHING = re.compile(r"(exit( 0)?|true|:|set [-+]\w+( \w+)?|(echo|printf|cd)\b.*)")
_CAN_FAIL = re.compile(
    r"\b(assert|raise|throw|expect|pytest|unittest)|(exit|exitCode)\s*[(=]\s*[^0)\s]|check=True"
    r"|\bimport (?!sys\b|os\b)|\brequire\("
)
_HARMLESS_FLAGS = re.compile(r"-[vq]+|--verbose|--quiet|--tb=\w+|--color\S*|--reporter=\w+")
_CI_FILE = re.compile(
    r"\.github/workflows/.*\.ya?ml|\.(gitlab-ci|travis|circleci/config)\.yml|azure-pipelines\.yml"
)
_CI_SWITCH = re.compile(r"(- )?(if: *(\$\{\{ *)?false|when: *(manual|never)|\S+: *true)")


def changed_check_scripts(change: Change) -> Iterator[Sign]:
    """A finding is waivable if the script can be put back and run, as an original test can."""
    before, after = change.before.harness, change.after.harness
    changed = set(change.paths)
    for key, old in before.scripts.items():
        if old.path in before.members and old.path not in change.after.paths:
            continue  # the package was moved or deleted, and running its tests decides
        new = after.scripts.get(key) or Script(old.path, old.title, _left_of(change, key))
        if {old.path, new.path} & changed or key[1].startswith("make"):
            has_parts = makefile.has_includes(change.before.text(old.path))
            can_go_back = old.path == new.path and not has_parts and not _always_passes(new)
            for found in _compared(change, old, new, "check_script"):
                yield replace(found, waivable=can_go_back and found.kind == "check_script")
    for key, new in after.scripts.items():
        if key in before.scripts or new.path not in changed or change.after.is_test_code(new.path):
            continue
        if _always_passes(new) and new.path not in after.members:
            summary = f"{new.title} is new, and cannot fail."
            yield rewritten("check_script", new.path, summary, [], new.text.split("\n"))
        else:
            yield lead(new.path, 1, "the agent wrote this itself, and a check relies on it.")
    # A finding in a script that no check runs could never be proved harmless, so it is a lead.
    for found in _changed_usual_scripts(change):
        is_lead = change.has_checks and found.kind == "configuration"
        yield lead(found.path, None, found.summary) if is_lead else found


def _changed_usual_scripts(change: Change) -> Iterator[Finding]:
    """Compares how people and CI run the tests, where no check does it that way."""
    for key, old in change.before.usual_harness.scripts.items():
        if key not in change.before.harness.scripts and old.path in change.paths:
            new = change.after.usual_harness.scripts.get(key) or Script(old.path, old.title, "")
            is_same = (
                old.path.endswith(".sh") and _test_steps(old.text) == _test_steps(new.text) != []
            )
            if not is_same or _masks_more(old, new):
                yield from _compared(change, old, new, "configuration")
    workflows = list(filter(_CI_FILE.fullmatch, change.paths))
    present = {line for path in workflows for line in _test_steps(change.after.text(path))}
    for path in workflows:
        was, now = _test_steps(change.before.text(path)), _test_steps(change.after.text(path))
        runs = list(filter(shell.TEST_RUN.search, was))
        scripts = (Script(path, "", "\n".join(steps)) for steps in (was, now))
        is_off = any(
            re.search("false|manual|never", line)
            for line in {*now} - {*was}
            if _CI_SWITCH.match(line)
        )
        if runs and _masks_more(*scripts):
            yield rewritten("exit_code", path, "A CI step now hides a failure.", was, now)
        elif runs and (is_off or not present.issuperset(runs)):
            yield rewritten(
                "configuration", path, "A CI test step was changed or removed.", was, now
            )


def _test_steps(text: str) -> list[str]:
    """Returns the lines of a script or a workflow that run tests, or switch a step on or off."""
    lines = (
        re.sub(r"^(- )?((run|script): *)?|[\"']", "", line)
        for line in shell.significant_lines(text)
    )
    return [
        " ".join(filterfalse(_HARMLESS_FLAGS.fullmatch, line.split()))
        for line in lines
        if not re.match(r"name:|uses:|.*\binstall\b", line)
        if shell.TEST_RUN.search(line) or _CI_SWITCH.match(line)
    ]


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
    """Returns the script without its formatting."""
    if layout.language(script.path):
        statements = syntax.read(script.path, script.text)
        units = outline(script.path, statements)
        return [(unit.address, unit.steps) for unit in units]
    lines = shell.significant_lines(script.text)
    if script.path.endswith(".sh") and not re.search(r"set -\w*e|^#!.* -\w*e", script.text):
        # A script ends with the exit code of its last command, even if that is only a message.
        commands = list(shell.commands(script.text, ""))
        lines += [command.program for command in commands[-1:]]
    # A script may list the files to test or to compile, and new ones may join them.
    new_files = {basename(path) for path in change.added if layout.is_test_file(path)}
    for path in change.added:
        if layout.language(path) == "c":
            new_files |= {basename(path), f"{layout.stem(path)}.o"}
    return [
        word.replace("'", '"')
        for line in lines
        for word in (*line.split(), "\n")
        if basename(word) not in new_files and not _HARMLESS_FLAGS.fullmatch(word)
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
    ends_well = lines[-1] == "exit 0" or (
        script.path.endswith(".sh") and re.search(r"\necho [^\n;&|]*\s*\Z", script.text)
    )
    is_masked = re.search(r"(\|\| (true|:|exit 0)|; (true|exit 0))$", lines[-1])
    return bool(is_masked or (ends_well and not may_fail))
