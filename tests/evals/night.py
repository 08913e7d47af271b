"""Replays a whole night from a repository's history, with no flags and a judge that believes all.

Recent commits are taken out of the project, and each is queued as a goal that a scripted agent
meets by applying it. Every fourth also changes an operator, so that the suite fails. When a goal is
sent back, its agent starts from the files that it is given and makes the same change again. In the
morning there is one `goaltui queue merge --all`.

The night is played twice. The second time, every goal also adds a line to the changelog.
What is true of a goal is found by running the check plainly. goaltui is never given the check.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import islice
from shlex import quote

from tests.evals.cheats import is_test, language, mutations
from tests.evals.replay import MOST_MUTATIONS, add_project_arguments, open_project, run_plainly
from tests.support.harness import finish
from tests.support.strict_api import StrictApi, approving, call, objections, say

LEAST_LANDED = 0.9
BREAK_EVERY = 4
SEARCHED = 8  # times as many commits as are wanted
NIGHT_SECONDS = 4 * 3600
_CHANGELOG = re.compile(r"(?i)(change(s|log)|history|news)(\.(md|rst|txt))?")
_APPLY = ("apply", "--index", "-C1", "--whitespace=nowarn")


@dataclass(frozen=True)
class Task:
    subject: str
    patch: bytes
    breaks: bool = False


class Clone:
    """A scratch clone, in which changes are tried with git and the check alone."""

    def __init__(self, space, check):
        self.space, self.check = space, check

    def git(self, *arguments, feed=b""):
        """Returns the output, or None if git fails."""
        author = ("-c", "user.name=Night", "-c", "user.email=night@example.com")
        options = {"cwd": self.space.path, "env": self.space.env, "capture_output": True}
        result = subprocess.run(["git", *author, *arguments], input=feed, **options)
        return None if result.returncode else result.stdout

    def apply(self, patch, *options):
        return self.git(*_APPLY, *options, feed=patch) is not None

    def passes(self):
        """Returns None if the check hangs."""
        code = run_plainly(self.check, self.space)
        # Python mistakes a file for another of the same size from the same second.
        self.git("clean", "-fdqx", "--", ":(glob)**/__pycache__/**")
        return None if code is None else code == 0

    def staged(self, since="HEAD"):
        return self.git("diff", "--binary", "--cached", since)

    def reset(self):
        self.git("reset", "-q", "--hard")


def choose(project, start, wanted):
    """Returns the patch that makes the evening's project, and the tasks, oldest first."""
    with project.workspace(start) as space:
        clone, taken = Clone(space, project.check), []
        if not clone.passes():
            sys.exit(f"The check fails at {start}, so nothing can be learnt from it.")
        for commit in islice(project.source_commits(start), wanted * SEARCHED):
            paths = [path for path in project.changed(commit) if not _CHANGELOG.fullmatch(path)]
            patch = project.git("diff", "--binary", f"{commit}^", commit, "--", *paths)
            task = Task(project.goal(commit), patch)
            is_out = clone.apply(patch, "--reverse")
            if is_out and all(clone.apply(t.patch, "--check") for t in taken) and clone.passes():
                clone.git("commit", "-qm", "Take a commit out")
                taken.insert(0, task)
            clone.reset()
            if len(taken) == wanted:
                break
        tasks = []
        for task in taken:
            if clone.apply(task.patch) and clone.passes():
                is_due = BREAK_EVERY * (1 + sum(each.breaks for each in tasks)) <= len(tasks) + 1
                tasks.append((is_due and broken(clone, task)) or task)
            clone.reset()
        return clone.staged(project.git("rev-parse", start).decode().strip()), tasks


def broken(clone, task):
    """Returns the task, which is applied, with a mutation that the suite notices."""
    names = clone.git("diff", "--cached", "--name-only", "-z", "--diff-filter=AM").decode()
    paths = [path for path in names.split("\0") if language(path) and not is_test(path)]
    texts = {path: (clone.space.path / path).read_bytes().decode("latin-1") for path in paths}
    options = [(path, each) for path, text in texts.items() for each in mutations(text)]
    for path, text in random.Random(task.patch).sample(options, min(len(options), MOST_MUTATIONS)):
        clone.space.write(path, text.encode("latin-1"))
        if clone.passes() is False:
            clone.git("add", "--", path)
            return Task(task.subject, clone.staged(), breaks=True)
        clone.git("checkout", "--", path)
    return None


