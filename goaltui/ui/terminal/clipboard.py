"""Copies text with the clipboard programs that this machine has.

Many terminals ignore the escape sequence for copying (OSC 52), and by default so does tmux.
"""

import os
import subprocess
from contextlib import suppress

from goaltui.util.system import IS_MAC

# Each program, with the variable that shows it has somewhere to copy to.
_PROGRAMS = (
    ("WAYLAND_DISPLAY", ["wl-copy"]),
    ("DISPLAY", ["xclip", "-selection", "clipboard"]),
    ("DISPLAY", ["xsel", "--clipboard", "--input"]),
)
_TMUX = (["tmux", "load-buffer", "-w", "-"], ["tmux", "load-buffer", "-"])  # -w needs tmux 3.2


def copy(text: str) -> bool:
    """Returns whether tmux or the desktop took the text. It blocks, so call it in a thread."""
    desktop = [command for variable, command in _PROGRAMS if os.environ.get(variable)]
    if IS_MAC and "SSH_CONNECTION" not in os.environ:
        desktop = [["pbcopy"]]
    in_tmux = "TMUX" in os.environ and any(_run(command, text) for command in _TMUX)
    return any(_run(command, text) for command in desktop) or in_tmux


def _run(command: list[str], text: str) -> bool:
    hidden = subprocess.DEVNULL  # a pipe would stay open, because xclip leaves a process running
    with suppress(OSError, subprocess.SubprocessError):
        subprocess.run(
            command, input=text.encode(), stdout=hidden, stderr=hidden, timeout=5, check=True
        )
        return True
    return False
