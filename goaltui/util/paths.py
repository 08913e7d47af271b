"""Says where goaltui keeps its own files, all outside the workspace."""

import hashlib
import os
import re
from pathlib import Path

import platformdirs


def config_file() -> Path:
    return platformdirs.user_config_path("goaltui") / "config.toml"


def state_folder() -> Path:
    return platformdirs.user_state_path("goaltui")


def workspace_state(workspace: Path) -> Path:
    """Returns the folder for one workspace's sessions, snapshots and approvals."""
    digest = hashlib.sha256(os.fsencode(workspace)).hexdigest()[:12]
    name = re.sub(r"[^A-Za-z0-9]+", "-", workspace.name).strip("-")[:40] or "root"
    return state_folder() / "workspaces" / f"{name}-{digest}"


def make_private(folder: Path) -> Path:
    """Creates the folder, and any missing parent, so that only the user can enter."""
    if not folder.is_dir():
        make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder
