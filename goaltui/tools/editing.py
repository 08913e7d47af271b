"""Replaces text in a file, and keeps every other byte as it was.

A model sees every line ending as a line feed, and every unreadable byte as U+FFFD.
"""

import difflib
import re
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from heapq import nsmallest
from itertools import islice, pairwise

from goaltui.tools.line_diff import common_ends
from goaltui.util.errors import ToolError
from goaltui.util.text import as_seen, clip, encodable

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_ENDING = re.compile(r"\r\n?|\n")
_BARE_LINE_FEED = re.compile(r"(?<!\r)\n")
_LINE_NUMBER = re.compile(r"^ *\d+\t", re.MULTILINE)
_NEARBY_CHARACTERS = 500
_LISTED_MATCHES = 10
_COMPARED_LINES = 20_000
_COMPARED_CHARACTERS = 200


def rewrite(text: str, content: str) -> str:
    """Returns `content` with the line endings of `text`, unless it has its own."""
    return content if "\r" in content else _in_place_of(text, content, _usual_ending(text))


def replace(text: str, old: str, new: str, *, everywhere: bool) -> tuple[str, int]:
    """Returns the changed text and the number of replacements."""
    seen, old = as_seen(text), as_seen(old)
    starts = _find(seen, old, everywhere=everywhere)
    # Where each CRLF is in `seen`, which is one character shorter for each.
    pairs = [pair.start() - index for index, pair in enumerate(re.finditer("\r\n", text))]
    usual = _usual_ending(text)
    pieces, done = [], 0
    for start in starts:
        first, last = (at + bisect_left(pairs, at) for at in (start, start + len(old)))
        nearest = _ENDING.search(text, first, first + _NEARBY_CHARACTERS)
        ending = nearest[0] if nearest else usual
        pieces += [text[done:first], _in_place_of(text[first:last], new, ending)]
        done = last
    return "".join(pieces) + text[done:], len(starts)


def _usual_ending(text: str) -> str:
    pairs = text.count("\r\n")
    counts = {"\n": text.count("\n") - pairs, "\r\n": pairs, "\r": text.count("\r") - pairs}
    return max(counts, key=counts.__getitem__)


def _in_place_of(old: str, new: str, ending: str) -> str:
    """Returns `new`. Lines that were in `old` keep their bytes, and the others get `ending`."""
    if as_seen(old) == old:
        return _BARE_LINE_FEED.sub(ending, new)
    old_lines, new_lines = _LINE.findall(old), _LINE.findall(new)
    seen = [as_seen(line) for line in old_lines]
    head, tail = common_ends(seen, new_lines)
    originals: dict[str, deque[str]] = defaultdict(deque)
    for index in range(head, len(seen) - tail):
        originals[seen[index]].append(old_lines[index])
    middle = []
    for index, line in enumerate(new_lines[head : len(new_lines) - tail], head):
        if originals.get(line):
            middle.append(originals[line].popleft())
        else:
            former = old_lines[index] if index < len(seen) - tail else ""
            middle.append(_reworded(former, line, ending))
    return "".join(old_lines[:head] + middle + old_lines[len(seen) - tail :])


def _reworded(old: str, new: str, ending: str) -> str:
    """Returns the new line. Its unchanged start, end and line ending keep their bytes."""
    old_text, new_text = old.rstrip("\r\n"), new.rstrip("\r\n")
    head, tail = common_ends(encodable(old_text), new_text)
    text = (
        old_text[:head] + new_text[head : len(new_text) - tail] + old_text[len(old_text) - tail :]
    )
    new_ending = new[len(new_text) :]
    return text + ((old[len(old_text) :] or ending) if new_ending == "\n" else new_ending)


def _find(seen: str, old: str, *, everywhere: bool) -> list[int]:
    if old not in seen:
        raise ToolError(f"`old_string` is not in the file. {_near_miss(seen, old)}")
    if everywhere:
        return list(_occurrences(seen, old, step=len(old)))
    starts = list(islice(_occurrences(seen, old, step=1), _LISTED_MATCHES))
    if len(starts) == 1:
        return starts
    total = max(seen.count(old), len(starts))
    lines = ", ".join(dict.fromkeys(str(seen.count("\n", 0, start) + 1) for start in starts))
    raise ToolError(
        f"`old_string` occurs {total:,} times (line {lines}{', …' if total > len(starts) else ''})."
        " Include more of the text around the one you mean, or set `replace_all`."
    )


def _occurrences(text: str, part: str, step: int) -> Iterator[int]:
    start = text.find(part)
    while start >= 0:
        yield start
        start = text.find(part, start + step)


def _near_miss(seen: str, old: str) -> str:
    if (unnumbered := _LINE_NUMBER.sub("", old)).strip() and unnumbered in seen:
        return "Leave out the line numbers that `read` puts before each line."
    lines, wanted = seen.split("\n"), old.strip("\n").split("\n")
    start = _closest_start(list(map(_squeezed, lines)), list(map(_squeezed, wanted)))
    if start is None:
        return "The file has no similar text. Read the file again, and copy the text exactly."
    found = lines[start : start + len(wanted)]
    only_spacing = _squeezed("".join(found)) == _squeezed(old)
    lead = "This differs only in white space" if only_spacing else "The closest text is"
    rows = "\n".join(f"{number:6}\t{line}" for number, line in enumerate(found, start + 1))
    return f"{lead}; copy it exactly:\n{clip(rows, 4_000)}"


def _closest_start(lines: list[str], wanted: list[str]) -> int | None:
    """Finds where most of the wanted lines match, or else the line most like the longest one."""
    places = {line: index for index, line in enumerate(wanted) if len(line) > 2}
    votes: Counter[int] = Counter()
    for index, line in enumerate(lines):
        if line in places:
            votes[max(index - places[line], 0)] += len(line)
    if votes:
        return votes.most_common(1)[0][0]
    if not places:
        return None
    longest = max(places, key=len)
    nearest = _most_like(longest[:_COMPARED_CHARACTERS], lines)
    return None if nearest is None else max(nearest - places[longest], 0)


def _most_like(wanted: str, lines: list[str]) -> int | None:
    if holding := [index for index, line in enumerate(lines) if wanted in line]:
        return holding[0]
    starts = [line[:_COMPARED_CHARACTERS] for line in lines[:_COMPARED_LINES]]
    # difflib is slow, so a cheap measure picks a few lines for it first.
    pairs = set(pairwise(wanted))
    likely = nsmallest(20, starts, key=lambda line: len(pairs ^ set(pairwise(line))))
    similar = difflib.get_close_matches(wanted, likely, n=1, cutoff=0.7)
    return starts.index(similar[0]) if similar else None


def _squeezed(text: str) -> str:
    return "".join(text.split())
