"""Sets the terminal's modes before Textual starts, and restores them after it stops."""

import os
import select
import signal
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from goaltui.util.errors import AFTER_SIGNAL, ENDING_SIGNALS

_SAVE_TITLE_AND_MARK_PASTES = b"\x1b[22;0t\x1b[?2004h"
_RESTORE = b"\x1b[?2004l\x1b]2;\x1b\\\x1b[23;0t"  # blank first, for terminals with no title stack


@contextmanager
def quiet_terminal() -> Iterator[bytes]:
    """Turns off echo and line editing, and yields what was typed before that."""
    before = termios.tcgetattr(0)
    quiet = list(before)
    quiet[tty.LFLAG] &= ~(termios.ECHO | termios.ICANON | termios.IEXTEN)
    quiet[tty.IFLAG] &= ~(termios.ICRNL | termios.IXON)
    handlers = {number: signal.signal(number, _exit_cleanly) for number in ENDING_SIGNALS}
    try:
        termios.tcsetattr(0, termios.TCSANOW, quiet)
        typed = os.read(0, 4096) if select.select([0], [], [], 0)[0] else b""
        os.write(1, _SAVE_TITLE_AND_MARK_PASTES)
        yield typed.replace(b"\n", b"\r")  # the line discipline had translated Enter
    finally:
        with suppress(OSError, termios.error):  # the terminal may be gone
            os.write(1, _RESTORE)
            termios.tcsetattr(0, termios.TCSANOW, before)
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _exit_cleanly(number: int, _frame: object) -> None:
    raise SystemExit(AFTER_SIGNAL + number)
