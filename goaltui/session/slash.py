"""The table of slash commands, which drives the menu, the help and the manual."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Slash:
    name: str
    usage: str
    description: str
    aliases: tuple[str, ...] = ()
    on_screen: bool = False  # the app carries it out itself


TABLE = (
    Slash(
        "goal", "TEXT | status | pause | stop | resume | done | clear", "Set or control the goal"
    ),
    Slash("subgoal", "TEXT | list | remove N | clear", "Add a criterion for the judge"),
    Slash("check", "COMMAND | list | remove N | clear", "Add a command that must exit 0"),
    Slash("draft", "TEXT", "Agree criteria, checks and a plan before the work starts"),
    Slash("amend", "TEXT", "Reword the goal and keep its progress"),
    Slash("budget", "[turns N] [cost USD] [time 90m]", "Show or change the budgets"),
    Slash("accept", "", "Accept the flagged test changes and go on"),
    Slash("diff", "[TURN]", "Show what the goal, or one turn, changed"),
    Slash("rewind", "TURN | undo", "Put the files back as they were after a turn"),
    Slash("pantheon:init", "[--share]", "Create Hermes's folder"),
    Slash("pantheon:status", "", "Show where the work stands", ("status",)),
    Slash("pantheon:resume", "", "Restore the context from the handoff"),
    Slash("pantheon:checkpoint", "[NAME]", "Save Hermes's state files", ("checkpoint",)),
    Slash("pantheon:jump", "NAME [--force]", "Restore a checkpoint's state files", ("jump",)),
    Slash("pantheon:learn", "[TEXT]", "Keep a lesson for later goals", ("learn",)),
    Slash("new", "", "Start a new session"),
    Slash("resume", "[ID]", "Open an earlier session"),
    Slash("reload", "", "Reread the settings and reopen this session"),
    Slash("compact", "", "Summarise the conversation to free up context"),
    Slash("model", "[NAME | judge NAME]", "Show or change the models"),
    Slash("export", "[FILE]", "Write the transcript as Markdown"),
    Slash("theme", "[dark | light]", "Switch the theme", on_screen=True),
    Slash("copy", "", "Copy the agent's last reply", on_screen=True),
    Slash("help", "", "Show commands and keys", on_screen=True),
    Slash("quit", "", "Leave goaltui", ("exit",), on_screen=True),
)
_BY_NAME = {name: slash for slash in TABLE for name in (slash.name, *slash.aliases)}
NAMES = tuple(_BY_NAME)


def split(line: str) -> tuple[str, str] | None:
    """The name and the argument of a slash command. A line that starts with a path is not one."""
    words = line.split(maxsplit=1)
    if not words or not words[0].startswith("/") or "/" in words[0][1:]:
        return None
    return words[0][1:].lower(), words[1].strip() if len(words) > 1 else ""


def find(name: str) -> Slash | None:
    return _BY_NAME.get(name)
