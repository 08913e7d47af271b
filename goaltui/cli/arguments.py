"""Defines the command line's arguments."""

import argparse
from collections.abc import Sequence

from goaltui import __version__
from goaltui.cli.queue_arguments import describe_attach, describe_queue

# Flags that set the setting of the same name: its placeholder (None for a switch) and its help.
SETTING_FLAGS = {
    "agent": ("NAME", "builtin, claude, codex, opencode, gemini, or an ACP agent's command"),
    "judge_agent": ("NAME", "another agent for the judge and the examiner"),
    "model": ("NAME", "the agent's model"),
    "judge_model": ("NAME", "the judge's model"),
    "examiner_model": ("NAME", "the examiner's model (default: the agent's), or none"),
    "base_url": ("URL", "another server that speaks the Messages API"),
    "max_turns": ("N", "pause after this many turns (default 20)"),
    "max_cost": ("USD", "pause at this cost (default 20), or none"),
    "max_time": ("TIME", "pause after this long, such as 90m"),
    "permissions": ("ask|sandbox|full", "how commands may run"),
    "allow_network": (None, "let sandboxed commands use the network"),
    "allowed_hosts": ("HOST", "a host that the sandbox may reach, or registries (repeatable)"),
    "auto_check": (None, "do not use the project's own tests when no check is given"),
    "allow_test_changes": (None, "accept every change to the tests beforehand"),
    "tests_may_change": ("GLOB", "allow any change to the test files that match (repeatable)"),
    "strict_tests": (None, "let no model approve a change to a test"),
    "mcp_servers": ("FILE", "a JSON file that lists MCP servers (repeatable)"),
    "debug": (None, "write a log of requests, retries and commands"),
}
_REPEATING_FLAGS = {
    "allowed_hosts": "--allow-host",
    "tests_may_change": "--tests-may-change",
    "mcp_servers": "--mcp-config",
}
_OFF_SWITCHES = {"auto_check": "--no-auto-check"}
_EXIT_CODES = (
    "exit codes: 0 achieved or success, 1 internal error, 2 wrong usage or set-up, 3 paused, "
    "4 Hermes blocked, 130 and 143 after SIGINT and SIGTERM"
)


def flag(setting: str) -> str:
    return (_REPEATING_FLAGS | _OFF_SWITCHES).get(setting, "--" + setting.replace("_", "-"))


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    """Leaves out options that were not given, so a subcommand cannot overwrite an earlier one."""
    return parser().parse_args(words)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="goaltui",
        description="Set a goal, and an agent works until a judge agrees that it is met. "
        "With no command, opens the full-screen app.",
        usage="goaltui [COMMAND] [options]",
        epilog=_EXIT_CODES,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,  # a new flag must never break a script that abbreviated an old one
    )
    top.add_argument("--version", action="version", version=f"goaltui {__version__}")
    top.add_argument("--goal", metavar="TEXT", help="start on this goal at once")
    _add_folder(top)
    _add_loop_options(top, "")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", prog="goaltui")

    def command(name: str, summary: str, json_help: str | None) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name,
            help=summary,
            description=summary,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        if json_help:
            sub.add_argument("--json", action="store_true", help=json_help)
        if name != "demo":
            _add_folder(sub)
        return sub

    run = command("run", "pursue a goal with no screen", "print one JSON object a line")
    run.usage = "goaltui run [options] (TEXT | - | --continue)"
    run.epilog = _EXIT_CODES
    run.add_argument("text", nargs="?", metavar="TEXT", help="the goal; - reads standard input")
    _add_loop_options(run, "more_")
    verify = command(
        "verify",
        "prove the working tree, or a branch, against a commit",
        "print the result as JSON",
    )
    verify.add_argument("branch", nargs="?", metavar="REF", help="default: the working tree")
    verify.add_argument("--markdown", action="store_true", help="print it for a pull request")
    verify.add_argument(
        "--base", metavar="REF", help="default: where the branch left the default one"
    )
    verify.add_argument(
        "--check",
        dest="more_checks",
        action="append",
        metavar="COMMAND",
        help="a command that must exit 0 (repeatable)",
    )
    verify.add_argument(
        "--goal", metavar="TEXT", help="also have the judge and the examiner assess this"
    )
    for name in SETTING_FLAGS:
        if name not in ("max_turns", "max_time", "mcp_servers"):
            _add_setting(verify, name)
    queue = command("queue", "report on the backlog, or act on it", "print the report as JSON")
    describe_queue(queue, SETTING_FLAGS, _add_setting)
    describe_attach(command("attach", "open the app on a goal that runs with no terminal", None))
    command("status", "show the status of the work in this folder", "print it as JSON")
    command("sessions", "list this folder's sessions", "print them as JSON")
    doctor = command("doctor", "check the set-up", None)
    doctor.add_argument("--live", action="store_true", help="send each model one small request")
    for name in SETTING_FLAGS:
        _add_setting(doctor, name)
    command("demo", "take a tour with a scripted model and no key", "run it with no screen")
    return top


def _add_folder(to: argparse.ArgumentParser) -> None:
    to.add_argument("-C", dest="folder", metavar="DIR", help="work in this folder")


def _add_loop_options(to: argparse.ArgumentParser, list_prefix: str) -> None:
    which = to.add_mutually_exclusive_group()
    which.add_argument(
        "-c", "--continue", dest="latest", action="store_true", help="reopen the latest session"
    )
    which.add_argument(
        "-r", "--resume", nargs="?", const="", metavar="ID", help="reopen a session, or pick one"
    )
    for name, placeholder, summary in (
        ("subgoal", "TEXT", "a further criterion (repeatable)"),
        ("check", "COMMAND", "a command that must exit 0 (repeatable)"),
    ):
        dest = f"{list_prefix}{name}s"
        to.add_argument(f"--{name}", dest=dest, action="append", metavar=placeholder, help=summary)
    for name in SETTING_FLAGS:
        _add_setting(to, name)


def _add_setting(to: argparse.ArgumentParser, name: str) -> None:
    placeholder, summary = SETTING_FLAGS[name]
    if placeholder:
        action = "append" if name in _REPEATING_FLAGS else "store"
        to.add_argument(flag(name), dest=name, action=action, metavar=placeholder, help=summary)
    else:
        action = "store_false" if name in _OFF_SWITCHES else "store_true"
        to.add_argument(flag(name), dest=name, action=action, help=summary)
