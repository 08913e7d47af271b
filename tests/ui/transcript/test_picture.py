from xml.etree import ElementTree

from tests.support.picture import CELL_WIDTH, to_svg


def test_text_stands_on_the_grid_and_styles_carry_over_lines():
    svg = ElementTree.fromstring(to_svg("\x1b[38;2;1;2;3m漢 <b>\ne\u0301x\n", 10))
    texts = svg.findall(".//{*}text")
    centres = [(text.text, float(text.get("x")) / CELL_WIDTH) for text in texts]
    assert centres == [("漢", 1), ("<b>", 4.5), ("e\u0301", 0.5), ("x", 1.5)]
    assert {text.get("fill") for text in texts} == {"#010203"}
