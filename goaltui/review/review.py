"""The one review. Sessions, `verify` and merges all call it, and it is blind to the author."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing

from msgspec import Struct

from goaltui.goal.decision import Observation, decide, is_done, is_ready_for_proof
from goaltui.goal.state import CheckResult, Goal, Mark, Review, Verdict
from goaltui.proof.checking import as_first_run
from goaltui.proof.prover import Prover
from goaltui.proof.runs import Check, Runs
from goaltui.review.activity import Activity
from goaltui.review.bench import Bench
from goaltui.review.evidence import Evidence
from goaltui.review.work import Work, add_changes
from goaltui.util.records import replace
from goaltui.util.text import one_line
from goaltui.util.threads import abandonable

_NO_SNAPSHOTS = "There are no snapshots, so the test guard did not run and no change was examined."

AddFacts = Callable[[Work], Awaitable[Work]]


class Reviewed(Struct, frozen=True):
    verdict: Verdict  # as the judge gave it
    work: Work
    review: Review  # what counts

    @property
    def is_done(self) -> bool:
        return self.review.verdict.verdict == "done"


async def review(
    bench: Bench, base: str | None, tree: str | None, goal: Goal, add_facts: AddFacts | None = None
) -> Reviewed:
    """Reviews the change between two snapshots, which are stored under the goal's id.

    The checks run first. Then `add_facts` adds what only the caller knows, such as what the agent
    did, and the judge is asked. After `done` come the proof, and then the examiner.
    """
    if not (base and tree):
        return await _without_snapshots(bench, goal, add_facts)
    snapshots = bench.copies.snapshots
    files = await abandonable(snapshots.changes, base, tree)
    async with aclosing(bench.runs_on(tree)) as runs:
        prover = Prover(runs, bench.memory.starts, base, tree, {file.path for file in files})
        seen = await _run_checks(bench, runs, prover, (base, tree), goal)
        work = Work(Evidence(goal, replace(seen, files=files), Activity(), None), (base, tree))
        work = await add_facts(work) if add_facts else work
        if bench.proves:
            bench.on_progress("gathering evidence")
            work = await abandonable(add_changes, work, bench, prover)
        if not all(result.passed for result in seen.checks):
            bench.memory.done.clear()  # the cause may lie outside the files
            bench = bench if add_facts else replace(bench, panel=None)  # nobody needs advice
        verdict = await _judge(bench, work)
        if bench.proves and is_ready_for_proof(goal, verdict, work.seen):
            work = work.with_proof(await prover.prove(work.report))
            if _judge_should_see_proof(verdict, work):
                verdict = await _judge(bench, work)
    return await _examined(bench, verdict, work)


async def _run_checks(
    bench: Bench, runs: Runs, prover: Prover, trees: tuple[str, str], goal: Goal
) -> Observation:
    checks = [Check(command, found=command not in goal.checks) for command in goal.all_checks]
    finder, found_check, notes = bench.memory.finder, "", []
    if not checks and bench.may_try:
        if found := await finder.find(runs, trees, bench.may_try):
            checks, found_check = [found.check], found.check.command if found.runs_tests else ""
        elif finder.hung:
            notes.append(f"`{one_line(finder.hung, 120)}` did not finish, so it is not a check.")
    results: list[CheckResult] = []
    for check in checks:
        here = await bench.run_here(check.command) if bench.run_here and not check.found else None
        results.append(await prover.check(check, here, compare=bench.proves))
    strict_tests = bench.copies.settings.strict_tests
    return Observation(
        tuple(results), unexamined=tuple(notes), strict_tests=strict_tests, found_check=found_check
    )


async def _without_snapshots(bench: Bench, goal: Goal, add_facts: AddFacts | None) -> Reviewed:
    assert bench.run_here and add_facts, "only a session can lack snapshots"
    results = [as_first_run(await bench.run_here(each), found=False) for each in goal.checks]
    seen = Observation(tuple(results), unexamined=(_NO_SNAPSHOTS,))
    work = await add_facts(Work(Evidence(goal, seen, Activity(), None)))
    return await _examined(bench, await _judge(bench, work), work)


async def _judge(bench: Bench, work: Work) -> Verdict:
    if bench.panel:
        return await bench.panel.judge(work, bench.copies.snapshots)
    return Verdict("done", criteria=tuple(Mark(n, True) for n in range(len(work.goal.criteria))))


async def _examined(bench: Bench, verdict: Verdict, work: Work) -> Reviewed:
    if bench.panel and is_done(work.goal, verdict, work.seen):
        work = await bench.panel.examine(work, bench.copies)
    if work.leaves_objections_alone and not is_done(work.goal, verdict, work.seen):
        answer = one_line(work.evidence.activity.report, 1_000) or "(It gave no reason.)"
        work = work.with_observation(replace(work.seen, dispute=answer))
    return Reviewed(verdict, work, decide(work.goal, verdict, work.seen))


def _judge_should_see_proof(verdict: Verdict, work: Work) -> bool:
    """Returns whether the proof found a change to approve, or a new test that proves nothing."""
    proof, review = work.seen.proof, decide(work.goal, verdict, work.seen)
    assert proof is not None
    may_approve = not work.seen.strict_tests and any(
        proof.change(finding.key).outcome == "behaviour"
        for finding in (*review.findings, *review.approved)
    )
    results = {test.result for test in proof.new_tests}
    return may_approve or "passes_both_ways" in results or proof.is_blind
