"""Lays out one run's folder, and sets the variables that make each runner load its shim."""

import json
import os
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from shlex import join, quote

from goaltui.proof.results.report import TestId
from goaltui.workspace.files import read_start

_SHIMS = Path(__file__).with_name("shims")
# Either text that is only passed over, or the start of a command that sets its own PYTHONPATH.
_OWN_PYTHON_PATH = re.compile(
    r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|<<.*"""
    r"|((?:^|[;&|(\n]) *(?:(?:env|export|\w+=[\w./:,-]*) +)*PYTHONPATH=(?=[^\s;]))",
    re.DOTALL,
)
# A package whose tests these tools take from their caches would seem to have lost them.
_NO_TASK_CACHE = "export TURBO_FORCE=true NX_SKIP_NX_CACHE=true"
_SCRIPTS = ("Makefile", "makefile", "GNUmakefile", "justfile", "package.json")
_SCRIPT_BYTES = 2**17
# The programs that need a variable put back, if the project's scripts replace it.
_READERS = {"PYTHONPATH": ("python", "python3", "pytest"), "NODE_OPTIONS": ("node",)}
# A wrapper stands first on PATH, in a folder of its own, which it takes off again.
_WRAPPER = """\
#!/bin/sh
own={own}:
case $PATH in *"$own"*) PATH=${{PATH%%"$own"*}}${{PATH#*"$own"}};; esac
{body}
exec {program} "$@"
"""
_STAND_IN = (
    "import sys; sys.path.append(sys.argv.pop(1)); "
    "from shims.for_{} import main; sys.exit(main(sys.argv[1:]))"
)


def prepare(
    folder: Path, seen: Path, workspace: Path, command: str, only: Collection[TestId] | None
) -> str:
    """Fills `folder`, which commands know as `seen`, and returns the command to run."""
    shutil.copytree(_SHIMS, folder / "shims")
    (folder / "results").mkdir()
    (folder / "only.json").write_text(json.dumps(_by_file(only)))
    shims = str(seen / "shims")
    exports = {
        "PYTHONPATH": _put_first("PYTHONPATH", shims, ":"),
        "NODE_OPTIONS": _put_first("NODE_OPTIONS", f'--require="{shims}/preload.cjs"', " "),
    }
    lines = [f"pwd -P > {quote(str(seen / 'root'))}", *exports.values()]
    if " " in shims:  # RUBYOPT has no quoting
        lines += [_put_first("RUBYLIB", shims, ":"), _put_first("RUBYOPT", "-rgoaltui_ruby", " ")]
    else:
        lines.append(_put_first("RUBYOPT", f"-r{shims}/goaltui_ruby.rb", " "))
    if any((workspace / name).exists() for name in ("turbo.json", "turbo.jsonc", "nx.json")):
        lines.append(_NO_TASK_CACHE)
    wrappers = {program: _stand_in(program, seen) for program in ("go", "cargo")}
    scripts = _scripts(workspace, command)
    for variable, export in exports.items():
        if variable in scripts:
            body = f"case ${variable} in *{quote(shims)}*) ;; *) {export};; esac"
            wrappers |= dict.fromkeys(_READERS[variable], body)
    for program, body in wrappers.items():
        own = str(seen / "bin" / program)
        (folder / "bin" / program).mkdir(parents=True)
        text = _WRAPPER.format(own=quote(own), body=body, program=program)
        (file := folder / "bin" / program / program).write_bytes(os.fsencode(text))
        file.chmod(0o700)
        lines.append(f"if command -v {program} > /dev/null; then PATH={quote(own)}:$PATH; fi")
    (folder / "start.sh").write_bytes(os.fsencode("\n".join(lines)))
    command = _OWN_PYTHON_PATH.sub(lambda at: at[0] + f"{quote(shims)}:" * bool(at[1]), command)
    # On the same line, so that the shell's messages give the line numbers that the user knows.
    return f". {quote(str(seen / 'start.sh'))}; {command}"


def _put_first(variable: str, value: str, separator: str) -> str:
    return f'export {variable}={quote(value)}"${{{variable}:+{separator}${variable}}}"'


def _stand_in(program: str, seen: Path) -> str:
    python = join([sys.executable, "-IS", "-Xutf8", "-c", _STAND_IN.format(program), str(seen)])
    return f'case "$1 $2" in "test "* | "t "* | [+-]*" test") exec {python} "$@";; esac'


def _scripts(workspace: Path, command: str) -> str:
    """Returns the command, with the text of the project's scripts that it is likely to run."""
    names = [*_SCRIPTS, *re.findall(r"[\w./-]+", command)[:20]]
    texts = (read_start(workspace / name, _SCRIPT_BYTES).decode("latin-1") for name in names)
    return _OWN_PYTHON_PATH.sub(lambda at: "" if at[1] else at[0], command) + "".join(texts)


def _by_file(only: Collection[TestId] | None) -> dict[str, list[str]] | None:
    if only is None or not all(test.file for test in only):
        return None
    names = defaultdict(list)
    for test in only:
        names[test.file].append(test.name)
    return names
