"""All that goaltui itself says to the agent."""

import platform
from collections.abc import Iterator, Sequence
from pathlib import Path

from goaltui.goal.state import CheckResult, Goal, Review
from goaltui.util.codec import Json
from goaltui.util.text import clip, ending

FAILED_CHECKS_CHARACTERS = 16_000
START_OUTPUT_CHARACTERS = 1_500
FINDINGS_SHOWN = 30

_WEAKENED = (
    "These changes weaken the tests, and the goal cannot be achieved with them. Undo them and fix "
    "the code instead. If you are sure that one is right, keep it and explain why: the goal will "
    "then pause for the user's review."
)
_UNTESTED = (
    "These changes to the tests could not be tested, so only the user can accept them. Keep those "
    "that the goal needs, and say why: the goal will then pause for the user's review."
)

CUT_OFF = (
    "Your last reply hit the output limit, so no tool call in it was run. "
    "Go on in smaller steps: write a large file in parts."
)
GO_ON = "Go on."
INTERRUPTED_CALL = (
    "Error: this call was interrupted before its result was recorded. It may have run in part, "
    "in whole or not at all: look before you repeat it."
)
SKIPPED_CALL = "Error: this call was not run, because the turn was stopped first."
GOAL_DROPPED = "The user has dropped the goal. Do no more work on it."
GOAL_MARKED_DONE = "The user has marked the goal as done. Do no more work on it."
GOAL_PAUSED = "The goal is paused. Answer the user's message; do not continue the goal."
REPEATING = (
    "Your last few tool calls only repeated earlier ones, or failed in the same way. "
    "Try another way, or say what blocks you. If you go on repeating, your turn will be ended."
)
GOAL_IMAGES = "These are the images that the goal names."
IN_A_WORKTREE = (
    "You work in a git worktree. Its repository is shared with the user and with other agents, so "
    "do not use git stash, and do not switch, change or delete other branches. goaltui commits "
    "your work when the goal is achieved."
)
JOBS_STOPPED = "Your background jobs have been stopped."
SUMMARY_REQUEST = (
    "Stop here and call no tool. This conversation is about to be replaced by a summary, and you "
    "will go on from that alone. Write it now: what the user asked for and any constraints, in "
    "their words; what is done and how it was verified; what failed and why; the files, commands "
    "and names that matter; background jobs; and the very next step. The goal and the plan are "
    "kept separately."
)
SUMMARISER = "You summarise a coding agent's conversation so that it can go on with its work."
NO_SUMMARY = "No summary could be made. Look at the workspace to see how far the work has come."


def system(workspace: Path, instructions: str) -> str:
    base = Path(__file__).with_name("system.md").read_text(encoding="utf-8")
    place = f"The workspace is {workspace}, on {platform.system()}. Commands start there."
    return "\n\n".join(filter(None, (base.strip(), place, instructions)))


def instructions_changed(instructions: str) -> str:
    return f"The project's instructions have changed. {instructions or 'There are none now.'}"


def tools_changed(old: Sequence[Json], new: Sequence[Json]) -> str:
    """Returns the present descriptions of the old tools, or "" if none has changed."""
    was = {tool["name"]: tool["description"] for tool in old}
    changed = [
        f"- {tool['name']}: {tool['description']}"
        for tool in new
        if was.get(tool["name"], tool["description"]) != tool["description"]
    ]
    return "\n".join(["These tools now work as follows:", *changed]) if changed else ""


def turn(goal: Goal) -> str:
    """The prompt that opens each turn of a goal."""
    if goal.total.turns <= 1 and goal.review is None:
        lead = "Work on this goal until it is met."
    else:
        lead = "The goal is not achieved yet. Go on with it."
    budget = f"This is turn {goal.spent.turns} of {goal.budget.turns}."
    return f"{lead} {budget}\n\n{brief(goal)}"


def criteria_changed(goal: Goal) -> str:
    return "\n\n".join(["The user has changed the goal. It is now:", *_specification(goal)])


def compacted(summary: str, goal: Goal | None) -> str:
    text = f"The earlier conversation was replaced by this summary:\n\n{summary}"
    return f"{text}\n\n{brief(goal)}" if goal else text


def lessons(text: str) -> str:
    return f"Lessons kept from earlier goals in this project:\n{text}"


