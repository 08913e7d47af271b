"""Describes a copy of a workspace, in which commands run as if it were the workspace itself."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

BRANCH_FOLDER = "goaltui"  # in the sandbox, a worktree can move only the branches under it

_PATH_VARIABLES = ("PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH")

# Python runs this at start-up. It takes the place of any other `sitecustomize`, so it loads that.
_START_UP = """\
import sys

def moved(path):
    is_inside = (path + "/").startswith({project!r} + "/")
    return {folder!r} + path[len({project!r}):] if is_inside else path

sys.path[:] = [moved(path) for path in sys.path if path != {place!r}]
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__") and hasattr(module, "MAPPING"):
        module.MAPPING.update({{key: moved(path) for key, path in module.MAPPING.items()}})
this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = this
"""


@dataclass(frozen=True, slots=True)
class Original:
    """The workspace that a copy or a git worktree was made from."""

    workspace: Path
    shared: tuple[str, ...] = ()  # its folders and files that the copy sees but can't change


def redirect(text: str, original: Path, copy: Path) -> str:
    """Replaces the original's absolute path with the copy's, for a copy that is not mounted."""
    # The copy's path is matched too, and so left alone, in case it starts with the original's.
    paths = "|".join(re.escape(str(path)) for path in (copy, original))
    return re.sub(rf"(?<![\w.-])(?:{paths})(?![\w.-])", lambda _: str(copy), text)


def redirected_variables(original: Path, copy: Path, place: Path) -> dict[str, str]:
    """Points search paths and editable installs at the copy. `place` is an empty folder."""
    start_up = _START_UP.format(project=str(original), folder=str(copy), place=str(place))
    (place / "sitecustomize.py").write_bytes(start_up.encode())
    names = filter(os.environ.__contains__, _PATH_VARIABLES)
    variables = {name: redirect(os.environ[name], original, copy) for name in names}
    python_path = filter(None, [str(place), variables.get("PYTHONPATH")])
    return variables | {"PYTHONPATH": os.pathsep.join(python_path)}
