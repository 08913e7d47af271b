"""Reviews a chain of goals with all of their checks, and remembers which files passed."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from msgspec import Struct

from goaltui.backlog.chain import Chain
from goaltui.backlog.goal_branch import GoalBranch
from goaltui.backlog.project import Project
from goaltui.backlog.store import Store
from goaltui.checkout.worktree import Worktree
from goaltui.config import Settings
from goaltui.goal.state import CheckResult, Goal
from goaltui.review.bench import Bench
from goaltui.review.commits import open_bench, review_commit
from goaltui.sandbox.scratch import remove_tree
from goaltui.snapshots.contents import LARGEST_FILE
from goaltui.util import paths
from goaltui.util.records import replace
from goaltui.util.text import clip, one_line
from goaltui.util.threads import to_the_end

OUTPUT_CHARACTERS = 4_000
FILE_NAMES_CHARACTERS = 300


class Failure(Struct, frozen=True):
    cause: str  # it completes "It ..."
    output: str = ""
    check: str = ""

    @classmethod
    def conflict(cls, others: str, files: Sequence[str]) -> "Failure":
        named = one_line(", ".join(files), FILE_NAMES_CHARACTERS)
        return cls(f"conflicts with {others} in {named}")

    @classmethod
    def of(cls, result: CheckResult) -> "Failure":
        broken = result.tests.broken if result.tests else ()
        output = "\n".join(f"{test.name}\n{test.output}" for test in broken) or result.output
        cause = f"fails the check `{one_line(result.command, 200)}`"
        return cls(cause, clip(output.strip(), OUTPUT_CHARACTERS), result.command)


class Trials(AsyncExitStack):
    """One series of reviews. The caller holds the lock that goes with `name`."""

    def __init__(
        self,
        project: Project,
        store: Store,
        name: str,
        settings_of: Callable[[str], Settings],
        on_progress: Callable[[str], None],
        batch: str = "",
    ) -> None:
        super().__init__()
        self.project = project
        self.settings_of = settings_of
        self.on_progress = on_progress
        self._store = store
        self._name = name
        self._batch = batch
        self._benches: dict[str, Bench] = {}

    async def failure(self, chain: Chain, new: Collection[str]) -> Failure | None:
        """Runs the checks that have not yet passed on the chain's files.

        A check that belongs to none of the `new` goals counts only if it passed without them.
        """
        git, before = self.project.git, chain.links[-len(new)].parent
        tree, tree_before = [await to_the_end(git.tree_of, each) for each in (chain.head, before)]
        for ids in self._groups(chain):
            folder, goals = chain.works[ids[0]].folder, {each: self._goal(each) for each in ids}
            own = {check for each in ids if each in new for check in goals[each].checks}
            passed = self._store.passed(tree, folder)
            given = {c: None for goal in goals.values() for c in goal.checks if c not in passed}
            found = {goal.found_check for goal in goals.values() if not goal.checks} - {""}
            wanted = [Goal("", "", checks=tuple(given))] if given else []
            wanted += [Goal("", "", found_check=c) for c in found if _compared(c) not in passed]
            for goal in wanted:
                # The changes to tests were ruled on in each goal's own review.
                bench = replace(await self._bench(chain, ids[0]), proves=False)
                results = (await review_commit(bench, before, chain.head, goal)).review.checks
                for result in (result for result in results if not result.passed):
                    if result.found or result.command in own:
                        return Failure.of(result)
                    alone = Goal("", "", checks=(result.command,))
                    if (await review_commit(bench, before, before, alone)).is_done:
                        return Failure.of(result)
                good = [result.command for result in results if result.passed and not result.found]
                # Otherwise, a test that an earlier goal broke would pass for an old failure.
                known = self._store.passed(tree_before, folder)
                if before == chain.start or _compared(goal.found_check) in known:
                    good += [_compared(result.command) for result in results if result.found]
                self._store.note_passed(tree, folder, good)
        return None

    async def review_branch(
        self, chain: Chain, goal_id: str, base: str, tip: str
    ) -> Failure | None:
        """Reviews work that no judge has seen, so nothing in it may weaken the tests."""
        stored, allowed = self._goal(goal_id), chain.works[goal_id].allowed
        goal = Goal("", stored.text, (), stored.checks, found_check=stored.found_check)
        goal = replace(goal, accepted=allowed, allow_test_changes=stored.allow_test_changes)
        bench = await self._bench(chain.add(goal_id)[0], goal_id)
        reviewed = await review_commit(bench, base, tip, goal)
        if failed := [result for result in reviewed.review.checks if not result.passed]:
            return Failure.of(failed[0])
        found = "\n".join(f"{each.path}: {each.summary}" for each in reviewed.review.findings)
        return None if reviewed.is_done else Failure("weakens the tests", found)

    @asynccontextmanager
    async def worktree(self, name: str, commit: str, ids: Sequence[str]) -> AsyncIterator[Worktree]:
        """Checks out a commit for a while, with the packages that these goals installed."""
        worktree = self.project.worktree(f"{self._name}-{name}")
        folders = {".", *(self._store.work(each).folder for each in ids)}

        def remove() -> None:
            worktree.remove()
            for folder in folders:
                remove_tree(paths.workspace_state(worktree.root / folder))

        def make() -> None:
            remove()
            worktree.create(commit)
            for each in ids:
                GoalBranch(self.project, self._store, each).lend_packages(worktree)
            worktree.add_dependencies()

        try:
            await to_the_end(make)
            yield worktree
        finally:
            await to_the_end(remove)

    def _goal(self, goal_id: str) -> Goal:
        work = self._store.work(goal_id)
        return self._store.goal(goal_id) or Goal(goal_id, work.text, checks=work.checks)

    def _groups(self, chain: Chain) -> list[list[str]]:
        """Groups the goals whose checks can run together. Merged goals of this backlog count."""
        oldest = min(map(int, chain.ids))
        merged = [each for each, work in chain.works.items() if work.guards >= oldest]
        groups: dict[str, list[str]] = {}
        for each in (*reversed(chain.ids), *merged):
            groups.setdefault(self._key(each), []).append(each)
        return list(groups.values())

    def _key(self, goal_id: str) -> str:
        settings = replace(self.settings_of(goal_id), max_turns=1, max_cost=None, max_time=None)
        return f"{self._store.work(goal_id).folder}\0{settings}"

    async def _bench(self, chain: Chain, goal_id: str) -> Bench:
        with_packages = [each for each in chain.ids if chain.works[each].has_packages]
        # Copies are made from the user's checkout, unless only git can produce the right files.
        is_special = bool(with_packages) or await to_the_end(self._needs_git, chain.head)
        key = f"{self._key(goal_id)}\0{chain.head if is_special else ''}"
        if key not in self._benches:
            folder, original = chain.works[goal_id].folder, None
            workspace = self.project.top / folder
            if is_special or not workspace.is_dir():
                making = self.worktree(str(len(self._benches)), chain.head, with_packages)
                worktree = await self.enter_async_context(making)
                (workspace := worktree.root / folder).mkdir(parents=True, exist_ok=True)
                original = await to_the_end(self.project.original, worktree, folder)
            settings = self.settings_of(goal_id)
            bench = open_bench(workspace, settings, self.on_progress, original, self._batch)
            self._benches[key] = await self.enter_async_context(bench)
        return self._benches[key]

    def _needs_git(self, commit: str) -> bool:
        """Returns whether the commit moves a submodule, or has files that no snapshot can give."""
        git = self.project.git.using(GIT_LITERAL_PATHSPECS="0")
        converted = git.ask("grep", "-lE", "(filter|encoding)=", commit, "--", "*.gitattributes")
        limit = (f"--filter=blob:limit={LARGEST_FILE}", "--filter-print-omitted")
        large = git.run("rev-list", "--objects", "--quiet", *limit, commit, "--not", "HEAD")
        return bool(converted or large) or " 160000 " in git.run("diff", "--raw", "HEAD", commit)


def _compared(command: str) -> str:
    """Names a found check, which can pass though some tests fail, unlike a given one."""
    return f"compared\n{command}"
