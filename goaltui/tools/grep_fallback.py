"""Searches as ripgrep does: `grep_fallback.py PARENT MOST CONTEXT WIDTH CODEC PATTERN FILE...`.

It is a process of its own because a Python expression can run for hours and blocks the
interpreter meanwhile. It imports only the standard library, so that it starts quickly.
"""

import codecs
import io
import os
import re
import signal
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

_LONGEST_LINE = 2**26


def main(
    parent: str, most: str, context: str, width: str, codec: str, pattern: str, *paths: str
) -> int:
    _end_with(int(parent))
    warnings.simplefilter("error")  # a pattern that Python may misread is refused
    try:
        search = re.compile(pattern).search
    except (re.error, Warning, OverflowError, RecursionError) as error:
        print(error, file=sys.stderr)
        return 2
    for path in paths:
        with suppress(OSError, UnicodeError):
            for number, mark, line in _found(_lines(path, codec), search, int(most), int(context)):
                row = f"\0{number}{mark}{line[: int(width)]}\n"
                sys.stdout.buffer.write(os.fsencode(path) + row.encode())
            sys.stdout.buffer.flush()
    return 0


def _found(
    lines: Iterator[str], search: Callable[[str], object], most: int, context: int
) -> Iterator[tuple[int, str, str]]:
    """Yields each match with the mark ":", and the lines around it with "-"."""
    before: deque[tuple[int, str, str]] = deque(maxlen=context)
    shown_until = 0
    for number, line in enumerate(lines, 1):
        if search(line):
            yield from before
            yield number, ":", line
            before.clear()
            shown_until = number + context
            if not (most := most - 1):
                return
        elif number <= shown_until:
            yield number, "-", line
        elif context:
            before.append((number, "-", line))


def _lines(path: str, codec: str) -> Iterator[str]:
    with open(path, "rb") as file:
        is_wide = file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        codec = codec or ("utf-16" if is_wide else "utf-8-sig")
        with io.TextIOWrapper(file, codec, "replace") as text:
            while line := text.readline(_LONGEST_LINE):
                yield line.removesuffix("\n")


def _end_with(parent: int) -> None:
    def check(*_: object) -> None:
        if os.getppid() != parent:
            os._exit(1)

    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
