"""Runs `goaltui status`, which prints Hermes's status report. It needs no key and no model."""

import json
import sys
from pathlib import Path

from goaltui.hermes.folder import Blocked, Folder
from goaltui.hermes.status_report import StatusReport
from goaltui.util.errors import HERMES_BLOCKED, SUCCESS
from goaltui.util.text import printable


def show(workspace: Path, as_json: bool) -> int:
    try:
        report = StatusReport.read(Folder(workspace))
    except Blocked as error:
        print(printable(str(error)), file=sys.stderr)
        return HERMES_BLOCKED
    if report.handoff_problem:
        # This is only a warning, since PROGRESS.md is enough for the report.
        print(printable(report.handoff_problem), file=sys.stderr)
    text = json.dumps(report.as_data()) if as_json else printable(report.as_text())
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
    return SUCCESS