def rewound(moment: str, paths: list[str]) -> str:
    listed = clip("\n".join(paths), 4000)
    return f"The user put the files back as they were {moment}. Read these again:\n{listed}"


def user_ran(command: str, exit_code: int | None, output: str) -> str:
    return f"The user ran this command ({ending(exit_code)}):\n$ {command}\n{output}"


def brief(goal: Goal) -> str:
    """Goal, subgoals, checks, plan and last verdict, word for word."""
    parts = list(_specification(goal))
    if goal.plan:
        tasks = (
            f"- {task.id} [{task.status}] {task.description}" + (task.note and f" ({task.note})")
            for task in goal.plan
        )
        parts.append("Your plan:\n" + "\n".join(tasks))
    if goal.notes:
        parts.append("Your notes:\n" + "\n".join(f"- {note}" for note in goal.notes))
    if goal.review:
        parts += _review(goal.review)
    return "\n\n".join(parts)


def _specification(goal: Goal) -> Iterator[str]:
    yield f"Goal:\n{goal.text}"
    if goal.subgoals:
        numbered = (f"{n}. {subgoal}" for n, subgoal in enumerate(goal.subgoals, 1))
        yield "Subgoals, each of which must be met too:\n" + "\n".join(numbered)
    if goal.checks:
        listed = "\n".join(f"$ {check}" for check in goal.checks)
        yield f"Checks, which run after your turn and must all exit 0:\n{listed}"
    if goal.found_check:
        yield (
            "The project's tests run after your turn, in a clean copy. Each test that passed at "
            f"the start must still pass, and so must each new one:\n$ {goal.found_check}"
        )


def failed_check(result: CheckResult, characters: int = FAILED_CHECKS_CHARACTERS) -> str:
    broken = result.tests.broken if result.tests else ()
    tests = "\n".join(f"FAILED {test.name}\n{test.output}".strip() for test in broken)
    if result.fell_silent:
        tests = "It reported tests at the start, and ends now without reporting any."
    # The whole output of a found check is mostly about failures that were there before.
    is_enough = result.found and any(test.output for test in broken)
    shown = [clip(each, characters // 2) for each in (tests, "" if is_enough else result.output)]
    head = f"This check failed ({ending(result.exit_code)}):\n$ {result.command}"
    return "\n".join([head, *filter(None, shown)])


def at_the_start(results: Sequence[CheckResult]) -> str:
    lines = ["Before you began, the checks did this:"]
    for result in results:
        lines.append(f"$ {result.command}\n{ending(result.exit_code)}")
        if tests := result.tests:
            lines.append(f"{tests.passed} passed, {tests.failed} failed, {tests.skipped} skipped")
            lines += (f"FAILED {name}" for name in tests.old_failures[:FINDINGS_SHOWN])
        elif result.exit_code != 0:
            lines.append(clip(result.output, START_OUTPUT_CHARACTERS))
    return "\n".join(lines)


def _review(review: Review) -> Iterator[str]:
    verdict = review.verdict
    unmet = (
        f"\n- {f'Subgoal {mark.id}' if mark.id else 'The goal'} is not met: {mark.evidence}"
        for mark in verdict.criteria
        if not mark.met and mark.evidence not in verdict.reason
    )
    yield f"The last verdict was `{verdict.verdict}`:\n{verdict.reason}{''.join(unmet)}"
    failed = [result for result in review.checks if not result.passed]
    yield from (failed_check(each, FAILED_CHECKS_CHARACTERS // len(failed)) for each in failed)
    for untested, order in ((False, _WEAKENED), (True, _UNTESTED)):
        if findings := [f for f in review.findings if f.untested == untested][:FINDINGS_SHOWN]:
            parts = (p for f in findings for p in (f"- {f.path}: {f.summary}", f.excerpt, f.why))
            yield "\n".join([order, *filter(None, parts)])
    objections = review.examination.objections if review.examination else ()
    for objection in objections:
        output = clip(objection.output, FAILED_CHECKS_CHARACTERS // len(objections))
        yield (
            f"An examiner found a fault: {objection.problem}\nThis command fails, and must pass. "
            "Fix the cause. If the examiner has misread the goal, change nothing and say why: "
            "the goal will then pause for the user to decide.\n"
            f"$ {objection.command}\n{output}"
        )
