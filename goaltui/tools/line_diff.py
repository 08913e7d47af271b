"""Makes a unified diff for the screen, with limits on its size and on the time it takes."""

import difflib
from collections.abc import Iterator, Sequence

from goaltui.util.secrets import redact

CONTEXT_LINES = 3
COMPARED_LINES = 1_000  # difflib's time grows much faster than its input
LINE_CHARACTERS = 1_000
DIFF_CHARACTERS = 50_000
_LEFT_OUT = "[… the rest of the change is left out …]"


def common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """Counts the items that are the same at the start, and then those at the end."""
    most = min(len(old), len(new))
    head = next((index for index in range(most) if old[index] != new[index]), most)
    rest = most - head
    return head, next((index for index in range(rest) if old[~index] != new[~index]), rest)


def unified_diff(name: str, before: str | None, after: str) -> str:
    """Returns the diff, which is empty if no line changed. `before` is None for a new file."""
    old, new = _lines(before or ""), _lines(after)
    if old == new:
        return ""
    rows = ["--- /dev/null" if before is None else f"--- a/{name}", f"+++ b/{name}"]
    room = DIFF_CHARACTERS
    for row in _hunks(old, new):
        rows.append(row if len(row) <= LINE_CHARACTERS else redact(row)[:LINE_CHARACTERS] + "…")
        room -= len(rows[-1]) + 1
        if room < 0:
            rows[-1] = _LEFT_OUT
            break
    return "\n".join(rows) + "\n"


def _lines(text: str) -> list[str]:
    *lines, last = text.split("\n")
    return [*lines, f"{last}\n\\ No newline at end of file"] if last else lines


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    start, tail = (max(same - CONTEXT_LINES, 0) for same in common_ends(old, new))
    old, new = old[start : len(old) - tail], new[start : len(new) - tail]
    matcher = difflib.SequenceMatcher(None, old[:COMPARED_LINES], new[:COMPARED_LINES])
    for hunk in matcher.get_grouped_opcodes(CONTEXT_LINES):
        (_, old_from, _, new_from, _), (_, _, old_to, _, new_to) = hunk[0], hunk[-1]
        yield f"@@ -{_span(start, old_from, old_to)} +{_span(start, new_from, new_to)} @@"
        for action, old_from, old_to, new_from, new_to in hunk:
            sign = " " if action == "equal" else "-"
            yield from (sign + line for line in old[old_from:old_to])
            if action != "equal":
                yield from (f"+{line}" for line in new[new_from:new_to])
    if max(len(old), len(new)) > COMPARED_LINES:
        yield _LEFT_OUT


def _span(start: int, first: int, last: int) -> str:
    return f"{start + first + (last > first)},{last - first}"
