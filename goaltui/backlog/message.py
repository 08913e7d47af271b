"""Writes the message that a goal lands with, in the style of the repository's history."""

import re
import textwrap
from collections.abc import Callable
from pathlib import PurePosixPath

from goaltui.backlog.github import without_quoted_issue
from goaltui.backlog.rows import Work
from goaltui.checkout.git import Git
from goaltui.util.secrets import redact
from goaltui.util.text import one_line, printable

WIDTH = 72
BODY_LINES = 12
SUBJECT = re.compile(r"^[*_ ]*(`?)Commit subject:[*_ ]*(.+?)\1[*_ ]*$", re.MULTILINE)

_TYPE = re.compile(r"(feat|fix|docs|test|refactor|perf|chore|build|ci|style|revert)(\(.+?\))?!?: ")
_AREA = re.compile(r"[\w./,()!-]+: ")
_CLAUSE_END = re.compile(r"[,;:] | \(| [—–-] | (?:so|because|when|if|which|by|instead|without) ")
_LOOSE_END = re.compile(r"( (a|an|and|as|at|by|for|from|in|is|of|on|or|that|the|to|with))+$")
_TYPES = {
    "fix": r"\b(fix\w*|bug|crash\w*|wrong\w*|should|regression)\b",
    "docs": r"^(document|describe|explain)\b",
    "test": r"^(test|(add|write) (\w+ )?tests?)\b",
    "refactor": r"^(refactor|rename|move|simplify|extract|split)\b",
    "perf": r"\b(faster|speed up)\b",
}


def request_for_subject(git: Git, commit: str) -> str:
    """Asks the agent for a subject as part of its report, so that no request is spent on one."""
    examples = "".join(f"\n- {one_line(each, 100)}" for each in _subjects(git, commit)[:5])
    return (
        "When the work is finished, end your reply with the line `Commit subject: ...`, in at most "
        f"60 characters and in the style of this repository's latest ones:{examples}"
    )


def subject_in(report: str) -> str:
    found = SUBJECT.findall(printable(report))
    return str(found[-1][1]) if found else ""


def landing_message(git: Git, work: Work) -> str:
    if work.message:
        return f"{work.message}\n"
    history = _subjects(git, work.base or "HEAD")
    text = printable(without_quoted_issue(work.text)).strip().lstrip("# ")
    sentence = work.subject or re.split(r"(?<=[a-z)`]{2}[.?!]) +(?=[A-Z])|\n", text)[0]
    if _TYPE.match(sentence) or (work.subject and _AREA.match(sentence)):
        prefix, _, sentence = sentence.partition(": ")
        prefix += ": "
    elif _mostly(history, _TYPE.match):
        kinds = (kind for kind, words in _TYPES.items() if re.search(words, sentence.lower()))
        prefix = f"{next(kinds, 'feat')}: "
    else:
        prefix = _area(git, work) if _mostly(history, _AREA.match) else ""
    plain = [_AREA.sub("", each, count=1) if _AREA.match(each) else each for each in history]
    stop = "." if _mostly(plain, lambda each: each.endswith(".")) else ""
    words = _shortened(sentence.strip().removesuffix("."), WIDTH - len(prefix + stop))
    if re.match(r"[^\W\d_][a-z]*( |$)", words):  # a name such as parse() or API keeps its case
        is_lower = _mostly(plain, lambda each: each[:1].islower())
        words = (words[0].lower() if is_lower else words[0].upper()) + words[1:]
    paragraphs = [f"{prefix}{words}{stop}"]
    if (rest := text.removeprefix(sentence) if len(words) + 1 >= len(sentence) else text).strip():
        lines = [row for line in rest.strip().splitlines() for row in _wrapped(line)]
        paragraphs.append("\n".join(lines[:BODY_LINES] + ["[…]"] * (len(lines) > BODY_LINES)))
    paragraphs += [f"Closes {work.issue}"] if work.issue else []
    return redact("\n\n".join(paragraphs)) + "\n"


def _subjects(git: Git, *selection: str) -> list[str]:
    options = ("-50", "--no-merges", "--no-show-signature", "--format=%s")
    return (git.ask("log", *options, *selection) or "").splitlines()


def _mostly(subjects: list[str], has_style: Callable[[str], object]) -> bool:
    return 2 * sum(bool(has_style(each)) for each in subjects) > len(subjects)


def _area(git: Git, work: Work) -> str:
    """Returns the prefix that these files last had, or else the name of the first one's folder."""
    if not (paths := git.changed_paths(work.base, work.commit)[:50] if work.commit else []):
        return ""
    used = filter(None, map(_AREA.match, _subjects(git, work.base, "--", *paths)))
    first = PurePosixPath(paths[0])
    return next((found[0] for found in used), f"{first.parent.name or first.stem}: ")


def _shortened(sentence: str, width: int) -> str:
    """Cuts at the end of a clause if it can, and never inside a word."""
    if len(sentence) <= width:
        return sentence
    ends = [found.start() for found in _CLAUSE_END.finditer(sentence, width // 3, width + 10)]
    if fitting := [end for end in ends if end <= width]:
        return sentence[: fitting[-1]]
    return _LOOSE_END.sub("", textwrap.wrap(sentence, width, break_on_hyphens=False)[0])


def _wrapped(line: str) -> list[str]:
    return textwrap.wrap(line, WIDTH, break_long_words=False, break_on_hyphens=False) or [""]
