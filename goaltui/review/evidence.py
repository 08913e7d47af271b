"""What the judge and the examiner are shown, cut so that no large part crowds out another."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from goaltui.cards.rows import check_facts
from goaltui.goal.decision import Observation, is_accepted
from goaltui.goal.proof import OUTCOME_NAMES, RESULT_NAMES, Proof
from goaltui.goal.state import CheckResult, Goal
from goaltui.review.activity import Action, Activity
from goaltui.util.codec import BYTES_PER_TOKEN, to_json
from goaltui.util.text import clip, count, ending

MOST_TOKENS = 25_000
NAMES_SHOWN = 20
OLD_OUTPUT_CHARACTERS = 200  # of a command from an earlier turn
SMALLEST_ITEM = 400  # below this an excerpt says nothing, so whole items are left out instead
NO_SNAPSHOTS = "No diff is available. Read the files to see their state."
_LEAST_CHARACTERS = 1_000


@dataclass(frozen=True, slots=True)
class Evidence:
    goal: Goal
    seen: Observation
    activity: Activity
    diffs: Mapping[str, str] | None  # by path; None without snapshots
    leads: tuple[str, ...] = ()
    jobs: tuple[str, ...] = ()
    test_paths: frozenset[str] = frozenset()
    wide_diffs: Mapping[str, str] = field(default_factory=dict)  # with whole functions
    references: tuple[str, ...] = ()  # what the goal refers to, as it was when the goal was set


class _Section(Struct, frozen=True):
    tag: str
    items: Sequence[str]  # the most important first
    empty: str = ""  # said when there are no items; without it the section is left out
    weight: int = 1
    noun: str = "item"
    unlisted: int = 0
    newest_first: bool = False
    fuller: Sequence[str] = ()  # for each item, a longer text that is shown if there is room


def render(evidence: Evidence, tokens: int, for_examiner: bool = False) -> str:
    """Returns at most `tokens`, unless the criteria alone are longer: those are never cut."""
    suffix = os.urandom(4).hex()  # no file can close a section whose tag it cannot know

    def tagged(tag: str, body: str) -> str:
        return f"<{tag}_{suffix}>\n{body}\n</{tag}_{suffix}>"

    numbered = (f"{n}. {text}" for n, text in enumerate(evidence.goal.criteria))
    criteria = tagged("criteria", "\n".join(numbered))
    sections = _work_sections(evidence) + _objection_sections(evidence, for_examiner)
    sections += [] if for_examiner else _agent_sections(evidence)
    sections = [section for section in sections if section.items or section.empty]
    sizes = [sum(len(item) + 2 for item in section.fuller or section.items) for section in sections]
    budget = tokens * BYTES_PER_TOKEN
    room = budget - len(criteria)
    while True:
        room = max(room, _LEAST_CHARACTERS)
        shares = _share(sizes, [section.weight for section in sections], room)
        parts = (tagged(s.tag, _fit(s, share)) for s, share in zip(sections, shares, strict=True))
        text = "\n\n".join([criteria, *parts])
        size = len(to_json(text))
        if size <= budget or room == _LEAST_CHARACTERS:
            return text
        room = min(room, sum(sizes)) * budget // size - 200


def _work_sections(evidence: Evidence) -> list[_Section]:
    seen, messages = evidence.seen, evidence.activity.user_messages
    checks = [_check(result) for result in sorted(seen.checks, key=lambda result: result.passed)]
    facts = (*seen.notes, *seen.unexamined, *(seen.proof.notes if seen.proof else ()))
    files = [f"{f.status} {f.path} +{f.added} -{f.removed}" for f in seen.files]
    no_change = (
        NO_SNAPSHOTS if evidence.diffs is None else "No file has changed since the goal began."
    )
    diffs = sorted((evidence.diffs or {}).items(), key=lambda item: len(item[1]))
    source = [diff for path, diff in diffs if path not in evidence.test_paths]
    wide = [evidence.wide_diffs.get(p, diff) for p, diff in diffs if p not in evidence.test_paths]
    tests = [diff for path, diff in diffs if path in evidence.test_paths]
    return [
        _Section("user_messages", messages[::-1], noun="message", newest_first=True),
        _Section("what_the_goal_refers_to", evidence.references, weight=3),
        _Section("checks", checks, "There is no check.", 3, "check"),
        _Section("files_changed", files, no_change, noun="file"),
        _Section("other_facts", facts, noun="fact"),
        _Section("diff", source, weight=14, noun="diff", fuller=wide),
        _Section("diff_of_tests", tests, weight=3, noun="diff"),
    ]


def _check(result: CheckResult) -> str:
    lines = [f"$ {result.command}", check_facts(result)]
    lines += ["It also passed before the work."] if result.passed_before else []
    if tests := result.tests:
        for title, names in (
            ("Broken by the work", [test.name for test in tests.broken]),
            ("Failing now, and not by the work's doing", tests.old_failures),
            ("Failed at the start, and pass now", tests.fixed),
        ):
            lines += [f"{title}: {', '.join(names[:NAMES_SHOWN])}"] if names else []
    return "\n".join([*lines, result.output])


def _objection_sections(evidence: Evidence, for_examiner: bool) -> list[_Section]:
    if not (last := evidence.goal.examination):
        return []
    states = (
        ("Open", last.objections),
        ("Fixed", last.fixed),
        ("Overruled by the user", last.accepted),
    )
    items = [f"What was tried: {last.summary}"] if for_examiner and last.summary else []
    items += (
        f"{state}: {each.problem}\n$ {each.command}\n{each.output if state == 'Open' else ''}"
        for state, objections in states
        for each in objections
    )
    tag = "your_last_round" if for_examiner else "examiners_objections_before_this_turn"
    return [_Section(tag, items, weight=2, noun="objection")]


def _agent_sections(evidence: Evidence) -> list[_Section]:
    """Returns the sections that only the judge gets. They must not influence the examiner."""
    goal, activity, proof = evidence.goal, evidence.activity, evidence.seen.proof or Proof()
    new_tests = [
        f"{test.path} {test.name}: {RESULT_NAMES[test.result]}"
        for test in sorted(proof.new_tests, key=lambda test: test.result == "fails_before")
    ]
    actions = [_action(action, evidence) for action in reversed(activity.actions)]
    previous = goal.review.verdict if goal.review else None
    report = [activity.report] if activity.report else []
    return [
        _Section("test_changes", list(_test_changes(evidence, proof)), weight=8, noun="change"),
        _Section("new_tests_on_the_old_code", new_tests, noun="test"),
        _Section("leads_to_look_into", evidence.leads, noun="lead"),
        _Section(
            "commands",
            actions,
            "The agent ran no command.",
            weight=3,
            noun="earlier command",
            unlisted=activity.actions_forgotten,
            newest_first=True,
        ),
        _Section("background_jobs_still_running", evidence.jobs, noun="job"),
        _Section(
            "previous_verdict", [f"{previous.verdict}: {previous.reason}"] if previous else []
        ),
        _Section("agent_report_unverified_claim", report, "The agent said nothing.", 2),
    ]


def _test_changes(evidence: Evidence, proof: Proof) -> Iterator[str]:
    """Yields the changes with their numbers. Those that need the judge's approval come first."""
    proved = {change.key: change for change in proof.changes}
    wanted = {change.key for change in proof.changes if change.outcome == "behaviour"}
    numbered = enumerate(evidence.seen.numbered, 1)
    for number, found in sorted(numbered, key=lambda item: item[1].key not in wanted):
        lines = [f"{number}. {found.path}: {found.summary}"]
        if is_accepted(evidence.goal, found):
            lines.append("The user accepted this.")
        if change := proved.get(found.key):
            lines.append(f"Running shows that it is {OUTCOME_NAMES[change.outcome]}. {change.why}")
        yield "\n".join(filter(None, [*lines, found.excerpt]))


