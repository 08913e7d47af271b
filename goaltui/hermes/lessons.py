"""Reads and writes memory/LESSONS.md, which the agent gets at the start of each goal."""

import re
from collections import Counter
from collections.abc import Sequence

from goaltui.hermes import summary
from goaltui.hermes.escaping import escape, unescape
from goaltui.hermes.folder import LESSONS, Folder
from goaltui.hermes.phase import Phase
from goaltui.hermes.progress import Progress
from goaltui.util.text import count, encodable, one_line

LESSON_CHARACTERS = 2_000
AGENT_CHARACTERS = 8_000
_LESSONS_PER_KIND = 3
_ADVICE = {
    summary.CHECK_FAILED: "Run this check before reporting; it failed {times}: {subject}",
    summary.TESTS_WEAKENED: "Fix the code, not the tests; they were weakened {times}: {subject}",
    summary.TASK_ESCALATED: "Ask early about such a task; it was escalated {times}: {subject}",
    summary.GOAL_ESCALATED: "Raise this early; it stopped a goal {times}: {subject}",
    summary.VERIFICATION_FAILED: "The judge rejected the work {times}: {subject}",
}


def add(folder: Folder, lessons: Sequence[str]) -> list[str]:
    """Appends the lessons that are new, with today's date, and returns them."""
    text = folder.read(LESSONS) or "# LESSONS\n"
    known = set(re.findall(r"(?m)^- [0-9-]{10}: (.*)", text))
    new = [lesson for lesson in lessons if escape(lesson) not in known]
    if new:
        lines = [f"- {folder.now()[:10]}: {escape(lesson)}" for lesson in new]
        folder.write(LESSONS, "\n".join([text.rstrip("\n"), *lines, ""]))
    return new


def from_failures(folder: Folder) -> list[str]:
    """Makes lessons from the most frequent failures in the current phase's log."""
    phase = Phase.named(folder, Progress.require(folder).phase)
    logged = summary.subjects(phase) if phase else []
    lessons = []
    for kind, advice in _ADVICE.items():
        failures = Counter(subject for event, subject in reversed(logged) if event == kind)
        for subject, times in failures.most_common(_LESSONS_PER_KIND):
            lessons.append(
                advice.format(times=count(times, "time"), subject=one_line(subject, 300))
            )
    return lessons


def for_agent(folder: Folder) -> str:
    """Returns the newest lessons that fit in `AGENT_CHARACTERS`."""
    text = re.sub(r"(?i)\A\s*# lessons\b.*", "", folder.read(LESSONS) or "").strip()
    if len(text) > AGENT_CHARACTERS:
        tail = text[-AGENT_CHARACTERS:]
        whole_lines = tail.partition("\n")[2] or tail
        text = f"(Older lessons are in .pantheon/{LESSONS}.)\n{whole_lines}"
    return encodable(unescape(text))
