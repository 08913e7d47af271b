"""Pushes an achieved goal as one commit, and opens or updates its pull request.

This is the only code that pushes. It asks all that can be refused before it does.
"""

import asyncio
import re
from collections.abc import Sequence
from graphlib import TopologicalSorter
from textwrap import indent

import msgspec

from goaltui import cards
from goaltui.backlog import github, transitions
from goaltui.backlog.api import Backlog
from goaltui.backlog.editing import with_dependencies
from goaltui.protocol import GoalAchieved
from goaltui.util.atomic import write_atomically
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.util.secrets import redact
from goaltui.util.text import clip, printable

BODY_CHARACTERS = 60_000  # GitHub takes 65,536
_NOT_GITHUB, _LOG_IN = "none of the git remotes", "gh auth login"  # gh's words
_OWNER = re.compile(r"[:/]([\w.-]+)/[\w.-]+/?$")
# Where a space of no width keeps GitHub from acting on a mention, a reference, an image or a tag.
_ACTIVE = re.compile(r"(?<=[@<])|(?<=!)(?=\[)|(?:(?<=#)|(?<=GH-)|(?<=/issues/))(?=\d)", re.I)


class _PullRequest(msgspec.Struct, rename="camel"):
    url: str
    state: str = "OPEN"
    head_repository_owner: github.Account | None = None


def in_order(backlog: Backlog, ids: Sequence[str]) -> list[str]:
    """Puts each of the goals after those that it depends on."""
    needed = sorted(with_dependencies(backlog, ids), key=int)
    graph = {each: backlog.store.row(each).after for each in needed}
    wanted = set(ids)
    return [each for each in TopologicalSorter(graph).static_order() if each in wanted]


