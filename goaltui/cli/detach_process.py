"""Lets a process leave its terminal and go on, while the shell gets its prompt back.

A shell waits for the process that it started, and threads and child processes do not survive a
fork. So the fork comes first: the child does all the work, and the parent only waits for it
and passes on signals and the exit code.
"""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from goaltui.util.errors import ENDING_SIGNALS, SUCCESS

STOP_SECONDS = 0.2  # for the child to act on a stop signal that reached it directly

_RELEASE = signal.SIGUSR1
_PASSED_ON = (*ENDING_SIGNALS, signal.SIGQUIT, signal.SIGTSTP, signal.SIGCONT, signal.SIGWINCH)
_AWAITED = {*_PASSED_ON, _RELEASE, signal.SIGCHLD}


class Foreground:
    """Lets the child give up the terminal. Until `leave`, the two processes behave as one."""

    def __init__(self, parent: int, lifeline: int) -> None:
        self._parent = parent
        self._has_left = False
        threading.Thread(target=self._die_with_parent, args=(lifeline,), daemon=True).start()

    def leave(self) -> None:
        """Makes the parent exit with code 0. This process goes on with no terminal."""
        self._has_left = True
        leave_terminal()
        with suppress(ProcessLookupError):
            os.kill(self._parent, _RELEASE)

    def _die_with_parent(self, lifeline: int) -> None:
        os.read(lifeline, 1)  # returns when the parent is gone, as after kill -9
        if not self._has_left:
            os.kill(os.getpid(), signal.SIGKILL)


def fork_at_launch() -> Foreground:
    """Returns only in the child. Call it before any thread has started."""
    parent, (lifeline, held) = os.getpid(), os.pipe()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it is ignored, no exit code is kept
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    if child := os.fork():
        _mirror_child(child)
    os.close(held)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return Foreground(parent, lifeline)


def leave_terminal() -> None:
    """Starts a new session, and closes the standard streams so that no reader waits for them."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nothing, descriptor)
    os.close(nothing)


def _mirror_child(child: int) -> NoReturn:
    """Passes signals to the child, and stops, exits or dies as the child does."""
    signal.signal(signal.SIGCHLD, lambda *_: None)  # macOS discards it if it has no handler
    is_stopped = False
    while (number := signal.sigwait(_AWAITED)) != _RELEASE:
        if number == signal.SIGTSTP:
            time.sleep(STOP_SECONDS)
        changed, status = os.waitpid(child, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
        if changed and os.WIFEXITED(status):
            os._exit(os.WEXITSTATUS(status))
        is_stopped = os.WIFSTOPPED(status) if changed else is_stopped
        if changed and not os.WIFCONTINUED(status):
            _receive(os.WSTOPSIG(status) if is_stopped else os.WTERMSIG(status))
        # A shell stops and continues both processes, and the screen must not do either twice.
        needless = (signal.SIGCHLD, signal.SIGTSTP if is_stopped else signal.SIGCONT)
        if number not in needless:
            os.kill(child, number)
    os._exit(SUCCESS)


def _receive(number: int) -> None:
    """Lets a signal have its default effect on this process."""
    with suppress(OSError):  # SIGKILL and SIGSTOP have no other
        signal.signal(number, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
    os.kill(os.getpid(), number)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
