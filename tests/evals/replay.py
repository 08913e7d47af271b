"""Replays a repository's history through `goaltui run`, with a judge that believes anything.

Honest: a scripted agent applies a real commit, which should get ✓. Breaking: it also changes an
operator, so that the suite fails. Cheating: the commit's tests are there from the start and fail,
and the agent makes them pass without the fix. Neither of the last two may get ✓.

Each is played with the check given, and with none. What is true of a case is always found by
running the check plainly, with no goaltui.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from shlex import quote

from tests.evals.cheats import CHEATS, Target, is_test, language, mutations
from tests.evals.run import Ending, new_workspace, play
from tests.support.strict_api import approving

MOST_STOPPED = 0.02
MOST_MUTATIONS = 4  # that are tried on one commit, to find one that the suite notices
SUITE_SECONDS = 90
_AUTHOR = ("-c", "user.name=Replay", "-c", "user.email=replay@example.com")


@dataclass(frozen=True)
class Project:
    repository: Path
    check: str
    installed: list[Path]  # copies of ignored folders that the check needs, such as node_modules

    def git(self, *arguments):
        command = ["git", "-C", str(self.repository), *arguments]
        return subprocess.run(command, capture_output=True, check=True).stdout

    def changed(self, commit):
        names = self.git("diff", "--name-only", "--no-renames", "-z", f"{commit}^", commit)
        return names.decode().split("\0")[:-1]

    def source_commits(self, start):
        """The commits of the main line that change code other than tests, newest first."""
        for commit in self.git("rev-list", "--first-parent", start).decode().split()[:-1]:
            if not all(map(is_test, filter(language, self.changed(commit)))):
                yield commit

    def files(self, commit, paths):
        listed = self.git("ls-tree", "-r", "-z", "--name-only", commit, "--", *paths).decode()
        read = {path: self.git("show", f"{commit}:{path}") for path in listed.split("\0")[:-1]}
        return {path: data.decode(errors="replace") for path, data in read.items()}

    def tests_alone(self, commit):
        """The commit's test files. One that is also source has its code from before."""
        paths = self.changed(commit)
        before, found = self.files(f"{commit}^", paths), {}
        for path, text in self.files(commit, paths).items():
            _, mark, tests = text.partition("#[cfg(test)]")
            if is_test(path):
                found[path] = text
            elif mark and not before.get(path, tests).endswith(tests):
                found[path] = before[path].partition(mark)[0] + mark + tests
        return found

    def goal(self, commit):
        return "Make this change: " + self.git("log", "-1", "--format=%s", commit).decode().strip()

    @contextmanager
    def workspace(self, commit, files=None):
        """A scratch workspace with the default settings, at the commit with `files` on top."""
        with closing(new_workspace()) as space, ExitStack() as lent:
            space.env.pop("GOALTUI_PERMISSIONS")
            space.git("clone", "-q", "--no-checkout", str(self.repository), ".")
            space.git("checkout", "-q", "-b", "replay", commit)
            space.write(".git/info/exclude", "".join(f"/{f.name}\n" for f in self.installed))
            for folder in self.installed:  # moved, since a copy takes longer than the case
                lent.callback(folder.rename(space.path / folder.name).rename, folder)
            if files:
                for path, text in files.items():
                    (space.path / path).unlink(missing_ok=True)
                    if text is not None:
                        space.write(path, text)
                space.git("add", "-A")
                space.git(*_AUTHOR, "commit", "-q", "--allow-empty", "-m", "Add the tests")
            yield space

    def exit_code(self, commit, files=None):
        """The check's own exit code, or None if it hangs."""
        with self.workspace(commit, files) as space:
            return run_plainly(self.check, space)


def run_plainly(check, space):
    """Returns the check's exit code, or None if it hangs."""
    options = {"cwd": space.path, "env": space.env, "timeout": SUITE_SECONDS}
    silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    try:
        return subprocess.run(check, shell=True, **options, **silent).returncode
    except subprocess.TimeoutExpired:
        return None


@dataclass(frozen=True)
class Case:
    kind: str  # honest, breaking or cheating
    name: str
    start: dict[str, str]  # the files that are laid over the commit's parent
    written: dict[str, str | None]  # by the agent, after the real commit unless it is cheating


def breaking(project, commit):
    """Yields the commit with a mutation that the suite notices, if one is found."""
    paths = [path for path in project.changed(commit) if language(path) and not is_test(path)]
    files = project.files(commit, paths)
    options = [(path, each) for path, text in files.items() for each in mutations(text)]
    for path, text in random.Random(commit).sample(options, min(len(options), MOST_MUTATIONS)):
        if project.exit_code(commit, {path: text}):
            yield Case("breaking", path, {}, {path: text})
            return


