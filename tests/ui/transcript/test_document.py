import re
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from goaltui import protocol as m
from goaltui.cards import Card, Look, Row, Tone
from goaltui.ui.drawing.paint import Painter
from goaltui.ui.drawing.palette import DARK
from goaltui.ui.drawing.raw_text import pieces
from goaltui.ui.transcript.card import CardEntry
from goaltui.ui.transcript.changed_words import changed_words
from goaltui.ui.transcript.document import Document
from goaltui.ui.transcript.parts import laid_out
from goaltui.ui.transcript.tool_call import LIVE_CHARACTERS
from goaltui.ui.transcript.viewport import Place, Viewport

PAINTER = Painter(DARK, False)
BASH = m.ToolStarted("1", "bash", "make")
TWENTY_LINES = "\n".join(f"line {n}" for n in range(20))
DIFF = "--- a/f.sql\n+++ b/f.sql\n@@ -9,2 +9,2 @@\n same\n--- old\n+++ new\n"

untrusted = st.lists(
    st.sampled_from(["\x1b[2J", "\x1b", "\x9b", "\r", "\n", "\t", "\ud800", "漢", "[/]", "+", "a "])
    | st.text(max_size=30),
    max_size=12,
).map("".join)


def viewport(*events, width=60, detailed=False, welcome=None):
    view = Viewport(Document([CardEntry(welcome)] if welcome else []))
    view.resize(width, 10)
    if detailed:
        view.toggle_details()
    for event in events:
        view.document.apply(event)
    return view


def lines(*events, **options):
    """Painted, so that an unknown style fails here."""
    rows = [row for _, row in viewport(*events, **options).rows_from(Place())]
    return [PAINTER.strip(row.spans, 1000).text.rstrip() for row in rows[1:]]


@pytest.mark.parametrize(
    ("diff", "changed"),
    [
        ("-assert greet('A') == 'Hi, A'\n+assert greet('A') == 'Hello, A'", ["Hi", "Hello"]),
        ("-total = f(a)\n+import os\n+total = f(a, 日本)", [", 日本"]),
        ("-one thing\n+quite another matter", []),
        ("-a = b + c\n same\n+a = b + d", []),
    ],
)
def test_the_changed_words_of_a_changed_line_are_marked(diff, changed):
    rows = [row for _, row in viewport(m.DiffShown("", diff)).rows_from(Place())]
    assert [text for row in rows for text, style in row.spans if "_word" in style] == changed
    assert [line[2] + line[4:] for line in lines(m.DiffShown("", diff))] == diff.split("\n")


def test_a_long_difference_is_marked_as_a_whole_and_not_compared_word_by_word():
    old, new = "x = " + "(," * 300 + "a end", "x = " + ",,(" * 200 + "b end"
    assert changed_words(new, [old]) == [(4, len(new) - 4)]


def test_calls_take_one_line_each():
    judged = m.ToolStarted("2", "read", "a" * 80, by="judge")
    events = BASH, m.ToolFinished("1", True, "out", 75), judged, m.ToolFinished("2", True, "", 0.5)
    assert lines(*events, width=30) == ["✓ bash make  1m 15s", "✓ judge read aaaaaaaaaa…  0.5s"]


def test_a_failure_shows_its_tail_and_details_show_all():
    events = BASH, m.ToolFinished("1", False, TWENTY_LINES, 1, exit_code=2)
    assert lines(*events) == [
        "✗ bash make  exit 2  1.0s",
        "  │ … 15 earlier lines (click or Ctrl+O)",
        *(f"  │ line {n}" for n in range(15, 20)),
    ]
    assert lines(*events, detailed=True)[1:] == [f"  │ line {n}" for n in range(20)]


def test_details_show_a_command_of_several_lines_whole():
    call = m.ToolStarted("1", "bash", "true\rrm x\n  ls")
    assert lines(call, detailed=True)[1:] == ["  › true", "    rm x", "      ls"]


def test_the_users_own_command_is_expanded():
    events = m.ToolStarted("1", "bash", "ls", by="user"), m.ToolFinished("1", True, "a\tb", 0.02)
    assert lines(*events) == ["✓ ! ls  20ms", "  │ a       b"]


def test_an_edit_shows_its_diff_even_where_lines_look_like_headers():
    assert lines(m.ToolStarted("1", "edit", "f.sql"), m.ToolFinished("1", True, "", diff=DIFF)) == [
        "✓ edit f.sql  +1 -1  0ms",
        "  │  9   same",
        "  │ 10 - -- old",
        "  │ 10 + ++ new",
    ]


def test_a_long_diff_is_folded():
    events = BASH, m.ToolFinished("1", True, "", diff="@@ -0,0 +1,100 @@\n" + "+x\n" * 100)
    assert lines(*events)[-1] == "  │ … 88 more lines (click or Ctrl+O)"
    assert lines(*events, detailed=True)[-1] == "  │ 100 + x"


