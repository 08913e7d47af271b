"""Shortens the diffs of a file that was moved, which git shows as one deleted and one added."""

from collections import Counter
from collections.abc import Mapping

from goaltui.tools.line_diff import unified_diff

_NO_LINE_END = "\n\\ No newline at end of file\n"


def with_moves(diffs: Mapping[str, str]) -> dict[str, str]:
    """Returns the diffs, where a moved file shows only the lines that differ from its old ones."""
    deleted, added = _whole_files(diffs, "deleted"), _whole_files(diffs, "new")
    owners = {line: path for path, text in deleted.items() for line in text.splitlines()}
    result = dict(diffs)
    for new, text in added.items():
        lines = set(text.splitlines())
        votes = Counter(owners[line] for line in lines if owners.get(line) in deleted)
        for old, _ in votes.most_common(1):
            old_lines = set(deleted[old].splitlines())
            if 2 * len(lines & old_lines) <= max(len(lines), len(old_lines)):
                continue
            changes = unified_diff(new, deleted[old], text)
            if "…" not in changes:  # it marks what a long diff leaves out, and all must be shown
                result[old] = f"{_header(diffs[old])}\nMoved to {new}\n"
                result[new] = f"{_header(diffs[new])}\nMoved from {old}\n{changes}"
                del deleted[old]
    return result


def _whole_files(diffs: Mapping[str, str], kind: str) -> dict[str, str]:
    """Returns the text of each "new" or "deleted" file whose diff holds all of it."""
    found = {}
    for path, diff in diffs.items():
        if f"\n{kind} file mode " in _header(diff):
            hunk = diff.partition("\n@@ ")[2].removesuffix(_NO_LINE_END).removesuffix("\n")
            lines = hunk.split("\n")[1:]
            if lines and all(line.startswith("+" if kind == "new" else "-") for line in lines):
                text = "\n".join(line[1:] for line in lines)
                found[path] = text if diff.endswith(_NO_LINE_END) else f"{text}\n"
    return found


def _header(diff: str) -> str:
    return diff.partition("\n--- ")[0]
