"""Runs `goaltui sessions`, which lists the workspace's sessions."""

import json
import time
from pathlib import Path

from goaltui.session import catalog
from goaltui.util.codec import to_builtins
from goaltui.util.errors import SUCCESS
from goaltui.util.text import one_line, printable


def show(workspace: Path, as_json: bool) -> int:
    found = catalog.summaries(workspace)
    if as_json:
        print(json.dumps(to_builtins(found)))
        return SUCCESS
    for session in found:
        updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(session.updated))
        title = printable(one_line(session.title, 70))
        print(f"{session.id}  {updated}  {session.status:<10}  {title}")
    if not found:
        print("This folder has no sessions yet.")
    return SUCCESS
