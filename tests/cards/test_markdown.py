from markdown_it import MarkdownIt

from goaltui.cards import Card, Row, as_markdown


def test_text_from_models_and_tools_stays_text():
    hostile = "<img src=x> [a](http://example.test) **b** @someone closes #4"
    rows = (Row("Proved", "heading"), Row(hostile, mark="✓"), Row("```\n# out\n```", indent=2))
    html = MarkdownIt().render(as_markdown(Card("info", "✓ <b>Verified", rows)))
    assert "<strong>Proved</strong>" in html and "```\n# out\n```" in html
    assert not [part for part in ("<img", "<a ", "<b>", "<h1", "@someone", "#4") if part in html]