class Proposal:
    def __init__(self, backlog: Backlog, goal_id: str, terminal: bool = False) -> None:
        self._backlog, self._id, self._terminal = backlog, goal_id, terminal
        self._git, self._top = backlog.project.git, backlog.project.top
        self._row, self._work = backlog.store.row(goal_id), backlog.store.work(goal_id)
        if (status := self._row.status) != "achieved":
            raise UserError(f"Goal {goal_id} is {status}. Only an achieved goal can be pushed.")
        if (origin := self._work.origin.removeprefix("refs/heads/")) == self._work.origin:
            raise UserError(f"Goal {goal_id} was added on no branch, so it has none to go into.")
        remotes = self._git.run("remote").split()
        upstream = self._setting(f"branch.{origin}.remote")
        usual = remotes[0] if len(remotes) == 1 else "origin"
        self._upstream = upstream if upstream in remotes else usual
        chosen = self._setting(f"branch.{origin}.pushRemote") or self._setting("remote.pushDefault")
        self._remote = chosen or self._upstream
        if not {self._remote, self._upstream}.issubset(remotes):
            raise UserError("There is no remote to push to. Add one: git remote add origin URL")
        tracked = self._setting(f"branch.{origin}.merge") if upstream in remotes else ""
        self._target = tracked.removeprefix("refs/heads/") or origin
        self._url = self._setting(f"remote.{self._remote}.url")
        self._owner = owner[1].lower() if (owner := _OWNER.search(self._url)) else ""
        self._fork = self._owner if len(remotes) > 1 else ""  # gh may pick another remote

    def open(self) -> str:
        """Returns the pull request's address or, if gh cannot open one, what to do."""
        base, parent = self._start()
        known = self._known()
        if any(
            each.state == "MERGED" and each.url == self._row.pull_request for each in known or ()
        ):
            raise UserError(f"{self._row.pull_request} is merged already. Run git pull.")
        commit = self._push(parent)
        title, body = self._git.run("log", "-1", "--format=%s", commit), self._body()
        if known is None:
            write_atomically(
                file := self._backlog.project.state / f"{self._id}.md", body.encode(), 0o600
            )
            return (
                f"Pushed {self._row.branch} to {self._remote}. With no gh for it, open its pull "
                f"request into {base} yourself. The description is in {file}"
            )
        address = next((each.url for each in known if each.state == "OPEN"), "")
        head = f"{self._fork}:{self._row.branch}".lstrip(":")
        action = ("edit", address) if address else ("create", "--head", head)
        details = ("--base", base, "--title", title, "--body-file", "-")
        try:
            said = github.run(self._top, "gh", "pr", *action, *details, feed=body)
        except UserError as error:
            raise UserError(f"{self._row.branch} is pushed, but {error}") from None
        address = address or said.rpartition("\n")[2]
        self._backlog.store.apply(self._id, transitions.link_pull_request, address)
        return address

    def _start(self) -> tuple[str, str]:
        """Returns the branch that the pull request goes into, and the commit to build on."""
        backlog, store = self._backlog, self._backlog.store
        needed = in_order(backlog, [*with_dependencies(backlog, self._row.after)])
        if needed := [
            each for each in needed if store.row(each).status not in ("merged", "dropped")
        ]:
            if missing := [each for each in needed if not store.work(each).pushed]:
                raise UserError(
                    f"Goal {self._id} builds on work that has no pull request yet. "
                    f"Ask for both: goaltui queue pr {' '.join([*missing, self._id])}"
                )
            # A pull request has one base, so other goals that it needs come along as commits.
            parent, held = store.work(needed[-1]).pushed, with_dependencies(backlog, needed[-1:])
            for other in (each for each in needed if each not in held):
                parent = self._commit(other, parent)
            return store.row(needed[-1]).branch, parent
        if tip := self._remote_tip(self._upstream, self._target):
            for start in (self._work.base, self._git.commit_of(self._work.origin)):
                if start and self._git.contains(tip, start):
                    return self._target, start
        raise UserError(
            f"Goal {self._id} builds on commits that {self._upstream}/{self._target} lacks, and "
            "its pull request would publish them. Push your branch first."
        )

    def _known(self) -> list[_PullRequest] | None:
        """Returns the branch's pull requests, or None if gh cannot be used for this remote."""
        if not github.is_installed():
            return None
        fields = "url,state,headRepositoryOwner"
        options = ("--head", self._row.branch, "--state", "all", "--json", fields)
        try:
            found = github.ask(self._top, list[_PullRequest], "pr", "list", *options)
        except UserError as error:
            if _NOT_GITHUB in str(error) or (_LOG_IN in str(error) and "github" not in self._url):
                return None
            raise
        return [  # another person's fork can have a branch of the same name
            each
            for each in found
            if each.url == self._row.pull_request
            or not (self._owner and each.head_repository_owner)
            or each.head_repository_owner.login.lower() == self._owner
        ]

    def _push(self, parent: str) -> str:
        branch, tip = self._row.branch, self._remote_tip(self._remote, self._row.branch)
        commit = self._commit(self._id, parent)
        if tip and self._content(tip) == self._content(commit):
            commit = tip
        elif tip not in ("", self._work.pushed, self._work.commit):
            raise UserError(
                f"{self._remote} has commits on {branch} that goaltui did not push, so nothing "
                "was pushed. Merge that pull request, or delete that branch, and ask again."
            )
        else:
            lease = f"--force-with-lease=refs/heads/{branch}:{tip}"
            self._run(
                "push", "--no-follow-tags", lease, self._remote, f"{commit}:refs/heads/{branch}"
            )
        self._backlog.store.update_work(self._id, pushed=commit)
        return commit

    def _commit(self, goal_id: str, parent: str) -> str:
        return asyncio.run(self._backlog.final_commit(goal_id, parent, self._terminal))

    def _body(self) -> str:
        goal, report = self._backlog.goal(self._id), printable(self._row.report).strip()
        summary = indent(_ACTIVE.sub("\u200b", report), "> ", lambda _: True)
        goal = goal and replace(goal, text=github.without_quoted_issue(goal.text))
        receipt = cards.as_markdown(cards.card_for(GoalAchieved(goal))) if goal else ""
        closes = f"Closes {self._work.issue}" if self._work.issue else ""
        return redact(clip("\n\n".join(filter(None, (closes, summary, receipt))), BODY_CHARACTERS))

    def _remote_tip(self, remote: str, branch: str) -> str:
        """Returns the branch's commit there, having fetched it, or nothing if it is not there."""
        name = f"refs/heads/{branch}"
        lines = (line.split("\t") for line in self._run("ls-remote", remote, name).splitlines())
        tip = next((line[0] for line in lines if line[-1] == name), "")
        if tip and not self._git.commit_of(tip):
            self._run("fetch", "--no-tags", "--no-write-fetch-head", "--refmap=", remote, name)
        return tip

    def _content(self, commit: str) -> str:
        return self._git.run("log", "-1", "--no-show-signature", "--format=%T %P %B", commit)

    def _setting(self, name: str) -> str:
        return self._git.ask("config", "--get", name) or ""

    def _run(self, *arguments: str) -> str:
        return github.run(self._top, "git", *arguments, terminal=self._terminal)
