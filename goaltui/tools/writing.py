"""Works out what `write` and `edit` will save, and then saves it."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from goaltui.limits import FILE_BYTES
from goaltui.tools.editing import replace, rewrite
from goaltui.tools.line_diff import unified_diff
from goaltui.tools.masks import masked_secret_error, require_no_placeholders, unmask
from goaltui.tools.reading import require_file, require_text
from goaltui.util.encoding import Encoding
from goaltui.util.errors import ToolError
from goaltui.util.secrets import REDACTED, redact
from goaltui.util.text import as_seen, count, encodable
from goaltui.workspace.files import make_folders, open_regular, read_start, save
from goaltui.workspace.repository import resolved

_LIMIT = f"the limit of {FILE_BYTES // 2**20} MB"


@dataclass(frozen=True, slots=True)
class Original:
    """A file as it was before the change."""

    path: Path
    name: str
    data: bytes | None = None  # None if the file does not exist
    encoding: Encoding = field(default_factory=Encoding)
    text: str = ""


class Change(Struct, frozen=True):
    original: Original
    data: bytes
    report: str
    diff: str = ""

    def save(self, workspace: Path) -> None:
        path = self.original.path
        if resolved(path) != path:
            raise ToolError("Nothing was written: part of the path became a symbolic link.")
        if self.data != self.original.data:
            make_folders(path.parent, workspace)
            save(path, self.data, last_check=self._require_unchanged)

    def _require_unchanged(self) -> None:
        path = self.original.path
        if (read_start(path, FILE_BYTES) if path.exists() else None) != self.original.data:
            raise changed_file_error(self.original.name)


def changed_file_error(name: str) -> ToolError:
    return ToolError(
        f"Nothing was written: {name} has changes that you have not seen, which may be the user's. "
        "Read all of it with `read`, then make your change and keep theirs."
    )


def load(path: Path, name: str, codec: str | None, *, may_be_new: bool) -> Original:
    if may_be_new and _is_absent(path):
        return Original(path, name)
    status = require_file(path, name)
    if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
        raise ToolError(f"{name} is read-only. If it is meant to change, make it writable first.")
    if status.st_size > FILE_BYTES:
        raise ToolError(f"{name} is over {_LIMIT}. Change it with a command.")
    with open_regular(path) as file:
        data = file.read()
    encoding = require_text(data, name, codec)
    with suppress(UnicodeError):
        if encoding.encode(text := encoding.decode(data)) == data:
            return Original(path, name, data, encoding, text)
    raise ToolError(
        f"{name} is damaged, or is not in {encoding.codec}. Read it with the right `encoding`, "
        "or change it with a command."
    )


def plan_write(file: Original, content: str) -> Change:
    _require_characters(content)
    lines = count(len(as_seen(content).removesuffix("\n").split("\n")) if content else 0, "line")
    if file.data is None:
        return _change(file, content, f"Created {file.name} ({lines}).")
    content = content.removeprefix("\ufeff") if file.encoding.mark else content
    changed = rewrite(file.text, unmask(file.text, content))
    kept = " It keeps its own line endings." if "\r" in changed and "\r" not in content else ""
    return _change(file, changed, f"Wrote {file.name} ({lines}).{kept}")


def plan_edit(file: Original, old: str, new: str, *, everywhere: bool) -> Change:
    _require_characters(new)
    if not old:
        if not file.data:
            return plan_write(file, new)
        raise ToolError("`old_string` is empty. Give the text to replace, or use `write`.")
    if old == new:
        raise ToolError("`old_string` and `new_string` are the same, so there is nothing to do.")
    text = as_seen(file.text)
    old, new = unmask(text, as_seen(old)), unmask(text, new)
    if REDACTED in old and old not in text and redact(text) != text:
        raise masked_secret_error(file.name)
    if everywhere and text.count(old) * len(new) > FILE_BYTES:
        raise ToolError(f"{file.name} would be over {_LIMIT}. Change it with a command.")
    changed, times = replace(file.text, old, new, everywhere=everywhere)
    return _change(file, changed, f"Edited {file.name} ({count(times, 'replacement')}).")


def _is_absent(path: Path) -> bool:
    """Returns whether nothing is there, and no file is in the place of one of its folders."""
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    return nearest != path and nearest.is_dir()


def _require_characters(text: str) -> None:
    if encodable(text) != text:
        raise ToolError("The text holds half of a surrogate pair. Send whole characters.")


def _change(file: Original, text: str, report: str) -> Change:
    name, is_new = file.name, file.data is None
    if file.data is not None and text == file.text:
        return Change(file, file.data, f"{name} already has that content; nothing changed.")
    require_no_placeholders(name, file.text, text)
    try:
        data = file.encoding.encode(text)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"{name} seems to be in {file.encoding.codec}, which has no {text[error.start]!r}. "
            "Nothing changed. Write it another way, or first convert the file to UTF-8 with a "
            "command."
        ) from None
    if len(data) > FILE_BYTES:
        raise ToolError(f"{name} would be over {_LIMIT}. Make it with a command.")
    if text.count(REDACTED) > file.text.count(REDACTED):
        report += f" {REDACTED} was written as it is. To copy a secret, use a command."
    diff = unified_diff(name, None if is_new else as_seen(file.text), as_seen(text))
    return Change(file, data, report, diff)
