"""Tells the user that work in the background has ended."""

import os
import shutil
import subprocess
from contextlib import suppress

from goaltui.config import Settings
from goaltui.util.secrets import clean_environment, redact
from goaltui.util.text import one_line, printable

SECONDS = 10
_SHOW_ARGUMENT = 'on run argv\ndisplay notification (item 1 of argv) with title "goaltui"\nend run'
_DESKTOP_PROGRAMS = (("notify-send", "--", "goaltui"), ("osascript", "-e", _SHOW_ARGUMENT, "--"))


class Notice:
    """Made while there is still a terminal. The user's `notify_command` replaces the desktop's."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._terminal = next((os.ttyname(each) for each in (1, 2) if os.isatty(each)), None)

    def send(self, text: str) -> None:
        text = one_line(redact(printable(text)), 200)
        if self._terminal and self._settings.bell:
            _ring(self._terminal, text)
        if not self._settings.notify_command:
            _show_on_desktop(text)


def _ring(terminal: str, text: str) -> None:
    """Rings the bell and raises a notification. Neither draws over what the terminal shows now."""
    with suppress(OSError):  # the terminal has been closed
        descriptor = os.open(terminal, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            if os.fstat(descriptor).st_uid == os.getuid():
                os.write(descriptor, f"\x1b]9;goaltui: {text}\x1b\\\a".encode())
        finally:
            os.close(descriptor)


def _show_on_desktop(text: str) -> None:
    if command := next((each for each in _DESKTOP_PROGRAMS if shutil.which(each[0])), None):
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run([*command, text], env=clean_environment(), timeout=SECONDS)
