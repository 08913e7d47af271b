"""The card that opens a new session."""

from pathlib import Path

from goaltui.cards import Card, Row


def welcome(workspace: Path) -> Card:
    home = Path.home()
    place = "~" / workspace.relative_to(home) if workspace.is_relative_to(home) else workspace
    rows = (
        Row("Set a goal and walk away: an agent works until it is proved done."),
        Row("say what should be true at the end", mark="/goal TEXT     "),
        Row("add a command that must pass", mark="/check COMMAND "),
        Row("agree on a plan before work starts", mark="/draft TEXT    "),
        Row("work on a goal in the background, on its own branch", mark="/queue TEXT    "),
        Row("turn notes or issues into goals for the night", mark="/plan TEXT     "),
    )
    return Card("goal", f"goaltui · {place}", rows, "Anything else is a plain chat. F1 is help.")
