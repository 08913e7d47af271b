"""A program in a real pty: when it wrote what, and what its process tree has cost."""

import os
import pty
import subprocess
import termios
import threading
import time
import tty
from bisect import bisect_left
from contextlib import suppress

import psutil

from goaltui.util.text import printable
from tests.support.harness import Workspace, until

COLUMNS, ROWS = 120, 40
PATIENCE = 150
QUIET_SECONDS, QUIET_SHARE = 0.4, 0.02


class Terminal:
    def __init__(self, space: Workspace, *arguments: str) -> None:
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (ROWS, COLUMNS))
        modes = termios.tcgetattr(slave)
        modes[tty.LFLAG] &= ~termios.ECHO  # so that any echo is the program's own
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        self._output = bytearray()
        self._arrivals: list[tuple[int, float]] = []  # the output's length, and when it got there
        self._typed_at = 0
        self.launched = time.monotonic()
        self._process = psutil.Popen(
            [*space.program, *arguments],
            cwd=space.path,
            env=space.env,
            stdin=slave,
            stdout=slave,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        os.close(slave)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def close(self) -> None:
        for process in self._tree():
            with suppress(psutil.Error):
                process.kill()
        self._process.wait()
        self._reader.join(PATIENCE)
        os.close(self._master)

    def press(self, keys: str) -> float:
        """Returns when they were sent."""
        self._typed_at, now = len(self._output), time.monotonic()
        os.write(self._master, keys.encode())
        return now

    def type(self, text: str) -> float:
        """Returns when its last word was echoed."""
        self.press(text)
        return self.see(text.split()[-1])

    def send(self, text: str) -> None:
        self.type(text)
        self.press("\r")

    def see(self, word: str) -> float:
        """Returns when the program first wrote it, since the last keys."""
        wanted = word.encode()

        def find() -> int:
            return self._output.find(wanted, self._typed_at)

        with suppress(AssertionError):
            until(lambda: find() >= 0 or not self._reader.is_alive(), "", PATIENCE)
        assert find() >= 0, f"{word!r} never appeared. The output ends:\n{self._ending()}"
        return self._arrivals[bisect_left(self._arrivals, (find() + len(wanted), 0.0))][1]

    def settle(self) -> float:
        """Waits until the program has stopped working, and returns `cpu_seconds`."""

        def quiet() -> bool:
            before = self.cpu_seconds()
            time.sleep(QUIET_SECONDS)
            return self.cpu_seconds() - before < QUIET_SECONDS * QUIET_SHARE

        until(quiet, "the program to go idle", PATIENCE)
        return self.cpu_seconds()

    def cpu_seconds(self) -> float:
        """Of the whole tree, children that have ended included."""
        total = 0.0
        for process in self._tree():
            with suppress(psutil.Error, OSError):
                times = process.cpu_times()
                clock = ~process.pid << 3 | 2  # clock_getcpuclockid; /proc counts in 10 ms ticks
                total += time.clock_gettime(clock) + times.children_user + times.children_system
        return total

    def resident_bytes(self) -> int:
        """The RSS of the whole tree."""
        total = 0
        for process in self._tree():
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total

    def _ending(self) -> str:
        return " ".join(printable(self._output.decode(errors="replace")).split())[-2000:]

    def _tree(self) -> list[psutil.Process]:
        return [self._process, *self._process.children(recursive=True)]

    def _read(self) -> None:
        with suppress(OSError):  # how a pty says that its last user has gone
            while data := os.read(self._master, 2**16):
                self._arrivals.append((len(self._output) + len(data), time.monotonic()))
                self._output += data
