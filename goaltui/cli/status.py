"""`goaltui status`: Hermes's context snapshot, with no key and no model."""

import json
import sys
from pathlib import Path

from goaltui.hermes.folder import Blocked, Folder
from goaltui.hermes.snapshot import Snapshot
from goaltui.util.errors import HERMES_BLOCKED, SUCCESS
from goaltui.util.text import printable


def show(workspace: Path, as_json: bool) -> int:
    try:
        snapshot = Snapshot.read(Folder(workspace))
    except Blocked as report:
        print(printable(str(report)), file=sys.stderr)
        return HERMES_BLOCKED
    if snapshot.handoff_report:
        # Only a warning, since the snapshot stands on PROGRESS.md alone.
        print(printable(snapshot.handoff_report), file=sys.stderr)
    text = json.dumps(snapshot.as_data()) if as_json else printable(snapshot.as_text())
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
    return SUCCESS
