"""Colours code with Pygments."""

from functools import cache, lru_cache

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename, get_all_lexers, get_lexer_by_name

from goaltui.ui.drawing.rows import Span, cut, plain

LONGEST_LEXED_LINE = 500  # some lexers take quadratic time over a line

_STYLES = {
    token.Token: "",
    token.Comment: "dim italic",
    token.Comment.Preproc: "keyword",
    token.Keyword: "keyword",
    token.Keyword.Constant: "number",
    token.Keyword.Type: "type",
    token.Operator.Word: "keyword",
    token.String: "string",
    token.String.Escape: "number",
    token.String.Interpol: "number",
    token.Number: "number",
    token.Name.Attribute: "function",
    token.Name.Builtin: "type",
    token.Name.Class: "type",
    token.Name.Decorator: "function",
    token.Name.Exception: "type",
    token.Name.Function: "function",
    token.Name.Tag: "function",
    token.Generic.Deleted: "bad",
    token.Generic.Inserted: "good",
    token.Generic.Heading: "bold",
    token.Generic.Subheading: "accent",
    token.Generic.Prompt: "dim",
}


def highlighted(code: str, language: str) -> list[Span]:
    lexer = _lexer(language.lower())
    if lexer is None or max(map(len, code.split("\n"))) > LONGEST_LEXED_LINE:
        return [(code, "")]
    spans: list[Span] = []
    for kind, text in lexer.get_tokens(code + "\n"):
        style = next(_STYLES[family] for family in reversed(kind.split()) if family in _STYLES)
        if spans and (spans[-1][1] == style or text.isspace()):
            spans[-1] = (spans[-1][0] + text, spans[-1][1])
        else:
            spans.append((text, style))
    if plain(spans) != code + "\n":  # a few lexers drop or rewrite text
        return [(code, "")]
    return list(cut(spans, 0, len(code)))


def language_of(path: str) -> str:
    """Returns the language that a file's name suggests, or "" if there is none."""
    lexer = find_lexer_class_for_filename(path)
    return lexer.aliases[0] if lexer and lexer.aliases else ""


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    # Asked for a name that it lacks, Pygments would search every installed package.
    return get_lexer_by_name(language, stripnl=False) if language in _languages() else None


@cache
def _languages() -> frozenset[str]:
    return frozenset(name for _, names, _, _ in get_all_lexers(plugins=False) for name in names)
