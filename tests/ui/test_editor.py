import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from goaltui.ui.drawing.glyphs import row_ranges
from goaltui.ui.drawing.layout import single_row
from goaltui.ui.input_box.editor import Editor
from tests.ui.user import BACKSPACE, DOWN, LEFT, NEW_LINE, RIGHT, UP, ctrl, decoded

FAMILY = "👨\u200d👩\u200d👧"
TEXT = st.text("ab 日e\u0301\u200d👩", max_size=60)


def after(keys, editor=None):
    editor = editor or Editor()
    for key in decoded(keys):
        editor.press(key)
    return f"{editor.text[: editor.cursor]}|{editor.text[editor.cursor :]}"


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (f"abc{BACKSPACE * 4}XYZ-", "XYZ-|"),
        (f"bc{ctrl('a')}a{ctrl('e')}d", "abcd|"),
        (f"abc{LEFT * 2}{ctrl('d')}", "a|c"),
        (f"see src/a.py {ctrl('w')}", "see |"),
        ("see src/a.py\x1b\x7f", "see src/a.|"),
        ("one two\x1bb\x1bb\x1bd", "| two"),
        (f"one two{ctrl('a')}\x1bf{ctrl('k')}{ctrl('a')}{ctrl('y')}", " two|one"),
        (f"one{NEW_LINE}two{ctrl('u')}", "one\n|"),
        (f"one{NEW_LINE}two{ctrl('u') * 3}", "|"),
        (f"one two{ctrl('z')}", "one|"),
        (f"one{ctrl('u')}{ctrl('_')}", "one|"),
        (f"{ctrl('z')}{LEFT}{RIGHT}", "|"),
        (f"日本語{NEW_LINE}abcd{UP}", "日本|語\nabcd"),
        (f"abcd{NEW_LINE}a{UP}{ctrl('e')}{DOWN}", "abcd\na|"),
        (f"a{FAMILY}e\u0301{BACKSPACE}{LEFT}", f"a|{FAMILY}"),
        ("\x1b[32;2;32u\x1b[97;2;65u\x1b[97;3u", " A|"),
    ],
)
def test_keys(keys, expected):
    assert after(keys) == expected


def test_a_paste_label_is_one_thing_to_the_cursor():
    editor = Editor()
    editor.insert(label := editor.fold("one\ntwo\n"))
    assert after(f"{LEFT}<{RIGHT}>", editor) == f"<{label}>|"
    assert editor.expanded == "<one\ntwo\n>"
    assert after(BACKSPACE * 2, editor) == "<|"
    after(ctrl("z"), editor)
    assert editor.expanded == "<one\ntwo\n"


def test_a_paste_that_quotes_a_paste_label_is_expanded_once():
    editor = Editor()
    first = editor.fold("secret")
    editor.insert(editor.fold(f"it said {first}"))
    assert editor.expanded == f"it said {first}"


@given(TEXT, st.integers(8, 20))
def test_wrapping_keeps_every_character_within_the_width(text, width):
    rows = [text[start:end] for start, end in row_ranges(text, width)]
    assert "".join(rows) == text
    assert all(cell_len(row.removesuffix(" ")) <= width for row in rows)


@given(TEXT, st.integers(-2, 20))
def test_a_single_row_fits(text, width):
    assert cell_len(single_row(text, width)) <= max(width, 0)
