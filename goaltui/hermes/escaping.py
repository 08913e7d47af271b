"""Escapes text as one line of Markdown that reads back exactly and is never taken for markup."""

import re
import sys

_CONTROLS = "\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff"
# A backslash is doubled only where it could be misread, so that paths and patterns stay readable.
_SPECIAL = re.compile(
    rf"(?P<mark>\\(?=[\\|<&`*_\s{_CONTROLS}]|\Z)|<(?=[A-Za-z/!?])|&(?=#?\w{{1,32}};))"
    rf"|[{_CONTROLS}]|\A\s|\s\Z"
)
_ESCAPED = re.compile(r"\\([\\|<&`*_])|&#([0-9]{1,7});|<br ?/?>")
_EMPHASIS = "*_`"


def escape(text: str) -> str:
    return _SPECIAL.sub(_escaped, text)


def unescape(markdown: str) -> str:
    return _ESCAPED.sub(_unescaped, markdown)


def listed(text: str) -> str:
    """Escapes a list item. There, a bare "None" would mean that the list is empty."""
    written = escape(text)
    return _entity(text[0]) + escape(text[1:]) if text and is_placeholder(written) else written


def literal(text: str) -> str:
    """Escapes a value so that `plain` reads it back unchanged."""
    return re.sub(r"\A[*_`]|[*_`]\Z", lambda found: _entity(found[0]), listed(text))


def code(text: str) -> str:
    return f"`{escape(text).replace('`', _entity('`'))}`"


def uncode(markdown: str) -> str:
    span = re.fullmatch(r"`([^`]*)`|``(.*)``", markdown)
    return unescape(markdown if span is None else (span[1] or span[2] or "").strip())


def plain(markdown: str) -> str | None:
    """Reads a short value and removes its emphasis. Returns None for a dash, NONE or N/A."""
    return None if is_placeholder(markdown) else unescape(markdown.strip(_EMPHASIS).strip())


def is_placeholder(markdown: str) -> bool:
    return re.sub(r"[\W_]+", "", markdown).lower() in ("", "none", "na", "null")


def quoted(text: str) -> list[str]:
    """Returns a block quote that keeps the text's lines and their indentation."""
    lines = []
    for line in text.split("\n"):
        body = line.lstrip(" ") if line.strip(" ") else line
        lines.append(f"> {' ' * (len(line) - len(body))}{escape(body)}".rstrip(" "))
    return lines


def unquoted(lines: list[str]) -> str:
    return "\n".join(unescape(re.sub(r"^\s*> ?", "", line).rstrip()) for line in lines)


def _entity(character: str) -> str:
    return f"&#{ord(character)};"


def _escaped(found: re.Match[str]) -> str:
    if found["mark"]:
        return "\\" + found[0]
    return "<br>" if found[0] == "\n" else _entity(found[0])


def _unescaped(found: re.Match[str]) -> str:
    if found[2]:
        return chr(int(found[2])) if int(found[2]) <= sys.maxunicode else found[0]
    return found[1] or "\n"
