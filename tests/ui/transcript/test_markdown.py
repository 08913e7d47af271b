import re
from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from goaltui.ui.drawing.palette import Palette
from goaltui.ui.drawing.raw_text import LONGEST_LINE
from goaltui.ui.transcript import highlight
from goaltui.ui.transcript.chunks import LONG_LINES, MarkdownStream
from goaltui.util.text import printable

FRAGMENTS = [
    *("\n", "\n", "\n\n", "\r\n", "\r", " ", "  ", "    ", "\t", "word", "漢字", "e\u0301", "👩‍💻"),
    *("# ", "- ", "1. ", "> ", "```", "```py\n", "~~~\n", "---", "|", "|a|b|\n|-|-|\n", "|c|d|\n"),
    *(
        "*",
        "**",
        "_",
        "`",
        "\\",
        "[",
        "](x)",
        "![",
        "<b>",
        "&#27;",
        "\x1b",
        "[31m",
        "\x1b]0;",
        "\a",
    ),
    *("line\n" * 50, "  - item\n" * 50, "|e|f|\n" * 50, "long " * 500),
]
markdown = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)


def rows(text, width=60):
    return [row for chunk in MarkdownStream(text).chunks() for row in chunk.rows(width)]


def lines(text, width=60):
    return [row.text.rstrip() for row in rows(text, width)]


def style_of(word, text):
    spans = (span for row in rows(text) for span in row.spans)
    return next(style.split() for piece, style in spans if word in piece)


@given(markdown, st.lists(st.integers(1, 700), max_size=30))
def test_streamed_and_whole_text_agree(text, sizes):
    stream, start = MarkdownStream(), 0
    for size in sizes:
        stream.append(text[start : start + size])
        stream.chunks()
        start += size
    stream.append(text[start:])
    assert stream.source == text
    assert stream.chunks() == MarkdownStream(text).chunks()


@given(markdown, st.integers(8, 100))
def test_rows_fit_and_hold_no_controls_and_every_word(text, width):
    shown = lines(text, width)
    assert all(cell_len(line) <= width for line in shown)
    assert not any(re.search(r"[\x00-\x1f]", line) for line in shown)
    if "\x1b" not in text:
        assert "".join(shown).count("w") >= printable(text).count("word")


@pytest.mark.parametrize(
    "text",
    [
        "Vec<String> and <div>x</div> <!-- note -->",
        "list[str] [/x] [b [/] [bold]x",
        "__init__.py and __main__ in snake_case_name",
        "2*3*4 and a**2 + b**2",
        "src/*.py and lib/*.py",
        "*.py,*.js",
        "f(*args, **kwargs)",
        r"C:\Users\me and \d+\.\d+ and \\server",
        "[name]: https://example.com",
        "&amp; &#x202e;",
    ],
)
def test_code_like_text_is_shown_as_typed(text):
    assert lines(text) == [text]


def test_markup_becomes_style():
    text = "## Title\n**strong** *slanted* `code` ~~gone~~"
    assert lines(text) == ["Title", "strong slanted code gone"]
    looks = [style_of(word, text) for word in ("Title", "strong", "slanted", "code", "gone")]
    assert looks == [["bold", "accent"], ["bold"], ["italic"], ["code"], ["strike"]]


def test_a_link_shows_where_it_leads():
    assert lines(
        "[bank.com](https://evil.test/%1b&#x202e;) <https://a.test> ![cat](c.png)", 80
    ) == ["bank.com (https://evil.test/%1b) https://a.test [image: cat] (c.png)"]


def test_lists_and_quotes_hang():
    assert lines("9. one two three four\n   - five six seven\n\n> eight nine ten x", 16) == [
        "9. one two three",
        "   four",
        "   • five six",
        "     seven",
        "",
        "▎ eight nine ten",
        "▎ x",
    ]


def test_code_is_highlighted_and_keeps_its_blank_lines():
    text = "```python\ndef f():\n\n\treturn 1\n```"
    assert lines(text) == [" python", " def f():", "", "     return 1"]
    assert style_of("def", text) == ["on_surface", "keyword"]
    assert lines("```no-such-language\n*x*\n```") == [" no-such-language", " *x*"]


def test_every_style_of_code_is_in_the_palette():
    words = {word for style in highlight._STYLES.values() for word in style.split()}
    assert words - {"bold", "italic"} <= {field.name for field in fields(Palette)}


def test_half_a_closing_fence_is_not_shown():
    assert lines("```\ncode\n``") == [" code"]


def test_a_table_lines_up_and_keeps_surplus_cells():
    assert lines("|名前|n|\n|-|-:|\n|e\u0301|100|\n|x|a|b|") == [
        "╭──────┬──────╮",
        "│ 名前 │    n │",
        "├──────┼──────┤",
        "│ e\u0301    │  100 │",
        "│ x    │ a |b │",
        "╰──────┴──────╯",
    ]


def test_a_table_wraps_its_cells_then_becomes_a_list():
    table = "|name|remark|\n|-|-|\n|first|one two three four|"
    assert lines(table, 22)[3:5] == ["│ first │ one two    │", "│       │ three four │"]
    assert lines(table, 16)[1:] == ["name: first", "remark: one two", "three four"]


@pytest.mark.parametrize(
    ("head", "line", "shown"),
    [
        ("```\n", "# {}", " # {}"),
        ("- a\n  ```\n", "  # {}", "   # {}"),
        ("", "- {}", "• {}"),
        ("- a\n  - b\n", "    - {}", "    • {}"),
        ("", "    # {}", " # {}"),
        ("", "> {}", "▎ {}"),
        ("|n|\n|-|\n", "|{}|", "│ {} │"),
    ],
)
def test_a_long_block_is_cut_without_a_seam(head, line, shown):
    numbers = range(1000, 1400)
    text = head + "\n".join(map(line.format, numbers))
    assert max(c.source.count("\n") for c in MarkdownStream(text).chunks()) <= 2 * LONG_LINES
    assert "\n".join(map(shown.format, numbers)) in "\n".join(lines(text))


def test_what_only_looks_like_a_table_is_shown_once():
    typed = ["a|b|c", "|-|", *(f"|{n}|" for n in range(200))]
    assert lines("\n".join(typed)) == typed


def test_a_giant_paragraph_is_cut_between_words():
    words = [f"word{n}" for n in range(5000)]
    text = " ".join(words)
    assert max(len(c.source) for c in MarkdownStream(text).chunks()) <= LONGEST_LINE + 1
    assert " ".join(lines(text)).split() == words


@pytest.mark.parametrize(
    "text", ["> " * 200 + "end", "- " * 200 + "end", "*a " * 600 + "end*" * 500]
)
def test_deep_nesting_loses_nothing(text):
    assert "end" in "".join(lines(text))


def test_an_escape_sequence_in_two_deltas_never_shows():
    stream = MarkdownStream("a\x1b[3")
    assert stream.chunks()[0].source == "a\n"
    stream.append("1mb")
    assert stream.chunks()[0].source == "ab\n"
