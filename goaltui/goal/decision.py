"""Decides whether the judge's verdict counts, given what goaltui itself saw."""

from dataclasses import dataclass
from typing import Literal, get_args

from goaltui.goal.proof import Proof
from goaltui.goal.state import (
    CheckResult,
    Examination,
    FileChange,
    Finding,
    Goal,
    Mark,
    Review,
    Verdict,
)
from goaltui.util.records import replace
from goaltui.util.text import count, one_line

_Group = Literal["harmless", "accepted", "waived", "approved", "withheld", "unproved"]


@dataclass(frozen=True, slots=True)
class Observation:
    """What goaltui itself saw after a turn."""

    checks: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    numbered: tuple[Finding, ...] = ()  # the changes to tests that the judge was shown, in order
    files: tuple[FileChange, ...] = ()
    proof: Proof | None = None  # only once the judge has said done
    examination: Examination | None = None  # only once everything else has said done
    notes: tuple[str, ...] = ()
    unexamined: tuple[str, ...] = ()
    strict_tests: bool = False
    may_change: frozenset[str] = frozenset()  # the test files that --tests-may-change covers
    found_check: str = ""  # the project's own tests, if this review found them
    dispute: str = ""  # the agent's answer to objections that it left as they were
    progressed: bool = True  # the files or the checks' results are in a new state
    ran_something_new: bool = False
    jobs_running: bool = False
    files_kept_changing: bool = False  # while they were being judged
    message_unread: bool = False  # the user wrote after the agent's last step


def is_accepted(goal: Goal, finding: Finding) -> bool:
    return goal.allow_test_changes or finding.key in goal.accepted


def is_ready_for_proof(goal: Goal, verdict: Verdict, seen: Observation) -> bool:
    """Returns whether the goal is done, if its changes to the tests turn out to be fine."""
    return verdict.verdict == "done" and not _unmet(goal, verdict, seen)


def is_done(goal: Goal, verdict: Verdict, seen: Observation) -> bool:
    return decide(goal, verdict, seen).verdict.verdict == "done"


def decide(goal: Goal, verdict: Verdict, seen: Observation) -> Review:
    groups = _group_findings(goal, verdict, seen)
    withheld = groups["withheld"]
    if is_ready_for_proof(goal, verdict, seen):
        withheld += groups["unproved"]  # ✓ never depends on a change that nothing has examined
    causes = _unmet(goal, verdict, seen) + _reasons_against(withheld, seen)
    quote = verdict.waiver.strip() if withheld and _is_quoted(verdict.waiver, goal) else ""
    verdict = replace(verdict, criteria=_one_mark_each(goal, verdict), waiver=quote)
    if verdict.verdict == "done" and causes:
        reasons = [f"The judge said done, but {'; '.join(causes)}."]
        reasons += [f"The judge's reason: {verdict.reason}"] if verdict.reason else []
        verdict = replace(verdict, verdict="continue", reason="\n".join(reasons))
    return Review(
        verdict,
        seen.checks,
        findings=withheld,
        waived=groups["waived"],
        accepted=groups["accepted"],
        files=seen.files,
        approved=groups["approved"],
        harmless=groups["harmless"],
        proof=seen.proof,
        examination=seen.examination or goal.examination,
        notes=seen.notes,
        unexamined=seen.unexamined,
    )


