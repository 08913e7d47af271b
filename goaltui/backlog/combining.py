"""The final review of a queued goal: its commit, on top of the goals that were achieved before."""

from contextlib import suppress
from pathlib import Path

from goaltui.backlog.chain import Chain
from goaltui.backlog.goal_branch import GoalBranch
from goaltui.backlog.hooks import Refused, open_hooks
from goaltui.backlog.keeping import files_in
from goaltui.backlog.rows import Feedback
from goaltui.backlog.store import Store
from goaltui.backlog.trial import Failure, Trials
from goaltui.checkout.merging import with_markers
from goaltui.util.records import replace
from goaltui.util.text import one_line
from goaltui.util.threads import to_the_end

# Each becomes a subgoal, so it must stay true whatever is dropped later.
TOGETHER = (
    "If other work was merged into this worktree, this goal and that work both keep their meaning, "
    "and no conflict marker is left."
)
COMMITTED = (
    "The work needs no new file that git ignores and no package that the project does not list, "
    "and the pre-commit hook accepts it."
)


def feedback_for(
    failure: Failure, onto: str = "", beside: dict[str, str] | None = None
) -> Feedback:
    """Returns what the agent is told. With `onto`, its work is first moved on top of that."""
    situation = (
        "Other finished work is now the HEAD of this worktree, and yours lies on top, uncommitted. "
        "In a conflict, the upper half is theirs. Your work"
        if onto
        else "Your work was committed, and checked in a clean copy. It"
    )
    return Feedback(
        requirement=TOGETHER if onto else COMMITTED,
        output=f"{situation} {failure.cause}.\n{failure.output}".strip(),
        commit=onto,
        beside=beside or {},
        cause=f"It {failure.cause}.",
    )


async def combine(trials: Trials, store: Store, goal_id: str) -> Feedback | None:
    """Returns what the agent must fix, if anything. The caller holds the queue's combining lock."""
    project, work = trials.project, store.work(goal_id)
    git, settled = project.git, work.current_settlement
    base, tip = (settled.base, settled.commit) if settled else (work.base, work.commit)
    again = (base, settled.beside) if settled else ("", {})
    if marked := await to_the_end(with_markers, git, base, tip):
        return feedback_for(Failure.conflict("other work", marked), base, again[1])
    if refused := await _pre_commit(trials, store, goal_id, base, tip):
        return feedback_for(refused, *again)

    before = await to_the_end(_achieved_before, trials, store, goal_id)
    chain, conflicts = await to_the_end(before.add, goal_id)
    beside = {each: chain.works[each].commit for each in before.ids}
    if conflicts:
        failure = Failure.conflict(_others(before, conflicts, trials), conflicts)
        return feedback_for(failure, before.head, beside)
    if not (failed := await trials.failure(chain, [goal_id])):
        return None
    # If the goal's own commit fails too, the fix belongs on its branch.
    alone = await to_the_end(lambda: Chain(git, store, work.base).add(goal_id)[0])
    if not (own := failed if before.head == work.base else await trials.failure(alone, [goal_id])):
        cause = f"{failed.cause} together with {_others(before, (), trials)}"
        return feedback_for(replace(failed, cause=cause), before.head, beside)
    kept = store.row(goal_id).kept
    if left_out := kept and one_line(", ".join(files_in(Path(kept))), 1_000):
        own = replace(own, output=f"{own.output}\nGit ignores these files of yours: {left_out}")
    return feedback_for(own)


def _achieved_before(trials: Trials, store: Store, goal_id: str) -> Chain:
    git, work = trials.project.git, store.work(goal_id)
    chain = Chain(git, store, git.commit_of(work.origin) or git.run("rev-parse", "HEAD"))
    achieved = [each for each, row in chain.rows.items() if row.status == "achieved"]
    needed = chain.needs(goal_id)
    peers = [each for each in achieved if chain.works[each].origin == work.origin]
    chain = chain.with_all([*peers, *needed])
    # If what it builds on does not fit there, that is not this goal's to settle.
    return Chain(git, store, work.base) if chain.lacks(goal_id) else chain


def _others(chain: Chain, files: tuple[str, ...], trials: Trials) -> str:
    git = trials.project.git
    ids = [
        link.goal_id
        for link in chain.links
        if not files or {*files} & {*git.changed_paths(link.parent, link.commit)}
    ]
    return f"goal{'s' * (len(ids) > 1)} {', '.join(ids)}" if ids else "the newer commits"


async def _pre_commit(
    trials: Trials, store: Store, goal_id: str, base: str, tip: str
) -> Failure | None:
    """Runs the user's hook on the work, and keeps what it formats."""
    git = trials.project.git
    async with open_hooks(trials, base, [goal_id], at_night=True) as hooks:
        if not hooks or base == tip:
            return None
        tree = await to_the_end(git.tree_of, tip)
        try:
            formatted, _ = await hooks.run(base, tree)
        except Refused as refused:
            # If it also refuses an empty change, it lacks something in the sandbox.
            with suppress(Refused):
                await hooks.run(base, await to_the_end(git.tree_of, base))
                return refused.failure
            return None
        if formatted != tree:
            await to_the_end(GoalBranch(trials.project, store, goal_id).amend, formatted)
        return None
