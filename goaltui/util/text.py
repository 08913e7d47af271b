"""Plain-text helpers that every layer shares."""

import re

from goaltui.util.encoding import Encoding, detect

_ESCAPE_SEQUENCE = (
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # colours and cursor movement
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles, links, clipboard
    r"|\x1b[()][0-9A-B]"  # character sets
)
# Bidirectional overrides are here because they can make a command read as another.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_UNPRINTABLE = re.compile(f"{_ESCAPE_SEQUENCE}|{_CONTROL}")
_SURROGATE = re.compile("[\ud800-\udfff]")


def encodable(text: str) -> str:
    """Replaces lone surrogates, which UTF-8 cannot hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def as_seen(text: str) -> str:
    """Returns the text as the model sees it, with every line ending as a line feed."""
    return encodable(text).replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Removes escape sequences, and all control characters except tabs and line feeds."""
    return _UNPRINTABLE.sub("", encodable(text))


def one_line(text: str, width: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def clip(text: str, limit: int) -> str:
    """Cuts the text to about `limit` characters, keeping its start and its end."""
    if len(text) <= limit:
        return text
    kept = max(limit - 40, 0)
    head = kept // 3
    tail = text[len(text) - (kept - head) :]
    return f"{text[:head]}\n[… {len(text) - kept:,} characters left out …]\n{tail}"


def decode(data: bytes) -> str:
    """Returns a text file's content, in whatever encoding it was saved, with line feeds."""
    encoding = detect(data) or Encoding()
    return as_seen(data.removeprefix(encoding.mark).decode(encoding.codec, "replace"))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def ending(exit_code: int | None) -> str:
    return "did not finish" if exit_code is None else f"exit code {exit_code}"


def money(usd: float | None, unpriced: bool = False) -> str:
    """With `unpriced`, more was spent on a model whose price is not known."""
    if usd is None or (unpriced and not usd):
        return "$?"
    return (f"${usd:.3f}" if 0 < round(usd, 3) < 0.01 else f"${usd:.2f}") + "+" * unpriced