def _group_findings(
    goal: Goal, verdict: Verdict, seen: Observation
) -> dict[_Group, tuple[Finding, ...]]:
    """Sorts the changes to the tests by what allows each one, if anything does."""
    proved = {change.key: change for change in seen.proof.changes} if seen.proof else {}
    approvals = {} if seen.strict_tests else _approvals(verdict, seen)
    can_run = any(result.is_examined for result in seen.checks)
    withheld_before = {finding.key for finding in goal.review.findings} if goal.review else set()
    groups: dict[_Group, list[Finding]] = {name: [] for name in get_args(_Group)}
    for finding in seen.findings:
        change = proved.get(finding.key) if finding.waivable else None
        outcome, why = (change.outcome, change.why) if change else (None, "")
        awaits_proof = seen.proof is None and can_run and finding.waivable
        group: _Group = "withheld"
        if outcome == "harmless":
            group = "harmless"
        elif is_accepted(goal, finding):
            group = "accepted"
        elif finding.path in seen.may_change:
            group = "waived"
        elif outcome == "behaviour" and finding.key in approvals:
            group, why = "approved", f"The judge's reason: {approvals[finding.key]}"
        elif awaits_proof and finding.key not in withheld_before:
            group = "unproved"
        untested = finding.waivable and (outcome == "unproven" or not can_run)
        untested &= finding.kind != "skipped"
        groups[group].append(replace(finding, why=why, untested=untested))
    return {name: tuple(findings) for name, findings in groups.items()}


def _is_quoted(words: str, goal: Goal) -> bool:
    quote = " ".join(words.split())
    return bool(quote) and any(quote in " ".join(text.split()) for text in goal.criteria)


def _approvals(verdict: Verdict, seen: Observation) -> dict[str, str]:
    """Returns the judge's reason for each finding that it approved, and never also refused."""
    refused = {change.id for change in verdict.test_changes if not change.required}
    reasons = {change.id: change.why for change in verdict.test_changes if change.id not in refused}
    return {
        found.key: reasons[number]
        for number, found in enumerate(seen.numbered, 1)
        if number in reasons and found.kind != "check_script"  # no behaviour needs a weaker check
    }


def _one_mark_each(goal: Goal, verdict: Verdict) -> tuple[Mark, ...]:
    """Where the judge marked a criterion twice, the worse mark counts."""
    worse_last = sorted(verdict.criteria, key=lambda mark: not mark.met)
    marks = {mark.id: mark for mark in worse_last}
    return tuple(marks[n] for n in range(len(goal.criteria)) if n in marks)


def _unmet(goal: Goal, verdict: Verdict, seen: Observation) -> list[str]:
    met = {mark.id for mark in _one_mark_each(goal, verdict) if mark.met}
    ran = {result.command for result in seen.checks}
    causes = [
        f"it did not find {f'subgoal {n}' if n else 'the goal'} met ({one_line(text, 80)})"
        for n, text in enumerate(goal.criteria)
        if n not in met
    ]
    failed = (result for result in seen.checks if not result.passed)
    not_run = (command for command in goal.checks if command not in ran)
    return [
        *causes,
        *map(failure_of, failed),
        *(f"the check `{one_line(c, 120)}` has not run" for c in not_run),
    ]


def failure_of(result: CheckResult) -> str:
    check = f"the check `{one_line(result.command, 120)}`"
    if result.tests and (broken := result.tests.broken):
        more = " and others" if len(broken) > 1 else ""
        return f"{check} fails on {one_line(broken[0].name, 120)}{more}"
    return f"{check} no longer reports any test" if result.fell_silent else f"{check} fails"


def _reasons_against(withheld: tuple[Finding, ...], seen: Observation) -> list[str]:
    causes = []
    if withheld:
        causes.append(objection_to(withheld))
    if seen.examination and seen.examination.objections:
        causes.append(f"the examiner found {count(len(seen.examination.objections), 'fault')}")
    if seen.files_kept_changing:
        causes.append("the files kept changing while they were judged (stop what writes them)")
    if seen.message_unread:
        causes.append("the user has sent a message since")
    return causes


def objection_to(findings: tuple[Finding, ...]) -> str:
    weakened = tuple(finding for finding in findings if not finding.untested)
    untested = tuple(finding for finding in findings if finding.untested)
    parts = [f"tests were weakened in {files_named(weakened)}"] if weakened else []
    parts += [f"the changes to {files_named(untested)} could not be tested"] if untested else []
    return ", and ".join(parts)


def files_named(findings: tuple[Finding, ...]) -> str:
    paths = list(dict.fromkeys(finding.path for finding in findings))
    return ", ".join(paths[:20]) + (f" and {len(paths) - 20} more" if len(paths) > 20 else "")
