"""Tells a paste with no bracketed-paste markers from keys that were typed ahead.

Both arrive in one read, so only their shape can tell them apart. If in doubt, the text is typed.
"""

import re

FEWEST_LINES = 4
MORE_THAN_ANYONE_TYPES = 30  # lines

_COMMAND = re.compile(r"\s*/[a-z][\w:.-]*(\s|$)")
_EDITING_KEY = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


def is_plain(text: str) -> bool:
    return not _EDITING_KEY.search(text)


def looks_pasted(text: str) -> bool:
    text = text.replace("\r\n", "\r")
    if not is_plain(text) or ("\r" in text and "\n" in text):  # a typist's Ctrl+J and Enter
        return False
    *ended, last = re.split("[\r\n]", text)
    lines = [line for line in (*ended, last) if line.strip()]
    commands = sum(bool(_COMMAND.match(line)) for line in lines)
    if len(lines) >= MORE_THAN_ANYONE_TYPES:
        return commands < len(lines) / 2
    laid_out = any(not line or line[0].isspace() for line in ended)
    return len(lines) >= FEWEST_LINES and not commands and (laid_out or bool(last))