def _action(action: Action, evidence: Evidence) -> str:
    """Edits are there for the order of things, since the diff has their content."""
    output = "" if action.kind == "edit" and evidence.diffs is not None else action.output
    if action.turn < evidence.goal.total.turns:
        output = clip(output, OLD_OUTPUT_CHARACTERS)
    if action.kind != "command":
        failed = "" if action.ok else " (failed)"
        return f"[turn {action.turn}] {action.tool} {action.summary}{failed}\n{output}".rstrip()
    status = "" if action.ok and action.exit_code is None else f"{ending(action.exit_code)}\n"
    return f"[turn {action.turn}] $ {action.summary}\n{status}{output}"


def _fit(section: _Section, room: int) -> str:
    kept = _as_many_as_fit(section.items, room, lambda item: min(len(item), SMALLEST_ITEM) + 2)
    shares = _share([len(item) for item in kept], [1] * len(kept), room - 2 * len(kept))
    shown = [clip(item, share) for item, share in zip(kept, shares, strict=True)]
    spare = room - sum(len(item) + 2 for item in shown)
    for index, fuller in enumerate(section.fuller[: len(shown)]):
        if (growth := len(fuller) - len(shown[index])) <= spare:
            shown[index], spare = fuller, spare - growth
    if left_out := len(section.items) - len(kept) + section.unlisted:
        shown.append(f"[{count(left_out, section.noun)} left out]")
    if section.newest_first:
        shown.reverse()
    separator = "\n\n" if any("\n" in item for item in shown) else "\n"
    return separator.join(shown) or section.empty


def _as_many_as_fit(items: Sequence[str], room: int, size: Callable[[str], int]) -> Sequence[str]:
    for index, item in enumerate(items):
        room -= size(item)
        if room < 0:
            return items[: max(index, 1)]
    return items


def _share(sizes: Sequence[int], weights: Sequence[int], room: int) -> list[int]:
    """Splits the room by weight, passing on what a small part does not need."""
    shares = [0] * len(sizes)
    weight_left = sum(weights)
    for index in sorted(range(len(sizes)), key=lambda n: sizes[n] / weights[n]):
        shares[index] = min(sizes[index], max(room, 0) * weights[index] // weight_left)
        room -= shares[index]
        weight_left -= weights[index]
    return shares
