"""The app's colours, by role. Text colours stay readable when reduced to 256 colours."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Palette:
    background: str
    surface: str  # user messages, code and panels
    text: str
    dim: str
    border: str
    accent: str
    good: str
    bad: str
    warning: str
    judge: str
    selection: str  # behind selected text
    added: str  # behind a diff's lines; above 0x2f a tint is too bright in 256 colours
    removed: str
    added_word: str  # behind the changed words of those lines
    removed_word: str
    keyword: str
    string: str
    number: str
    function: str
    type: str


DARK = Palette(
    background="#16171a",
    surface="#24262b",
    text="#dcdee3",
    dim="#8d929e",
    border="#464a54",
    accent="#7fb0ff",
    good="#87d18b",
    bad="#ff8585",
    warning="#e8bf6a",
    judge="#c5a3ff",
    selection="#33507f",
    added="#172f1f",
    removed="#2f1a1e",
    added_word="#1f5530",
    removed_word="#63262f",
    keyword="#c5a3ff",
    string="#a5d68f",
    number="#f5ab78",
    function="#7fb0ff",
    type="#7ad0d6",
)
LIGHT = Palette(
    background="#fdfdfc",
    surface="#eeeff1",
    text="#24272e",
    dim="#646a76",
    border="#bfc3cb",
    accent="#1a5fd0",
    good="#17742f",
    bad="#c0262f",
    warning="#8f5c00",
    judge="#7a3fc9",
    selection="#b8d4fb",
    added="#ddf7e0",
    removed="#ffe4e4",
    added_word="#abe9b6",
    removed_word="#ffbcbc",
    keyword="#7a3fc9",
    string="#276f2b",
    number="#a84a08",
    function="#1a5fd0",
    type="#086f7a",
)


def palette_for(dark: bool) -> Palette:
    return DARK if dark else LIGHT
