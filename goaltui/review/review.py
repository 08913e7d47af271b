"""The one review. Sessions, `verify` and merges all call it, and it is blind to the author."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from goaltui.checkout.checks import shortened
from goaltui.checkout.copies import Copies, Version
from goaltui.goal.decision import Observation, decide, is_done, is_ready_for_proof
from goaltui.goal.state import Goal, Mark, Review, Verdict
from goaltui.proof.prover import Prover
from goaltui.proof.runner import SharedCopy
from goaltui.review.activity import Activity
from goaltui.review.evidence import Evidence
from goaltui.review.panel import Panel
from goaltui.review.work import Work, add_changes
from goaltui.util.text import one_line
from goaltui.util.threads import abandonable


@dataclass(frozen=True, slots=True)
class Bench:
    """Where a review runs its commands, and who looks at the work."""

    copies: Copies
    prover: Prover
    on_progress: Callable[[str], None]
    panel: Panel | None = None  # None: no model is asked, and running alone decides


@dataclass(frozen=True, slots=True)
class Reviewed:
    verdict: Verdict  # as the judge gave it
    work: Work
    review: Review  # what counts

    @property
    def is_done(self) -> bool:
        return self.review.verdict.verdict == "done"


async def review(bench: Bench, base: str, tree: str, goal: Goal) -> Reviewed:
    """Reviews the change between two snapshots, which are stored under the goal's id."""
    copy, results = SharedCopy(bench.copies, tree), []
    rewritten: dict[str, str] = {}
    try:
        for command in goal.checks:
            bench.on_progress(f"checking: {one_line(command, 80)}")
            run = await copy.run(command, Version(tree))
            results.append(run.result)
            rewritten |= run.rewritten
    finally:
        await copy.aclose()
    bench.prover.record(tree, results)
    seen = Observation(
        tuple(map(shortened, results)), strict_tests=bench.copies.settings.strict_tests
    )
    work = Work(Evidence(goal, seen, Activity(), None))
    work = await abandonable(
        add_changes, work, bench.copies.snapshots, base, tree, tree, (), rewritten
    )
    passed = all(result.passed for result in results)
    return await assess(bench if passed else replace(bench, panel=None), work)


async def assess(bench: Bench, work: Work) -> Reviewed:
    """Asks the judge. After `done` it runs the proof, and then the examiner."""
    goal, panel, snapshots = work.goal, bench.panel, bench.copies.snapshots
    marks = tuple(Mark(number, True) for number in range(len(goal.criteria)))
    verdict = await panel.judge(work, snapshots) if panel else Verdict("done", criteria=marks)
    if work.trees and is_ready_for_proof(goal, verdict, work.seen):
        proof = await bench.prover.prove(*work.trees, goal.checks, work.report, bench.on_progress)
        work = work.with_proof(proof)
        if panel and _judge_should_see_proof(verdict, work):
            verdict = await panel.judge(work, snapshots)
    if panel and is_done(goal, verdict, work.seen):
        work = await panel.examine(work, bench.copies)
    return Reviewed(verdict, work, decide(goal, verdict, work.seen))


def _judge_should_see_proof(verdict: Verdict, work: Work) -> bool:
    """Returns whether the proof found a change to approve, or a new test that proves nothing."""
    proof, review = work.seen.proof, decide(work.goal, verdict, work.seen)
    assert proof is not None
    may_approve = not work.seen.strict_tests and any(
        proof.change(finding.key).outcome == "behaviour"
        for finding in (*review.findings, *review.approved)
    )
    return may_approve or any(test.result == "passes_both_ways" for test in proof.new_tests)