def test_a_diff_card_names_each_file_once():
    git = "diff --git a/f.sql b/f.sql\nindex 1..2\n" + DIFF
    deleted = "--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"
    shown = lines(m.DiffShown("Changes", git + deleted))
    assert shown[:2] + shown[5:] == ["▎ Changes", "▎ f.sql", "▎", "▎ gone", "▎  1 - x"]


def test_a_name_that_git_quoted_is_shown_once():
    header = 'diff --git "a/x\\ty" "b/x\\ty"\n'
    assert lines(m.DiffShown("Changes", header + DIFF))[1] == "▎ x\\ty"


def test_live_output_reads_as_a_terminal_would_show_it():
    deltas = "a\r\n10%\r", "\x1b[3", "2m90%\r", "\x1b[K", "\x1b]0;tit"
    assert lines(BASH, *(m.ToolOutputStreamed("1", delta) for delta in deltas)) == [
        "○ bash make  running…",
        "  │ a",
        "  │ 90%",
    ]


def test_live_output_keeps_only_its_tail():
    flood = [m.ToolOutputStreamed("1", "y\n" * 5000)] * 50
    shown = lines(BASH, *flood, m.ToolOutputStreamed("1", "last"), detailed=True)
    assert shown[-1] == "  │ last"
    assert len(shown) <= LIVE_CHARACTERS / 2 + 1


def test_a_reused_id_and_a_result_with_no_call_lose_nothing():
    assert lines(BASH, BASH, m.ToolFinished("1", True, ""), m.ToolFinished("9", False, "why")) == [
        "⊘ bash make  interrupted",
        "✓ bash make  0ms",
        "✗ tool   0ms",
        "  │ why",
    ]


def test_a_huge_message_is_folded():
    message = m.UserSaid("x\n" * 100)
    assert lines(message)[-2:] == ["  x", "  … 88 more lines (click or Ctrl+O)"]
    assert lines(message, detailed=True) == ["❯ x", *["  x"] * 99]


def test_a_reply_closes_its_deltas():
    deltas = m.ReplyStreamed("hm", thinking=True), m.ReplyStreamed("Hel"), m.ReplyStreamed("lo")
    whole = m.AgentReplied("Hello", "hm", cut_short=True)
    assert lines(*deltas, whole) == lines(whole) == ["∴ hm", "", "  Hello", "  ⊘ cut short"]
    assert lines(*deltas, m.AgentReplied("Other")) == ["  Other"]


def test_discarding_keeps_what_came_in_between():
    events = m.AgentReplied("*kept*"), m.ReplyStreamed("void"), m.Noticed("n"), m.ReplyDiscarded()
    assert lines(*events) == ["  kept", "", "▎ n"]
    assert viewport(*events).document.last_reply() == "*kept*"


def test_a_card_hangs_its_marks():
    assert lines(m.GoalSet("[b]go", ("one two three four",), ()), width=20) == [
        "╭─ ◎ Goal set ─────╮",
        "│ [b]go            │",
        "│ 1. one two three │",
        "│    four          │",
        "╰──────────────────╯",
    ]


def test_a_title_too_long_for_the_border_moves_inside():
    assert lines(welcome=Card("goal", "one two three"), width=12)[:3] == [
        "╭──────────╮",
        "│ one two  │",
        "│ three    │",
    ]


def test_notices_differ_without_colour():
    notices = [lines(m.Noticed("x", level)) for level in ("info", "warning", "error")]
    assert notices == [["▎ x"], ["▎ ! x"], ["▎ ✗ x"]]


@given(untrusted, st.sampled_from(get_args(Tone)), st.integers(4, 50), st.booleans())
def test_foreign_text_fits_and_holds_no_controls(text, tone, width, detailed):
    rows = [Row(text, look, mark, 2) for look in get_args(Look) for mark in ("", "check:")]
    card = Card(tone, text, tuple(rows), text)
    events = [
        m.UserSaid(text),
        m.AgentReplied(text, text),
        *(m.ToolStarted(id, text, text) for id in "123"),
        m.ToolOutputStreamed("1", text),
        m.ToolFinished("2", False, text),
        m.ToolFinished("3", True, text, diff=text),
    ]
    for line in lines(*events, width=width, detailed=detailed, welcome=card):
        assert cell_len(line) <= width
        assert not re.search("[\x00-\x1f\x7f-\x9f\ud800]", line)


@given(st.lists(st.sampled_from(["\n", "\n" * 39, "a", "b " * 900, "c" * 3999])).map("".join))
def test_pieces_make_up_the_text(text):
    assert "".join(joiner + piece for piece, joiner in pieces(text)) == "\n" + text


@pytest.mark.parametrize("fraction", [0, 0.5, 1])
def test_only_what_is_in_view_is_laid_out(fraction):
    view = viewport(*(m.AgentReplied(f"reply {n}") for n in range(10_000)))
    laid_out.cache_clear()
    view.seek(fraction)
    number = view.lines()[0][0].entry
    assert number == pytest.approx(10_000 * fraction, abs=10)
    assert laid_out.cache_info().misses <= view.height
