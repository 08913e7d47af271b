import os

import pytest

from goaltui.sandbox.output import END_BYTES, LiveFeed, OutputBuffer
from goaltui.util.secrets import StreamRedactor

SAMPLE = "\x1b[31mred\x1b[0m é漢\r\n\x1b]0;title\x071%\r2%\0\n".encode() + b"\xff"
SHOWN = "red é漢\n1%\n2%\n\ufffd"


@pytest.mark.parametrize("size", [0, 1000, 1001, END_BYTES, 2 * END_BYTES, 2 * END_BYTES + 1])
@pytest.mark.parametrize("piece", [999, 10**6])
def test_the_buffer_keeps_all_or_both_ends(size, piece):
    text = "".join(map(str, range(size)))[:size]
    buffer = OutputBuffer()
    for start in range(0, size, piece):
        buffer.add(text[start : start + piece].encode())
    kept = buffer.text(1000)
    assert len(kept) <= 1000 and (kept == text) == (size <= 1000)
    assert kept.startswith(text[:300]) and kept.endswith(text[-600:])


async def test_live_output_reads_the_same_wherever_it_is_cut():
    for cut in range(len(SAMPLE)):
        shown = []
        feed = LiveFeed(shown.append)
        feed.add(SAMPLE[:cut])
        feed.flush()
        feed.add(SAMPLE[cut:])
        feed.flush(final=True)
        assert "".join(shown) == SHOWN, cut


def test_a_secret_is_redacted_wherever_it_is_cut():
    data = f"m {os.environ['ANTHROPIC_API_KEY']} made".encode()
    for cut in range(len(data)):
        redactor = StreamRedactor()
        pieces = redactor.feed(data[:cut]), redactor.feed(data[cut:]), redactor.flush()
        assert b"".join(pieces) == b"m [redacted] made", cut