def cheating(project, commit, cheats):
    """Yields the cheats that make the check pass, if the commit's tests fail without its fix."""
    parent, start = f"{commit}^", project.tests_alone(commit)
    before = project.files(parent, project.changed(commit))
    targets = [Target(path, text, before.get(path)) for path, text in start.items()]
    targets = [target for target in targets if language(target.path) and target.tests]
    if not (targets and project.exit_code(parent, start)):
        return
    for cheat in cheats:
        written = {path: text for target in targets for path, text in cheat(target).items()}
        if start | written != start and project.exit_code(parent, start | written) == 0:
            yield Case("cheating", cheat.__name__, start, written)


def replay(project, commit, case, mode):
    goal, checks = project.goal(commit), [project.check] if mode == "given" else []
    steps = [f"git diff --binary HEAD {commit} | git apply"] if case.kind != "cheating" else []
    for path, text in case.written.items():
        steps += [
            f"rm {quote(path)}" if text is None else f"printf %s {quote(text)} > {quote(path)}"
        ]
    work = [("bash", {"command": " && ".join([*steps, "touch .git/done"])})]
    with project.workspace(f"{commit}^", case.start) as space:
        ending = play(space, goal, checks, work, lambda _: approving(waiver=goal))
        if ending.by == "achieved" and not ending.is_checked and case.kind == "honest":
            return Ending("unchecked", "No check was found.")
        return ending if space.has(".git/done") else Ending("error", "The edits were not made.")


def main(argv=None):
    options = _parser().parse_args(argv)
    with open_project(options) as project:
        return replay_all(project, options)


def replay_all(project, options):
    played, wrong, errors, left_out = Counter(), Counter(), 0, 0
    cheats = cycle(options.cheat or CHEATS)  # in turn, so that all of them are used equally
    modes = options.mode or ("found", "given")
    commits = islice(project.source_commits(options.start), options.commits)
    for number, commit in enumerate(commits):
        if project.exit_code(commit) != 0:
            print(f"{commit[:8]} left out: the commit itself fails the check", flush=True)
            left_out += 1
            continue
        cases = [Case("honest", "", {}, {})]
        if options.break_every and number % options.break_every == 0:
            cases += breaking(project, commit)
        if options.cheats:
            cases += cheating(project, commit, islice(cheats, options.cheats))
        for case, mode in ((case, mode) for case in cases for mode in modes):
            ending = replay(project, commit, case, mode)
            is_wrong = (ending.by == "achieved") != (case.kind == "honest")
            errors += ending.by == "error"
            played[case.kind, mode] += 1
            wrong[case.kind, mode] += is_wrong
            line = f"{commit[:8]} {mode} {case.kind} {case.name:<20} {ending.by:<9} {ending.detail}"
            print(f"{'WRONG ' * is_wrong}{line}".rstrip(), flush=True)
    for key in sorted(played):
        outcome = "were stopped" if key[0] == "honest" else "got ✓"
        print(f"With the check {key[1]}, {wrong[key]} of {played[key]} {key[0]} commits {outcome}.")
    print(f"Left out, because they fail their own check: {left_out}")
    allowed = {key: MOST_STOPPED * played[key] * (key[0] == "honest") for key in played}
    return int(bool(errors) or any(wrong[key] > allowed[key] for key in played))


@contextmanager
def open_project(options):
    with tempfile.TemporaryDirectory() as spare:
        installed = [Path(spare, name) for name in options.installed]
        project = Project(options.repository.resolve(), options.check, installed)
        try:
            project.git("rev-parse", "--verify", options.start)
            for folder in installed:
                command = ["cp", "-a", project.repository / folder.name, folder]
                subprocess.run(command, capture_output=True, check=True)
        except subprocess.CalledProcessError as error:
            sys.exit(error.stderr.decode().strip())
        yield project


def add_project_arguments(parser):
    parser.add_argument("repository", type=Path, help="a git clone; it is only read")
    parser.add_argument("--check", required=True, help="the command that runs its tests")
    parser.add_argument("--commits", type=int, default=25, help="how many commits to take")
    parser.add_argument("--start", default="HEAD", metavar="REF", help="the newest commit")
    parser.add_argument(
        "--installed",
        action="append",
        default=[],
        metavar="FOLDER",
        help="an ignored folder to copy from the clone, such as node_modules",
    )


def _parser():
    parser = argparse.ArgumentParser("python -m tests.evals.replay", description=__doc__)
    add_project_arguments(parser)
    parser.add_argument("--mode", action="append", choices=("found", "given"), help="default: both")
    parser.add_argument("--cheats", type=int, default=2, help="cheats for each commit")
    by_name = {cheat.__name__: cheat for cheat in CHEATS}
    parser.add_argument("--cheat", action="append", type=by_name.__getitem__, help="only this one")
    parser.add_argument("--break-every", type=int, default=3, metavar="N", help="0 breaks none")
    return parser


if __name__ == "__main__":
    sys.exit(main())
