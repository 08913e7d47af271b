"""Simplifies the key reports of the kitty keyboard protocol, and xterm's similar ones.

Textual's parser cannot read a report that holds long text or names more than one key.
"""

import re
import sys

# Replaces Textual's flags with 1 (report Esc and modified keys) and 4 (name each key's place on a
# US layout). All other text, from an input method too, then arrives as plain characters.
REQUEST_FLAGS = "\x1b[<u\x1b[>5u"

_KITTY = re.compile(
    r"\x1b\[(?P<key>\d{1,7})(?::(?P<shifted>\d{0,7})(?::(?P<base>\d{0,7}))?)?"
    r"(?:;(?P<modifiers>\d{0,3})(?::(?P<action>\d))?(?:;(?P<text>\d{1,7}(?::\d{1,7})*))?)?u"
)
_XTERM = re.compile(r"\x1b\[27;(\d+);(\d+)~")
_RELEASE = "3"
_SHIFT_AND_LOCKS = 1 | 64 | 128
_CTRL = 4
# For terminals that do not name the key's place.
_CYRILLIC = str.maketrans("йцукенгшщзфыівапролдячсмить", "qwertyuiopassdfghjklzxcvbnm")


def simplify(sequence: str) -> str:
    """Returns the text that a key report types, or a short report. Other sequences are kept."""
    report = _KITTY.fullmatch(_XTERM.sub("\x1b[\\2;\\1u", sequence))
    if not report:
        return sequence
    if report["action"] == _RELEASE:
        return ""
    modifiers = max(int(report["modifiers"] or 1) - 1, 0)
    if report["text"] and not modifiers & _CTRL:
        return "".join(map(_character, report["text"].split(":")))
    key = _character(report["key"])
    if key.isprintable() and not modifiers & ~_SHIFT_AND_LOCKS:
        return _character(report["shifted"]) if report["shifted"] else key
    if key.isprintable() and not key.isascii():
        key = _character(report["base"]) if report["base"] else key.translate(_CYRILLIC)
    return f"\x1b[{ord(key)};{modifiers + 1}u" if modifiers else f"\x1b[{ord(key)}u"


def _character(code: str) -> str:
    return chr(int(code)) if int(code) <= sys.maxunicode else "\ufffd"
