"""Describes a copy of a workspace, in which commands run as if it were the workspace itself."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from goaltui.util import paths
from goaltui.workspace.repository import resolved

BRANCH_FOLDER = "goaltui"  # in the sandbox, a worktree can move only the branches under it
MOST_NEIGHBOURS = 500

Redirects = Mapping[Path, Path]  # each original folder, and the copy that takes its place

_QUOTED = re.compile(r"""('[^']*'|"(?:\\.|[^"\\])*")""")

# Python runs this at start-up. It takes the place of any other `sitecustomize`, so it loads that.
_START_UP = """\
import sys

def moved(path):
    for old, new in {pairs!r}:
        if (path + "/").startswith(old + "/"):
            return new + path[len(old):]
    return path

def finding_in_copy(find):
    def find_spec(name, *more, **named):
        spec = find(name, *more, **named)
        if spec and spec.origin and moved(spec.origin) != spec.origin:
            from importlib.util import spec_from_file_location
            return spec_from_file_location(name, moved(spec.origin))
        return spec
    return find_spec

sys.path[:] = [moved(path) for path in sys.path if path != {place!r}]
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__") and hasattr(module, "MAPPING"):
        module.MAPPING.update({{key: moved(path) for key, path in module.MAPPING.items()}})
for finder in sys.meta_path:
    if "importlib" not in finder.__module__ and hasattr(finder, "find_spec"):
        finder.find_spec = finding_in_copy(finder.find_spec)
this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = this
"""


class Original(Struct, frozen=True):
    """The workspace that a copy or a git worktree was made from."""

    workspace: Path
    shared: tuple[str, ...] = ()  # its folders and files that the copy sees but can't change


def redirect(text: str, redirects: Redirects, *, escaped: bool = False) -> str:
    """Replaces the originals' absolute paths with their copies'."""

    def replaced(found: re.Match[str]) -> str:
        new = pairs[found[0]]
        return re.sub(r"([^\w/.,:+@%=-])", r"\\\1", new) if escaped and new != found[0] else new

    pairs = dict(_pairs(redirects))
    return re.sub(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, pairs))})(?![\w.-])", replaced, text)


def redirect_script(script: str, redirects: Redirects) -> str:
    """Redirects a shell's commands. Outside quotes, a space in the new path must be escaped."""
    parts = enumerate(_QUOTED.split(script))
    return "".join(redirect(part, redirects, escaped=number % 2 == 0) for number, part in parts)


def redirected_variables(
    variables: Mapping[str, str], redirects: Redirects, place: Path
) -> dict[str, str]:
    """Points paths in the variables, and editable installs, at the copy. `place` is a folder."""
    if not (file := place / "sitecustomize.py").exists():
        file.write_bytes(_START_UP.format(pairs=_pairs(redirects), place=str(place)).encode())
    changed = {name: redirect(value, redirects) for name, value in variables.items()}
    changed |= {name: variables[name] for name in ("HOME",) if name in variables}
    python_path = filter(None, [str(place), changed.get("PYTHONPATH")])
    return changed | {"PYTHONPATH": os.pathsep.join(python_path)}


def link_neighbours(original: Path, copy: Path) -> None:
    """Links what lies beside and above the original to the same places around the copy.

    Paths such as `../shared` then work, for as many levels as the copy has folders of its own.
    """
    state = resolved(paths.state_folder())
    while copy.name == original.name and state in copy.parent.parent.parents:
        original, copy = original.parent, copy.parent
        with suppress(OSError):
            names = set(os.listdir(original)) - {".git", *os.listdir(copy)}
            for name in names if len(names) <= MOST_NEIGHBOURS else ():
                (copy / name).symlink_to(original / name)


def _pairs(redirects: Redirects) -> list[tuple[str, str]]:
    """Longest first. A copy's own path stays, as do goaltui's, even inside an original."""
    kept = (paths.state_folder(), *redirects.values())
    pairs = {**{path: path for path in kept}, **redirects}
    return sorted(((str(old), str(new)) for old, new in pairs.items()), key=lambda p: -len(p[0]))
