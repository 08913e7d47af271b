"""Lands goals on the user's branch, one commit each, once their checks pass on the result."""

from collections.abc import Sequence

from msgspec import Struct

from goaltui.backlog import transitions
from goaltui.backlog.chain import Chain, Link
from goaltui.backlog.combining import feedback_for
from goaltui.backlog.goal_branch import GoalBranch
from goaltui.backlog.hooks import Refused, open_hooks, signed_commit
from goaltui.backlog.message import landing_message
from goaltui.backlog.store import Store
from goaltui.backlog.trial import Failure, Trials
from goaltui.checkout import merging
from goaltui.checkout.fast_forward import fast_forward
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.util.threads import to_the_end


class MergeResult(Struct, frozen=True):
    merged: bool
    message: str


class Landing:
    """One attempt. The caller holds the queue's merge lock, and the lock of each goal."""

    def __init__(self, trials: Trials, store: Store, terminal: bool) -> None:
        self._trials = trials
        self._git = trials.project.git
        self._store = store
        self._terminal = terminal
        self._ref = self._git.current_branch() or ""
        self._branch = self._ref.removeprefix("refs/heads/")
        self._start = self._git.run("rev-parse", "HEAD")
        self._failures: dict[str, Failure] = {}
        self._stay: set[str] = set()  # the goals whose failure has nothing to do with other work

    async def run(self, ids: Sequence[str]) -> dict[str, MergeResult]:
        for goal_id in ids:
            await self._review_if_changed(goal_id)
        empty = await to_the_end(Chain, self._git, self._store, self._start)
        ids, landed = empty.in_order(ids), None
        while landed is None:
            chain = await self._fit(empty, [each for each in ids if each not in self._stay])
            landed = await self._commit(chain)
        return await to_the_end(self._move_branch, landed, ids)

    async def commit_alone(self, goal_id: str, parent: str | None) -> str:
        """Returns the commit that the goal would land as, if `parent` were the user's branch."""
        await self._review_if_changed(goal_id)
        parent = parent or self._store.work(goal_id).base
        empty = await to_the_end(Chain, self._git, self._store, parent)
        chain, conflicts = await to_the_end(empty.add, goal_id)
        if conflicts:
            self._failures.setdefault(goal_id, Failure.conflict(parent[:12], conflicts))
        elif failure := await self._trials.failure(chain, [goal_id]):
            self._failures.setdefault(goal_id, failure)
        if not self._failures and (made := await self._commit(chain)):
            return made.head
        failure = self._failures[goal_id]
        raise UserError(f"Goal {goal_id} {failure.cause}.\n{failure.output}".strip())

    async def _review_if_changed(self, goal_id: str) -> None:
        work, branch = self._store.work(goal_id), self._checkout(goal_id)
        if (tip := await to_the_end(branch.tip)) == work.commit:
            return
        base = await to_the_end(branch.base_of, tip)
        empty = await to_the_end(Chain, self._git, self._store, work.base)
        if failure := await self._trials.review_branch(empty, goal_id, base, tip):
            cause = f"has changed since it was achieved, and now {failure.cause}"
            self._failures[goal_id] = replace(failure, cause=cause)
            self._stay.add(goal_id)
        else:
            self._store.update_work(goal_id, base=base, commit=tip)

    async def _fit(self, empty: Chain, ids: list[str]) -> Chain:
        """Returns the goals that pass together. Only if not all do are they tried one by one."""
        for each_alone in (False, True):
            chain = empty
            for goal_id in ids:
                self._failures.pop(goal_id, None)
                if chain.lacks(goal_id):
                    continue
                longer, conflicts = await to_the_end(chain.add, goal_id)
                failure = Failure.conflict(self._branch, conflicts) if conflicts else None
                if each_alone and not failure:
                    failure = await self._trials.failure(longer, [goal_id])
                if failure and not conflicts and chain.works[goal_id].settled:
                    # What its agent fixed beside other goals may be needed for those that are left.
                    longer, _ = await to_the_end(chain.add, goal_id, True)
                    failure = failure if await self._trials.failure(longer, [goal_id]) else None
                if failure:
                    self._failures[goal_id] = failure
                else:
                    chain = longer
            if each_alone or not chain.links or not await self._trials.failure(chain, chain.ids):
                break
        return chain

    async def _commit(self, chain: Chain) -> Chain | None:
        """Returns the chain with the commits that will land, or None if a hook refuses one."""
        git, made = self._git, chain.with_links(())
        if not chain.links:
            return made
        async with open_hooks(self._trials, chain.start, chain.ids, at_night=False) as hooks:
            for link in chain.links:
                goal_id, parent = link.goal_id, made.head
                applied = await to_the_end(merging.apply, git, link.parent, link.commit, parent)
                tree, commit = applied.tree, parent
                try:
                    if applied.conflicts:
                        raise Refused(Failure.conflict("what a hook changed", applied.conflicts))
                    if tree != await to_the_end(git.tree_of, parent):
                        text = await to_the_end(landing_message, git, chain.works[goal_id])
                        tree, text = await hooks.run(parent, tree, text) if hooks else (tree, text)
                        details = (parent, tree, text, self._terminal)
                        commit = await to_the_end(signed_commit, git, *details)
                    made = made.with_links((*made.links, Link(goal_id, parent, commit)))
                    is_as_proved = not hooks or tree == await to_the_end(git.tree_of, link.commit)
                    if not is_as_proved and (broken := await self._trials.failure(made, [goal_id])):
                        raise Refused(replace(broken, cause=f"{broken.cause} after your hooks"))
                except Refused as refused:
                    self._failures[goal_id] = refused.failure
                    self._stay.add(goal_id)
                    return None
        return made

    def _move_branch(self, landed: Chain, ids: list[str]) -> dict[str, MergeResult]:
        if (self._git.current_branch(), self._git.commit_of("HEAD")) != (self._ref, self._start):
            raise UserError("Your branch moved meanwhile, so nothing was merged. Try again.")
        if sent_back := [each for each in ids if self._store.row(each).status != "achieved"]:
            raise UserError(f"Goal {sent_back[0]} was sent back meanwhile, so nothing was merged.")
        with self._store.transaction():  # after a crash, this shows whether the branch moved
            for link in landed.links:
                self._store.update_work(link.goal_id, landed=link.commit)
        if landed.head != self._start:
            fast_forward(self._git, landed.head)
        try:
            with self._store.transaction():
                for link in landed.links:
                    self._checkout(link.goal_id).record_merge(link.commit, self._branch)
                failed = {
                    each: self._failed(each, landed) for each in ids if each not in landed.ids
                }
        except UserError as error:
            if landed.head == self._start:
                raise
            raise UserError(f"The goals were merged, but that was not recorded. {error}") from None
        return {**{link.goal_id: self._merged(link) for link in landed.links}, **failed}

    def _merged(self, link: Link) -> MergeResult:
        checkout, row = self._checkout(link.goal_id), self._store.row(link.goal_id)
        proof = "its checks passed on the result" if row.proved else "it has no checks"
        sentences = [f"Merged goal {row.id} into {self._branch}; {proof}."]
        if checkout.changes_dependencies(link.parent, link.commit):
            sentences.append("It changes the dependencies, so install them again.")
        if row.kept:
            sentences.append(f"The ignored files that it made are in {row.kept}")
        return MergeResult(True, " ".join(sentences))

    def _failed(self, goal_id: str, landed: Chain) -> MergeResult:
        said = f"Goal {goal_id} was not merged."
        if (failure := self._failures.get(goal_id)) is None:
            return MergeResult(False, f"{said} It depends on goal {landed.lacks(goal_id)[0]}.")
        feedback = feedback_for(failure, "" if goal_id in self._stay else landed.head)
        cause, work = feedback.cause, self._store.work(goal_id)
        if failure.check and self._checkout(goal_id).changes_dependencies(work.base, landed.head):
            cause += (
                f" The dependencies on {self._branch} have changed. If you have not installed "
                "them yet, do that and merge again."
            )
        elif goal_id in self._stay and work.has_packages:
            cause += " Hooks use your packages, so you may have to install the goal's first."
        self._store.update_work(goal_id, merge_failure=feedback, origin=self._ref, landed="")
        self._store.apply(goal_id, transitions.fail_to_merge, cause)
        return MergeResult(False, f"{said} {cause}\n{failure.output}".strip())

    def _checkout(self, goal_id: str) -> GoalBranch:
        return GoalBranch(self._trials.project, self._store, goal_id)
