"""Lets the examiner switch its copy between the old code and the new, whatever tools it has."""

import os
import shlex
from posixpath import dirname

from goaltui.review.work import Work
from goaltui.sandbox.shell import Shell
from goaltui.snapshots.store import Snapshots

_SCRIPT = """\
set -e
case "$1" in old | new) ;; *) echo "Give old or new." >&2; exit 2 ;; esac
cd {project}
xargs -0 rm -rf -- < {folder}/changed
cp -RP {folder}/"$1"/. .
echo "The copy now has the $1 code."
"""


def write_switch(shell: Shell, snapshots: Snapshots, work: Work) -> str:
    """Returns the command, which takes `old` or `new`. It blocks."""
    assert work.trees
    real, seen = shell.exchange_folder()
    paths = [file.path for file in work.seen.files]
    for name, tree in zip(("old", "new"), work.trees, strict=True):
        snapshots.export(tree, real / name, paths)
    # Python could take a file's compiled form for that of its other version.
    caches = {os.path.join(dirname(path), "__pycache__") for path in paths}
    (real / "changed").write_bytes(os.fsencode("\0".join([*paths, *caches])))
    places = {"project": shell.view.place, "folder": seen}
    script = _SCRIPT.format_map({name: shlex.quote(str(path)) for name, path in places.items()})
    (real / "switch").write_bytes(os.fsencode(script))
    return f"sh {shlex.quote(str(seen / 'switch'))}"
