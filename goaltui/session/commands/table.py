"""The table of slash commands. The menu, the help and the manual all follow from it."""

from collections.abc import Awaitable, Callable

from msgspec import Struct

from goaltui.protocol import CommandHelp
from goaltui.session.commands import (
    agents,
    budget,
    changes,
    conversation,
    criteria,
    goal,
    hermes,
    network,
    queue,
    review,
    sessions,
    setup,
)
from goaltui.session.session import Session

Handler = Callable[[Session, str], Awaitable[None]]


class SlashCommand(Struct, frozen=True):
    name: str
    usage: str  # empty if the command takes no argument
    description: str
    handler: Handler | None  # None: the app carries it out itself
    aliases: tuple[str, ...] = ()

    @property
    def help(self) -> CommandHelp:
        return CommandHelp(self.name, self.usage, self.description, self.aliases)


TABLE = (
    SlashCommand(
        "goal",
        "TEXT | status | pause | stop | resume | done | clear",
        "Set or control the goal",
        goal.goal,
    ),
    SlashCommand(
        "subgoal",
        "TEXT | list | remove N | clear",
        "Add a criterion for the judge",
        criteria.subgoal,
    ),
    SlashCommand(
        "check",
        "COMMAND | list | remove N | clear | save | forget",
        "Add a command that must exit 0",
        criteria.check,
    ),
    SlashCommand(
        "draft", "TEXT", "Agree on criteria, checks and a plan before the work starts", goal.draft
    ),
    SlashCommand("amend", "TEXT", "Reword the goal and keep its progress", goal.amend),
    SlashCommand(
        "budget", "[turns N] [cost USD] [time 90m]", "Show or change the budgets", budget.budget
    ),
    SlashCommand("accept", "", "Accept the flagged test changes and objections", goal.accept),
    SlashCommand(
        "diff", "[TURN]", "Show what the goal, one turn or the chat changed", changes.diff
    ),
    SlashCommand(
        "rewind", "TURN | undo", "Put the files back as they were after a turn", changes.rewind
    ),
    SlashCommand(
        "undo", "[step]", "Put back the files that the last message changed", changes.undo
    ),
    SlashCommand("redo", "", "Reverse the last /undo", changes.redo),
    SlashCommand("review", "", "Review the receipt and the changes", review.review),
    SlashCommand("commit", "[MESSAGE]", "Commit the files that the agent changed", review.commit),
    SlashCommand("queue", "[TEXT]", "Add a goal to the backlog, or open the board", queue.queue),
    SlashCommand("plan", "TEXT | FILE | #ISSUE", "Turn notes or issues into goals", queue.plan),
    SlashCommand("pantheon:init", "[--share]", "Create Hermes's folder", hermes.init),
    SlashCommand("pantheon:status", "", "Show the status of the work", hermes.status, ("status",)),
    SlashCommand("pantheon:resume", "", "Restore the context from the handoff", hermes.resume),
    SlashCommand(
        "pantheon:checkpoint",
        "[NAME]",
        "Save Hermes's state files",
        hermes.checkpoint,
        ("checkpoint",),
    ),
    SlashCommand(
        "pantheon:jump",
        "[NAME [--force]]",
        "Restore a checkpoint's state files",
        hermes.jump,
        ("jump",),
    ),
    SlashCommand(
        "pantheon:learn", "[TEXT]", "Keep a lesson for later goals", hermes.learn, ("learn",)
    ),
    SlashCommand("new", "", "Start a new session", sessions.new, ("clear",)),
    SlashCommand("resume", "[ID]", "Open an earlier session", sessions.resume),
    SlashCommand("reload", "", "Reread the settings and reopen this session", sessions.reload),
    SlashCommand(
        "compact", "", "Summarise the conversation to free up context", conversation.compact
    ),
    SlashCommand("model", "[NAME | judge NAME]", "Show or change the models", agents.model),
    SlashCommand("agent", "[NAME]", "List the agents, or change to another", agents.agent),
    SlashCommand("allow", "[HOST]", "Let commands and web_fetch reach a host", network.allow),
    SlashCommand("mcp", setup.MCP_USAGE, "Show or control the MCP servers", setup.mcp),
    SlashCommand("export", "[FILE]", "Write the transcript as Markdown", sessions.export),
    SlashCommand("theme", "[dark | light]", "Switch the theme", None),
    SlashCommand("copy", "", "Copy the agent's last reply", None),
    SlashCommand("help", "", "Show commands and keys", None),
    SlashCommand("detach", "", "Leave, and let the goal go on", None),
    SlashCommand("quit", "", "Leave goaltui", None, ("exit",)),
)
