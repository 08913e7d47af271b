"""Turns the terminal's bytes into events.

Textual's parser names the keys, but it is given only whole sequences. On its own it needs up to
200 ms for Esc and seconds for a large paste, and it types out any sequence that it does not know.
"""

import codecs
import os
import re
from collections.abc import Iterator

from textual import events
from textual._keyboard_protocol import MODIFIER_FUNCTIONAL_KEYS
from textual._xterm_parser import XTermParser
from textual.message import Message
from textual.messages import InBandWindowResize

from goaltui.ui.terminal import kitty
from goaltui.ui.terminal.unmarked import is_plain, looks_pasted

ESCAPE = "\x1b"
PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
SEQUENCE_SECONDS = 0.25
PASTE_SECONDS = 3.0
UNMARKED_PASTE_SECONDS = 0.05

_SEQUENCE = re.compile(r"\x1b(?:\[\[[A-E]|\[[0-?]*[ -/]*[@-Z\\-~]|O[0-9]?[@-~])")
_UNFINISHED = re.compile(r"\x1b(?:\[\[|\[[0-?]*[ -/]*|O[0-9]?)?\Z")
_ALT_KEYS = {"\r": "enter", "\x7f": "backspace", "b": "b", "d": "d", "f": "f"}


def escape_delay() -> float:
    """Returns how long to wait after Esc for the rest of a sequence. Only networks split those."""
    if (milliseconds := os.environ.get("ESCDELAY", "")).isdecimal():
        return int(milliseconds) / 1000
    return 0.05 if "SSH_CONNECTION" in os.environ else 0.004


class InputDecoder:
    def __init__(self) -> None:
        self._decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode
        self._parser = XTermParser()
        self._held = ""  # the start of a sequence
        self._paste: list[str] | None = None
        self._unmarked: list[str] = []  # a paste that came without markers, and may go on

    @property
    def timeout(self) -> float | None:
        """Returns the seconds of silence after which to call `flush`, if input is held back."""
        if self._paste is not None:
            return PASTE_SECONDS
        if self._unmarked:
            return UNMARKED_PASTE_SECONDS
        if self._held == ESCAPE:
            return escape_delay()
        return SEQUENCE_SECONDS if self._held else None

    def feed(self, data: bytes) -> Iterator[Message]:
        text, self._held = self._held + self._decode(data), ""
        if self._paste is None and self._belongs_to_unmarked(text):
            self._unmarked.append(text)
            return
        if self._unmarked:
            yield from self.flush()
        while text:
            if self._paste is None:
                typed, started, text = text.partition(PASTE_START)
                yield from self._typed(typed, more_to_come=not started)
                self._paste = [] if started else None
                continue
            pasted, ended, text = text.partition(PASTE_END)
            if not ended:
                pasted, self._held = pasted[: -len(PASTE_END)], pasted[-len(PASTE_END) :]
            self._paste.append(pasted)
            if ended:
                yield from self.flush()

    def flush(self) -> Iterator[Message]:
        held, paste = self._held, self._unmarked or self._paste
        self._held, self._paste, self._unmarked = "", None, []
        if paste is not None:
            yield events.Paste("".join(paste) + held)
        elif held == ESCAPE:
            yield events.Key("escape", ESCAPE)

    def _belongs_to_unmarked(self, text: str) -> bool:
        """Returns whether this read is part of a paste. An Enter on its own was typed."""
        return is_plain(text) and text != "\r" if self._unmarked else looks_pasted(text)

    def _typed(self, text: str, more_to_come: bool) -> Iterator[Message]:
        at = 0
        while (escape := text.find(ESCAPE, at)) >= 0:
            yield from self._parse(text[at:escape])
            following = text[escape + 1 : escape + 2]
            if sequence := _SEQUENCE.match(text, escape):
                yield from self._parse(kitty.simplify(sequence[0]))
                at = sequence.end()
            elif more_to_come and _UNFINISHED.match(text, escape):
                self._held = text[escape:]
                return
            elif following in _ALT_KEYS or (following.isalnum() and escape + 2 == len(text)):
                yield events.Key(f"alt+{_ALT_KEYS.get(following, following)}", None)
                at = escape + 2
            else:
                yield events.Key("escape", ESCAPE)
                at = escape + 1
        yield from self._parse(text[at:])

    def _parse(self, text: str) -> list[Message]:
        if not text:
            return []
        messages = list(self._parser.feed(text))
        if not messages:
            self._parser = XTermParser()  # the old one still waits for that sequence to end
        return list(filter(_matters, messages))


def _matters(message: Message) -> bool:
    if isinstance(message, events.Key):  # the kitty protocol reports Shift and Ctrl themselves
        return message.key not in MODIFIER_FUNCTIONAL_KEYS
    # Resizes come by signal instead, so the parser has no state and can be replaced.
    return not isinstance(message, InBandWindowResize)
