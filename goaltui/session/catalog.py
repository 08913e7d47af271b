"""Finds and lists a workspace's sessions."""

import os
import time
from pathlib import Path

from goaltui.protocol import SessionSummary
from goaltui.session import entries
from goaltui.session.journal import check_header, decode_entry
from goaltui.util import paths
from goaltui.util.errors import UserError
from goaltui.util.text import one_line

_TIME_FORMAT = "%Y%m%d-%H%M%S"


def new_id() -> str:
    return f"{time.strftime(_TIME_FORMAT)}-{os.urandom(2).hex()}"


def new_path(workspace: Path) -> Path:
    return _folder(workspace) / f"{new_id()}.jsonl"


def latest(workspace: Path) -> Path | None:
    return next(iter(_journals(workspace)), None)


def find(workspace: Path, wanted: str) -> Path:
    """Finds a session by its id, or by a unique start or end of its id."""
    found = [
        p for p in _journals(workspace) if p.stem.startswith(wanted) or p.stem.endswith(wanted)
    ]
    if len(found) == 1:
        return found[0]
    problem = f"{len(found)} sessions match" if found else "No session of this folder matches"
    raise UserError(f"{problem} {wanted!r}. `goaltui sessions` lists them.")


def summaries(workspace: Path) -> tuple[SessionSummary, ...]:
    return tuple(
        SessionSummary(path.stem, path.stat().st_mtime, *_title_and_status(path))
        for path in _journals(workspace)
    )


def _folder(workspace: Path) -> Path:
    return paths.workspace_state(workspace) / "sessions"


def _journals(workspace: Path) -> list[Path]:
    stats = {path: path.stat() for path in _folder(workspace).glob("*.jsonl")}
    written = (path for path, stat in stats.items() if stat.st_size)
    return sorted(written, key=lambda path: stats[path].st_mtime_ns, reverse=True)


def _title_and_status(path: Path) -> tuple[str, str]:
    """Decodes only the last goal or the first message, since a journal can be large."""
    try:
        data = path.read_bytes()
        data = data[: data.rfind(b"\n") + 1]
        check_header(path, data[: data.find(b"\n")])
        for start in (data.rfind(b'\n{"type":"goal"'), data.find(b'\n{"type":"queued"')):
            match (
                decode_entry(data[start + 1 : data.find(b"\n", start + 1)]) if start > 0 else None
            ):
                case entries.GoalStored(goal) if goal:
                    return one_line(goal.text, 200), goal.status
                case entries.Queued(text, from_user=True):
                    return one_line(text, 200), "chat"
    except (OSError, ValueError, UserError) as error:
        return one_line(str(error), 200), "unreadable"
    return "(no goal)", "chat"
