import pytest
from textual import events

from goaltui.ui.terminal.decoder import InputDecoder, escape_delay
from tests.ui.user import decoded, pasted


def named(messages):
    return [m.key if isinstance(m, events.Key) else ("paste", m.text) for m in messages]


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ("ab\x7f\r\n", ["a", "b", "backspace", "enter", "ctrl+j"]),
        ("\x1b[A\x1bOP\x1b[1;5D", ["up", "f1", "ctrl+left"]),
        ("\x1b[13;2u\x1b[27;2;13~\x1b\r", ["shift+enter", "shift+enter", "alt+enter"]),
        ("\x1b", ["escape"]),
        ("\x1b\x1b[A", ["escape", "up"]),
        ("\x1bhi", ["escape", "h", "i"]),
        ("\x1b\x12", ["escape", "ctrl+r"]),
        ("\x1bbx", ["alt+b", "x"]),
        ("\x1bx", ["alt+x"]),
        ("\x1b[?62;4cok", ["o", "k"]),
        ("\x1b[57442;5u\x1b[99;5u", ["ctrl+c"]),
        ("a" + pasted("x\r\x1b[31my") + "b", ["a", ("paste", "x\r\x1b[31my"), "b"]),
    ],
)
def test_input_is_named(sent, expected):
    assert named(decoded(sent)) == expected


@pytest.mark.parametrize("text", ["请修复解析器的错误", "👩\u200d💻 é", "长" * 3000])
@pytest.mark.parametrize("key", ["0;", "32;1", "13;129"])
def test_text_from_an_input_method_arrives_whole(key, text):
    report = f"\x1b[{key};{':'.join(str(ord(character)) for character in text)}u"
    assert "".join(key.character for key in decoded(report)) == text


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("1089::99;5u", ["ctrl+c"]),  # Russian
        ("1089;5u", ["ctrl+c"]),  # the same, from a terminal that does not name the place
        ("27;5;1079~", ["ctrl+p"]),
        ("968::99;69u", ["ctrl+c"]),  # Greek, with Caps Lock
        ("1080::98;3u", ["alt+b"]),
        ("99::105;5u", ["ctrl+c"]),  # Dvorak: a Latin letter is not replaced
        ("1089:1057:99;2u", ["С"]),
        ("32;2u", ["space"]),
        ("13u", ["enter"]),
        ("99;5:3u", []),  # released
        ("9999999u", ["replacement_character"]),
    ],
)
def test_keys_work_on_any_layout(report, expected):
    assert named(decoded(f"\x1b[{report}")) == expected


def test_it_makes_no_difference_where_the_input_is_split():
    sent = ("é\x1b[1;5D" + pasted("日本\r語" * 3) + "\r" + pasted("") + "z").encode()
    whole = named(InputDecoder().feed(sent))
    assert len(whole) == 6
    for cut in range(len(sent)):
        decoder = InputDecoder()
        assert named([*decoder.feed(sent[:cut]), *decoder.feed(sent[cut:])]) == whole, cut


def test_bytes_that_are_not_utf8_do_not_stop_the_keyboard():
    assert [key.character for key in InputDecoder().feed(b"\xffa")] == ["\ufffd", "a"]


def test_a_paste_that_never_ends_is_given_up_on():
    decoder = InputDecoder()
    assert list(decoder.feed(b"\x1b[200~half a paste")) == []
    assert decoder.timeout is not None
    assert named([*decoder.flush(), *decoder.feed(b"x")]) == [("paste", "half a paste"), "x"]
    assert decoder.timeout is None


def test_escape_waits_longer_over_ssh_and_as_long_as_asked(monkeypatch):
    local = escape_delay()
    monkeypatch.setenv("SSH_CONNECTION", "127.0.0.1 1 127.0.0.1 22")
    assert escape_delay() > local
    monkeypatch.setenv("ESCDELAY", "300")
    assert escape_delay() == 0.3


@pytest.mark.parametrize(
    "text",
    [
        "line\r" * 40,
        "line\r\n" * 40,
        "/goal fix these\r" + "line\r" * 40,
        "one\rtwo\rthree\rfour",
        "def f():\r    a()\r    b()\rf()\r",
        "all:\n\tcc\n\tld\n\tar\n",
    ],
)
def test_a_paste_without_brackets_is_known_by_its_shape(text):
    assert named(decoded(text)) == [("paste", text)]


@pytest.mark.parametrize(
    "text",
    [
        "abc\rdef\r",
        "abc\r\rdef\rghi",
        "message\r" * 20,
        "/subgoal more\r" * 40,
        "/goal go\rone\rtwo\rthree\rfour",
        "one\ntwo\n  three\nfour\r",
        "typo\x7f\r" * 40,
        "\r" * 40,
    ],
)
def test_a_burst_that_may_have_been_typed_stays_keys(text):
    assert all(isinstance(message, events.Key) for message in decoded(text))


@pytest.mark.parametrize(("key", "name"), [(b"\r", "enter"), (b"\x1b[D", "left")])
def test_a_paste_without_brackets_spans_reads_and_ends_at_a_key(key, name):
    decoder, reads = InputDecoder(), [b"line\r" * 40 + b"\xc3", b"\xa9\rend\r", key]
    messages = [message for read in reads for message in decoder.feed(read)]
    assert named(messages) == [("paste", "line\r" * 40 + "é\rend\r"), name]
