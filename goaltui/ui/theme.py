"""Defines the two themes for Textual, and stores the user's choice."""

from contextlib import suppress

from textual.theme import Theme

from goaltui.ui.drawing.palette import palette_for
from goaltui.util import paths
from goaltui.util.atomic import write_atomically

NAMES = ("dark", "light")


def textual_theme(name: str) -> Theme:
    palette = palette_for(name == "dark")
    return Theme(
        name,
        dark=name == "dark",
        primary=palette.accent,
        accent=palette.accent,
        foreground=palette.text,
        background=palette.background,
        surface=palette.surface,
        success=palette.good,
        error=palette.bad,
        warning=palette.warning,
        variables={
            "scrollbar": palette.border,
            "scrollbar-hover": palette.dim,
            "scrollbar-active": palette.accent,
            "scrollbar-background": palette.background,
            "scrollbar-background-hover": palette.background,
            "scrollbar-background-active": palette.background,
        },
    )


def remembered() -> str:
    with suppress(OSError):
        if (paths.state_folder() / "theme").read_bytes().strip() == b"light":
            return "light"
    return "dark"


def remember(name: str) -> None:
    with suppress(OSError):  # the theme still applies to this session
        write_atomically(paths.make_private(paths.state_folder()) / "theme", name.encode(), 0o600)
