"""Turns a downloaded page into text for the agent."""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from markdownify import ATX, MarkdownConverter

from goaltui.tools.web.download import PAGE_BYTES, Page
from goaltui.util.encoding import is_binary
from goaltui.util.errors import ToolError
from goaltui.util.text import decode, one_line

MARKDOWN_SECONDS = 5.0

_NOT_CONTENT = ("script", "style", "noscript", "template", "svg", "nav")


class _Converter(MarkdownConverter):
    """Gives up after a time, because a few shapes, such as a long numbered list, are quadratic."""

    def __init__(self) -> None:
        super().__init__(heading_style=ATX, escape_underscores=False, bullets="-")
        self._deadline = time.thread_time() + MARKDOWN_SECONDS

    def process_tag(self, *arguments: Any, **options: Any) -> str:
        if time.thread_time() > self._deadline:
            raise TimeoutError
        # The type stubs of markdownify leave this method out.
        return str(super().process_tag(*arguments, **options))  # type: ignore[misc]


def to_text(page: Page) -> str:
    if page.media_type in ("text/html", "application/xhtml+xml"):
        text = _to_markdown(page)
    elif page.media_type == "application/pdf" or is_binary(page.data):
        kind = one_line(page.media_type, 60) or "binary"
        raise ToolError(f"{page.address} is not text ({kind}). Download it with a command instead.")
    else:
        text = decode(page.data)
    cut = f"\n[The rest was left out: a page may have {PAGE_BYTES // 2**20} MB.]"
    return (text.strip() or "[The page has no text.]") + (cut if page.is_cut else "")


def _to_markdown(page: Page) -> str:
    document = BeautifulSoup(page.data, "html.parser", from_encoding=page.charset)
    for element in document.find_all(_NOT_CONTENT):
        element.clear()
    for element in document.find_all(("a", "img")):
        key = "href" if element.name == "a" else "src"
        target = str(element.attrs.pop(key, "#"))
        with suppress(ValueError):
            if not target.startswith(("#", "data:", "javascript:")):
                element[key] = urljoin(str(page.url), target)
    try:
        return str(_Converter().convert_soup(document))
    except (TimeoutError, RecursionError):  # tags that are never closed nest without end
        return document.get_text("\n", strip=True)
