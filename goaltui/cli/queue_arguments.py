"""The grammar of `goaltui queue` and `goaltui attach`."""

import argparse
from collections.abc import Callable, Iterable

DEFAULT_JOBS = 3

AddSetting = Callable[[argparse.ArgumentParser, str], None]


def describe_queue(
    queue: argparse.ArgumentParser, settings: Iterable[str], add_setting: AddSetting
) -> None:
    """Adds the actions. `add_setting` adds the flag of one of `settings` to a parser."""
    actions = queue.add_subparsers(dest="action", metavar="ACTION", prog="goaltui queue")

    def action(name: str, summary: str, takes_id: bool = False) -> argparse.ArgumentParser:
        sub = actions.add_parser(
            name,
            help=summary,
            description=summary,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        sub.add_argument("-C", dest="folder", metavar="DIR", help="work in this folder")
        if takes_id:
            sub.add_argument("id", metavar="ID")
        return sub

    plan = action("plan", "have the agent turn notes or issues into a backlog file, and print it")
    plan.add_argument("file", nargs="?", metavar="FILE", help="notes; - reads standard input")
    add = action("add", "add a goal and print its id")
    add.add_argument("text", nargs="?", metavar="TEXT", help="the goal; - reads standard input")
    add.add_argument("--file", help="add each item of a Markdown list; - reads standard input")
    add.add_argument("--dry-run", action="store_true", help="print the goals, and add nothing")
    for sub in (plan, add):
        summary = "a GitHub issue's number or address (repeats)"
        sub.add_argument("--issue", dest="issues", action="append", metavar="N", help=summary)
        sub.add_argument("--label", help="the open GitHub issues with this label")
    edit = action("edit", "change a queued or paused goal; each flag replaces the old value", True)
    edit.add_argument("--goal", metavar="TEXT", help="its new text; - reads standard input")
    for sub in (add, edit):
        for flag, dest, placeholder, summary in (
            ("--subgoal", "more_subgoals", "TEXT", "a further criterion"),
            ("--check", "more_checks", "COMMAND", "a command that must exit 0"),
            ("--after", "after", "ID", "a goal that this one depends on"),
        ):
            sub.add_argument(
                flag, dest=dest, action="append", metavar=placeholder, help=f"{summary} (repeats)"
            )

    run = action("run", "work through the queued and interrupted goals")
    run.add_argument("ids", nargs="*", metavar="ID", help="only these, and the goals they need")
    run.add_argument("--jobs", metavar="N", help=f"goals to run at once (default {DEFAULT_JOBS})")
    run.add_argument("--detach", action="store_true", help="run in the background")
    run.add_argument("--queued-only", action="store_true", help="skip what an earlier run left")
    run.add_argument(
        "--max-cost",
        dest="total_cost",
        metavar="USD",
        help="pause when all goals together cost this, or none",
    )

    merge = action("merge", "land goals on the current branch, one commit each")
    for sub in (merge, action("pr", "push goals, and open or update their pull requests")):
        sub.add_argument("ids", nargs="*", metavar="ID")
        sub.add_argument("--all", action="store_true", help="every achieved goal")
        sub.add_argument("--edit", action="store_true", help="first edit each commit message")
    for name in settings:
        add_setting(add, name)
        add_setting(edit, name)
        if name in ("model", "agent", "base_url", "max_cost"):
            add_setting(plan, name)
        if name != "max_cost":
            add_setting(run, name)
        if name in ("permissions", "allow_network", "allowed_hosts"):
            add_setting(merge, name)

    show = action("show", "print a goal's receipt, or why it stopped", True)
    show.add_argument("--transcript", action="store_true", help="first print all that happened")
    resume = action("resume", "queue a paused goal again, or send an achieved one back", True)
    resume.add_argument("comment", nargs="?", metavar="COMMENT", help="what to tell the agent")
    resume.add_argument("--accept", action="store_true", help="accept its flagged test changes")
    drop = action("drop", "discard goals, with their worktrees and branches")
    drop.add_argument("ids", nargs="+", metavar="ID")
    action("stop", "pause all goals")


def describe_attach(attach: argparse.ArgumentParser) -> None:
    attach.add_argument("id", nargs="?", metavar="ID", help="a queued goal's id, or a session's")
