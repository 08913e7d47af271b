"""Applies one change on top of another commit, with no working tree."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from msgspec import Struct

from goaltui.checkout.git import Git, GitFailed

_OPTIONS = ("--write-tree", "--no-messages", "-z")
_MARKER = "^>>>>>>> [0-9a-f]{40}"


class Applied(Struct, frozen=True):
    tree: str
    conflicts: tuple[str, ...] = ()  # these files hold git's markers


class _Edit(NamedTuple):
    start: int
    end: int
    lines: list[str]


def apply(git: Git, base: str, tip: str, onto: str, examples: Sequence[str] = ()) -> Applied:
    """Applies the change from `base` to `tip`, whatever the history of the three commits is.

    `examples` are commits in which someone has already put such changes together.
    """
    trees = git.run("rev-parse", *(f"{each}^{{tree}}" for each in (base, onto, tip))).split()
    if trees[0] == trees[1]:
        return Applied(trees[2])
    sides = [git.scratch_commit(tree, base) for tree in trees[1:]]
    try:
        output = git.output("merge-tree", *_OPTIONS, *sides, codes=(0, 1))
    except GitFailed:
        git.require_version(2, 38)
        raise
    tree, *entries = output.split("\0")[:-1]
    stages: dict[str, dict[str, tuple[str, str]]] = {}
    for entry in filter(None, entries):
        details, _, path = entry.partition("\t")
        mode, blob, stage = details.split()
        stages.setdefault(path, {})[stage] = mode, blob
    settled = {path: _settle(git, path, found, examples) for path, found in stages.items()}
    if not stages or not all(settled.values()):
        return Applied(tree, tuple(stages))
    with git.scratch_index() as scratch:
        scratch.run("read-tree", tree)
        listed = "".join(f"{entry}\t{path}\0" for path, entry in settled.items())
        scratch.run("update-index", "-z", "--index-info", feed=listed)
        return Applied(scratch.run("write-tree"))


def with_markers(git: Git, base: str, tip: str) -> list[str]:
    """Returns the files in which the change leaves the markers of one of these merges."""
    paths = git.changed_paths(f"-G{_MARKER}", "--no-textconv", "--diff-filter=AM", base, tip)
    return [path for path in paths if git.ask("grep", "-q", "-E", _MARKER, tip, "--", path) == ""]


def _settle(
    git: Git, path: str, stages: dict[str, tuple[str, str]], examples: Sequence[str]
) -> str | None:
    """Returns the mode and the blob of the merged file, if an example shows how to merge it.

    Unlike `git rerere`, this also works when the example holds further changes at the same place.
    """
    modes = {mode for mode, _ in stages.values()}
    if not examples or not {"2", "3"} <= stages.keys() or modes not in ({"100644"}, {"100755"}):
        return None
    base, ours, theirs = (
        _lines(git, stages[stage][1]) if stage in stages else [] for stage in "123"
    )
    edits = [_edits(base, ours), _edits(base, theirs)]
    for example in examples:
        shown = _lines(git, f"{example}:{path}")
        is_unusable = not shown or any(row.startswith(">>>>>>> ") or "\0" in row for row in shown)
        if not is_unusable and (merged := _merge(base, *edits, shown=shown)) is not None:
            return f"{modes.pop()} {git.run('hash-object', '-w', '--stdin', feed=merged)}"
    return None


def _merge(
    base: list[str], ours: list[_Edit], theirs: list[_Edit], *, shown: list[str]
) -> str | None:
    """Makes both sets of edits, unless they replace the same lines. They may touch."""
    edits: list[_Edit] = []
    for edit in sorted([*ours, *(each for each in theirs if each not in ours)]):
        if not edits or edit.start > edits[-1].end:
            edits.append(edit)
        elif edit.start < edits[-1].end or not (both := _order(edits[-1].lines, edit.lines, shown)):
            return None
        else:
            edits[-1] = _Edit(edits[-1].start, edit.end, both)
    merged = list(base)
    for edit in reversed(edits):
        merged[edit.start : edit.end] = edit.lines
    return "".join(merged)


def _order(one: list[str], other: list[str], shown: list[str]) -> list[str] | None:
    """Joins two runs of new lines in the order that the example has them."""
    text = "".join(["\n", *shown])
    for first, second in ((one, other), (other, one)):
        _, found, after = text.partition("".join(["\n", *first]))
        if found and "".join(["\n", *second]) in f"\n{after}":
            return first + second
    # They may share a heading, or one may belong in the middle of the other.
    if not (one and other):
        return None
    if one[0] == other[0]:
        return (rest := _order(one[1:], other[1:], shown)) and [one[0], *rest]
    if one[-1] == other[-1]:
        return (rest := _order(one[:-1], other[:-1], shown)) and [*rest, one[-1]]
    lines = {*one, *other}
    return sorted(lines, key=shown.index) if all(shown.count(row) == 1 for row in lines) else None


def _edits(old: list[str], new: list[str]) -> list[_Edit]:
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [_Edit(start, end, new[i:j]) for kind, start, end, i, j in steps if kind != "equal"]


def _lines(git: Git, blob: str) -> list[str]:
    try:
        *lines, last = git.output("cat-file", "blob", blob).split("\n")
    except GitFailed:
        return []
    return [f"{line}\n" for line in lines] + ([last] if last else [])
