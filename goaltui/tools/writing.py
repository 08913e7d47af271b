"""Working out what `write` and `edit` will save, before anything is touched."""

import os
from dataclasses import dataclass
from pathlib import Path

from goaltui.limits import FILE_BYTES
from goaltui.tools.editing import replace, rewrite
from goaltui.tools.line_diff import unified_diff
from goaltui.tools.reading import require_file, require_text
from goaltui.util.text import as_seen, count, encodable
from goaltui.workspace.files import open_regular, save
from goaltui.workspace.repository import resolved
from goaltui.workspace.text_files import Encoding
from goaltui.workspace.tool import ToolError, ToolResult

_LIMIT = f"the limit of {FILE_BYTES // 2**20} MB"


@dataclass(frozen=True, slots=True)
class Draft:
    path: Path
    data: bytes | None  # None if the file is right as it is
    result: ToolResult

    def commit(self) -> ToolResult:
        if resolved(self.path) != self.path:
            raise ToolError("A link appeared in the path meanwhile, so nothing was written.")
        if self.data is not None:
            save(self.path, self.data)
        return self.result


def draft_write(path: Path, name: str, content: str) -> Draft:
    _require_characters(content)
    lines = count(len(as_seen(content).removesuffix("\n").split("\n")) if content else 0, "line")
    if _is_absent(path):
        return _draft(path, name, Encoding(), None, content, f"Created {name} ({lines}).")
    encoding, text = _load(path, name)
    changed = rewrite(text, content.removeprefix("\ufeff") if encoding.mark else content)
    kept = " It keeps its own line endings." if "\r" in changed and "\r" not in content else ""
    return _draft(path, name, encoding, text, changed, f"Wrote {name} ({lines}).{kept}")


def draft_edit(path: Path, name: str, old: str, new: str, *, everywhere: bool) -> Draft:
    _require_characters(new)
    if not old:
        if _is_absent(path) or not require_file(path, name).st_size:
            return draft_write(path, name, new)
        raise ToolError("`old_string` is empty. Give the text to replace, or use `write`.")
    if old == new:
        raise ToolError("`old_string` and `new_string` are the same, so there is nothing to do.")
    encoding, text = _load(path, name)
    if everywhere and as_seen(text).count(as_seen(old)) * len(new) > FILE_BYTES:
        raise ToolError(f"{name} would be over {_LIMIT}. Change it with a command.")
    changed, times = replace(text, old, new, everywhere=everywhere)
    report = f"Edited {name} ({count(times, 'replacement')})."
    return _draft(path, name, encoding, text, changed, report)


def _is_absent(path: Path) -> bool:
    """Whether nothing is there, and no file stands where one of its folders should."""
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    return nearest != path and nearest.is_dir()


def _require_characters(text: str) -> None:
    if encodable(text) != text:
        raise ToolError("The text holds half of a surrogate pair. Send whole characters.")


def _load(path: Path, name: str) -> tuple[Encoding, str]:
    status = require_file(path, name)
    if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
        raise ToolError(f"{name} is read-only. If it is meant to change, make it writable first.")
    if status.st_size > FILE_BYTES:
        raise ToolError(f"{name} is over {_LIMIT}. Change it with a command.")
    with open_regular(path) as file:
        data = file.read()
    encoding = require_text(data, name)
    try:
        return encoding, encoding.decode(data)
    except UnicodeDecodeError:
        raise ToolError(f"{name} is damaged {encoding.codec}. Mend it with a command.") from None


def _draft(
    path: Path, name: str, encoding: Encoding, before: str | None, after: str, report: str
) -> Draft:
    if after == before:
        return Draft(path, None, ToolResult(f"{name} already has that content; nothing changed."))
    try:
        data = encoding.encode(after)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"{name} seems to be in {encoding.codec}, which has no {after[error.start]!r}. Nothing "
            "changed. Write it another way, or first convert the file to UTF-8 with a command."
        ) from None
    if len(data) > FILE_BYTES:
        raise ToolError(f"{name} would be over {_LIMIT}. Make it with a command.")
    diff = unified_diff(name, before and as_seen(before), as_seen(after))
    return Draft(path, data, ToolResult(report, diff=diff))
