"""Plain-text helpers that every layer shares."""

import codecs
import re

_ESCAPE_SEQUENCE = (
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # colours and cursor movement
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles, links, clipboard
    r"|\x1b[()][0-9A-B]"  # character sets
)
# Bidirectional overrides are here because they can make a command read as another.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_UNPRINTABLE = re.compile(f"{_ESCAPE_SEQUENCE}|{_CONTROL}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encodable(text: str) -> str:
    """The text with lone surrogates, which UTF-8 cannot hold, replaced."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def as_seen(text: str) -> str:
    """Returns the text as the model sees it, with every line ending as a line feed."""
    return encodable(text).replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Foreign text made safe for a terminal. Only tabs and line feeds stay of its controls."""
    return _UNPRINTABLE.sub("", encodable(text))


def one_line(text: str, width: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def clip(text: str, limit: int) -> str:
    """At most about `limit` characters: the head and the tail, and how much lay between."""
    if len(text) <= limit:
        return text
    kept = max(limit - 40, 0)
    head = kept // 3
    tail = text[len(text) - (kept - head) :]
    return f"{text[:head]}\n[… {len(text) - kept:,} characters left out …]\n{tail}"


def decode(data: bytes) -> str:
    """A text file as editors save it (UTF-8, or with a byte order mark, or Windows-1252).

    Line endings become line feeds.
    """
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), None)
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        text = data.decode(encoding or "cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def ending(exit_code: int | None) -> str:
    return "did not finish" if exit_code is None else f"exit code {exit_code}"


def money(usd: float | None) -> str:
    if usd is None:
        return "$?"
    return f"${usd:.3f}" if 0 < round(usd, 3) < 0.01 else f"${usd:.2f}"
