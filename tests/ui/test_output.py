import os

from goaltui.ui.terminal.output import Output


def test_a_reader_that_stalls_holds_nothing_up_and_misses_nothing():
    reading, writing = os.pipe()
    output = Output(writing)
    for number in range(1000):
        output.write(f"{number:999}\n")
    assert output.unwritten_bytes > 0
    with open(reading) as received:
        assert [int(received.readline()) for _ in range(1000)] == list(range(1000))
    output.close()
    os.close(writing)
    assert output.unwritten_bytes == 0


def test_a_reader_that_is_gone_is_no_error():
    reading, writing = os.pipe()
    os.close(reading)
    output = Output(writing)
    output.write("frame")
    output.close()
    os.close(writing)
    assert output.unwritten_bytes == 0
