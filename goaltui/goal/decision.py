"""Whether a verdict counts, given what plain code found."""

from dataclasses import dataclass, replace

from goaltui.goal.state import CheckResult, FileChange, Finding, Goal, Mark, Review, Verdict
from goaltui.goal.waiver import quotes_user
from goaltui.util.text import one_line


@dataclass(frozen=True, slots=True)
class Observation:
    """What goaltui itself saw after a turn."""

    checks: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    files: tuple[FileChange, ...] = ()
    progressed: bool = True  # the files or the checks' results are in a new state
    ran_something_new: bool = False
    jobs_running: bool = False
    message_unread: bool = False  # the user wrote after the agent's last step


def is_accepted(goal: Goal, finding: Finding) -> bool:
    return goal.allow_test_changes or finding.key in goal.accepted


def decide(goal: Goal, verdict: Verdict, seen: Observation) -> Review:
    accepted = tuple(f for f in seen.findings if is_accepted(goal, f))
    flagged = [f for f in seen.findings if not is_accepted(goal, f)]
    waiver = verdict.waiver if quotes_user(verdict.waiver, goal) else ""
    waived = tuple(f for f in flagged if waiver and f.waivable)
    standing = tuple(f for f in flagged if not (waiver and f.waivable))
    verdict = replace(verdict, criteria=_one_mark_each(goal, verdict), waiver=waiver)
    if verdict.verdict == "done" and (causes := _objections(goal, verdict, seen, standing)):
        overruled = f"The judge said done, but {'; '.join(causes)}."
        reason = (
            f"{overruled}\nThe judge's reason: {verdict.reason}" if verdict.reason else overruled
        )
        verdict = replace(verdict, verdict="continue", reason=reason)
    return Review(verdict, seen.checks, standing, waived, accepted, seen.files)


def _one_mark_each(goal: Goal, verdict: Verdict) -> tuple[Mark, ...]:
    """Where the judge marked a criterion twice, the worse mark stands."""
    worse_last = sorted(verdict.criteria, key=lambda mark: not mark.met)
    marks = {mark.id: mark for mark in worse_last}
    return tuple(marks[n] for n in range(len(goal.criteria)) if n in marks)


def _objections(
    goal: Goal, verdict: Verdict, seen: Observation, standing: tuple[Finding, ...]
) -> list[str]:
    met = {mark.id for mark in verdict.criteria if mark.met}
    passed = {result.command for result in seen.checks if result.passed}
    causes = [
        f"it did not find {f'subgoal {n}' if n else 'the goal'} met ({one_line(text, 80)})"
        for n, text in enumerate(goal.criteria)
        if n not in met
    ]
    causes += [f"the check `{one_line(c, 120)}` fails" for c in goal.checks if c not in passed]
    if standing:
        causes.append(f"tests stand weakened in {files_named(standing)}")
    if seen.message_unread:
        causes.append("the user has sent a message since")
    return causes


def files_named(findings: tuple[Finding, ...]) -> str:
    paths = list(dict.fromkeys(finding.path for finding in findings))
    return ", ".join(paths[:20]) + (f" and {len(paths) - 20} more" if len(paths) > 20 else "")
