"""The two themes, the styles that widgets draw with, and the memory of the user's choice."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from rich.style import Style
from textual.theme import Theme

from goaltui.ui.palette import palette_for
from goaltui.util import paths
from goaltui.util.atomic import write_atomically

NAMES = ("dark", "light")


@dataclass(frozen=True, slots=True)
class Ink:
    """Whole styles, background included, so that a line needs no blending to be painted."""

    text: Style
    strong: Style
    dim: Style
    border: Style
    accent: Style
    good: Style
    bad: Style
    warning: Style


BOLD = Style(bold=True)
REVERSE = Style(reverse=True)


@cache
def ink_for(dark: bool) -> Ink:
    palette = palette_for(dark)

    def style(colour: str) -> Style:
        return Style(color=colour, bgcolor=palette.background)

    return Ink(
        text=style(palette.text),
        strong=style(palette.text) + BOLD,
        dim=style(palette.dim),
        border=style(palette.border),
        accent=style(palette.accent),
        good=style(palette.good),
        bad=style(palette.bad),
        warning=style(palette.warning),
    )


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
    with suppress(OSError):  # the theme still holds for this session
        write_atomically(paths.make_private(paths.state_folder()) / "theme", name.encode(), 0o600)
