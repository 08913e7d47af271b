"""Stops the placeholders that `read` shows for secrets and long lines from being saved."""

import re

from goaltui.util.errors import ToolError
from goaltui.util.secrets import REDACTED, redact
from goaltui.util.text import as_seen

_CUT_LINE = re.compile(r"\[… [\d,]+ more characters? in this line\]")


def unmask(text: str, given: str) -> str:
    """Puts the secrets back into each line of `given` that is a masked line of the file's text."""
    if REDACTED not in given:
        return given
    lines = as_seen(text).split("\n")
    masked_lines = redact(as_seen(text)).split("\n")
    if len(masked_lines) != len(lines):  # a secret covers several lines
        return given
    originals: dict[str, str] = {}
    for line, masked in zip(lines, masked_lines, strict=True):
        # Two lines that look the same when masked cannot be told apart, so neither is put back.
        if REDACTED in masked and originals.setdefault(masked, line) != line:
            originals[masked] = masked
    return "\n".join(originals.get(line, line) for line in given.split("\n"))


def require_no_placeholders(name: str, before: str, after: str) -> None:
    """Refuses a change that would replace real content with what was shown in its place."""
    if after.count(REDACTED) > before.count(REDACTED) and _secrets_in(after) < _secrets_in(before):
        raise masked_secret_error(name)
    if len(_CUT_LINE.findall(after)) > len(_CUT_LINE.findall(before)):
        raise ToolError(
            f"Nothing changed: the text has a line that `read` cut short, so the rest of that line "
            f"in {name} would be lost. Use `edit` on just the part that you want to change."
        )


def masked_secret_error(name: str) -> ToolError:
    return ToolError(
        f"Nothing changed: {name} holds a secret that you see as {REDACTED}, and that mask must "
        "not replace it. Use `edit` on text that does not include the mask."
    )


def _secrets_in(text: str) -> int:
    return redact(text).count(REDACTED) - text.count(REDACTED)