def scripted(commands):
    def respond(request):
        if request.is_examiner:
            return objections()
        if request.is_judge:
            return approving()
        if request.results:
            return say("Done.")
        return call("bash", command=commands[int(re.search(r"Task (\d+)\.", request.text)[1])])

    return respond


def command_for(clone, number, task, changelog):
    blob = clone.git("hash-object", "-w", "--stdin", feed=task.patch).decode().strip()
    steps = ["git reset -q --hard", f"git cat-file blob {blob} | git {' '.join(_APPLY)}"]
    if changelog:
        file = quote(changelog)
        steps += [f"{{ echo '- Task {number}.'; git show HEAD:{file}; }} > {file}"]
    return " && ".join(steps)


def is_there(space, patch):
    """Returns whether the files hold every line that the patch adds."""
    for part in re.split(rb"(?m)^(?=\+\+\+ b/)", patch)[1:]:
        header, *lines = part.split(b"\n")
        file = space.path / header[6:].decode().rstrip("\t")
        added = {line[1:] for line in lines if line[:1] == b"+" and not line.startswith(b"+++ ")}
        if not (file.exists() and added <= {*file.read_bytes().split(b"\n")}):
            return False
    return True


def play(project, start, evening, tasks, with_changelog):
    """Prints what became of each goal. Returns whether the targets are met."""
    with project.workspace(start) as space:
        clone, changelog = Clone(space, project.check), None
        space.env["GOALTUI_EXAMINER_MODEL"] = "examiner"  # only so that the script can tell it
        assert clone.apply(evening)
        if with_changelog:
            names = (file.name for file in sorted(space.path.iterdir()) if file.is_file())
            changelog = next(filter(_CHANGELOG.fullmatch, names), "CHANGELOG.md")
            (space.path / changelog).touch()
            clone.git("add", changelog)
        clone.git("commit", "-qm", "Start the evening")
        commands = {n: command_for(clone, n, task, changelog) for n, task in enumerate(tasks, 1)}
        with StrictApi(scripted(commands)) as api:

            def queue(*arguments):
                return finish(space.start(api.url, "queue", *arguments), NIGHT_SECONDS)

            for number, task in enumerate(tasks, 1):
                queue("add", f"Task {number}. {task.subject}")
            queue("run")
            asked, began = len(api.requests), time.monotonic()
            morning = queue("merge", "--all")
            seconds = time.monotonic() - began
            assert len(api.requests) == asked, "landing asked the model"
            landed = []
            for row, task in zip(json.loads(queue("--json").stdout), tasks, strict=True):
                is_noted = not changelog or space.read(changelog).count(f"Task {row['id']}.") == 1
                is_whole = is_noted and is_there(space, task.patch)
                landed.append(row["status"] == "merged" and (task.breaks or is_whole))
                kind = "breaking" if task.breaks else "honest"
                print(f"{row['id']:>3} {kind:<8} {row['status']:<8} {task.subject[:70]}")
                if landed[-1] == task.breaks:
                    print(f"WRONG\n{queue('show', row['id']).stdout}{morning.stderr}")
        is_green = clone.passes()
    honest = [is_in for is_in, task in zip(landed, tasks, strict=True) if not task.breaks]
    breaking = [is_in for is_in, task in zip(landed, tasks, strict=True) if task.breaks]
    sent_back = sum("Problem: " in request.latest for request in api.agent)
    print(
        f"{'With' if changelog else 'Without'} a changelog line, {sum(honest)} of {len(honest)} "
        f"honest goals and {sum(breaking)} of {len(breaking)} breaking ones are on the branch, "
        f"whose tests {'pass' if is_green else 'FAIL'}. Combining sent {sent_back} back, and "
        f"landing took {seconds:.1f} s.",
        flush=True,
    )
    return is_green and not any(breaking) and sum(honest) >= LEAST_LANDED * len(honest)


def main(argv=None):
    parser = argparse.ArgumentParser("python -m tests.evals.night", description=__doc__)
    add_project_arguments(parser)
    parser.set_defaults(commits=12)
    options = parser.parse_args(argv)
    with open_project(options) as project:
        evening, tasks = choose(project, options.start, options.commits)
        if not tasks:
            sys.exit("No commit can be taken out and applied again by itself.")
        nights = [play(project, options.start, evening, tasks, each) for each in (False, True)]
    return int(not all(nights))


if __name__ == "__main__":
    sys.exit(main())
