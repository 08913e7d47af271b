"""JavaScript, Go and Rust as trees of tokens, and those as terms that no formatter changes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from goaltui.proof.guard.layout import Language
from goaltui.proof.guard.syntax import Span, Terms, Unreadable, is_name, quoted

_COMMON = (
    r"(?P<space>\s+|//.*|/\*(?s:.*?)(?:\*/|\Z)|\A#!/.*)|{strings}"
    r"|(?P<number>\d\w*+(?:\.(?![.A-Za-z_])\w*+)?(?:(?<=[eE])[-+]\d+)?|(?<![\w.)\]])\.\d\w*+)"
    r"|[\w$]+|===|!==|\.\.[.=]?|=>|->|::|:=|&&|\|\||\?\?|\?\.|\+\+|--|[-+*/%=!<>]=|."
)
_DOUBLE = r'"(?:\\(?s:.)|[^"\\\n])*+"'
_SINGLE = r"'(?:\\(?s:.)|[^'\\\n])*+'"
_STRINGS = {
    # After a letter, a quote is an apostrophe in the text of a JSX element.
    "javascript": rf"(?P<string>{_DOUBLE}|(?:(?<!\w)|(?<=from)|(?<=return)|(?<=case)){_SINGLE})",
    "go": rf"(?P<string>{_DOUBLE}|{_SINGLE}|`[^`]*+`)",
    "rust": (
        r'b?r(?P<hashes>#*+)"(?P<raw>(?s:.*?))(?:"(?P=hashes)|\Z)'
        r"""|(?P<string>"(?:\\(?s:.)|[^"\\])*+"|'(?:\\.[^'\n]{0,8}|[^'\\])')"""
    ),
}
_TOKENS = {name: re.compile(_COMMON.replace("{strings}", each)) for name, each in _STRINGS.items()}
_REGEX = re.compile(r"/(?:\\.|\[(?:\\.|[^\]\\\n]){0,200}+\]|[^/\\\n\[]){1,1000}+/\w*")
_TEMPLATE_TEXT = re.compile(r"(?:\\(?s:.)|\$(?!\{)|[^`\\$])*+")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "${": "}"}
_OPERATOR_WORDS = frozenset(
    {"return", "await", "typeof", "void", "yield", "in", "of", "case", "throw", "else", "new"}
    | {"if", "while", "match", "delete", "instanceof", "extends", "default", "mut"}
)
_TYPE = re.compile(r"[A-Z]|(?:any|unknown|never|const|number|string|boolean|object)$")
_TIGHT = ("*", "/", "%", "**", "!")
_LOOSE = ("+", "-", "&&", "||", "==", "===")


@dataclass(slots=True)
class Node:
    """A token, or a bracket with all that it encloses."""

    text: str
    line: int
    last_line: int
    children: list["Node"] = field(default_factory=list)

    @property
    def ends_value(self) -> bool:
        if is_name(self.text):
            return self.text not in _OPERATOR_WORDS
        return self.text[0] in '"([{`' or self.text[0].isdigit() or self.text in ("++", "--")


Nodes = Sequence[Node]


def parse(text: str, language: Language) -> list[Node]:
    stack = [Node("", 1, 1)]
    position, line = 0, 1
    while position < len(text):
        top = stack[-1]
        word, end = (
            _template_part(text, position)
            if top.text == "`"
            else _token(text, position, language, top)
        )
        node = Node(word, line, line := line + text.count("\n", position, end))
        position = end
        if word == _CLOSERS.get(top.text, top.text) and word:
            stack.pop().last_line = line
        elif word in (")", "]", "}"):
            raise Unreadable(f"unmatched {word} on line {line}")
        elif word:
            top.children.append(node)
            stack += [node] if word in _CLOSERS or word == "`" else []
    if len(stack) > 1:
        raise Unreadable(f"{stack[-1].text} on line {stack[-1].line} is never closed")
    return stack[0].children


def _template_part(text: str, position: int) -> tuple[str, int]:
    for mark in ("`", "${"):
        if text.startswith(mark, position):
            return mark, position + len(mark)
    match = _TEMPLATE_TEXT.match(text, position)
    end = max(match.end() if match else 0, position + 1)
    return quoted(text[position:end]), end


def _token(text: str, position: int, language: Language, parent: Node) -> tuple[str, int]:
    match = _TOKENS[language].match(text, position)
    if match is None or match["space"]:
        return "", match.end() if match else position + 1
    word = match[0]
    if match["string"]:
        return quoted(re.sub(r"""\\(["'])|(\\\\)""", r"\1\2", word[1:-1])), match.end()
    if match.lastgroup in ("raw", "hashes"):
        return quoted(match["raw"]), match.end()
    if match["number"] and word[0] == "." and language == "rust":  # a tuple's field
        return ".", position + 1
    if match["number"]:
        return _number(word, language), match.end()
    if word == '"' or (word == "'" and language != "rust" and not text[position - 1].isalnum()):
        raise Unreadable(f"a string on line {text.count(chr(10), 0, position) + 1} is never closed")
    previous = parent.children[-1] if parent.children else None
    if word in ("/", "/=") and language == "javascript":
        is_operand = previous is None or not (previous.ends_value or previous.text == "<")
        if is_operand and (regex := _REGEX.match(text, position)):
            return quoted(regex[0]), regex.end()
    return "." if word == "::" else word, match.end()


def _number(word: str, language: Language) -> str:
    word = ("0" + word if word.startswith(".") else word).lower().replace("e+", "e")
    if language == "javascript" and "." in word:
        mantissa, e, exponent = word.partition("e")
        return mantissa.rstrip("0").rstrip(".") + e + exponent
    return word


def texts(nodes: Nodes) -> tuple[str, ...]:
    return tuple(node.text for node in nodes)


def span(nodes: Nodes) -> Span:
    return nodes[0].line, nodes[-1].last_line


def split(nodes: Nodes, separator: str = ",") -> list[list[Node]]:
    parts: list[list[Node]] = [[]]
    for node in nodes:
        if node.text == separator:
            parts.append([])
        else:
            parts[-1].append(node)
    return [part for part in parts if part]


def position(nodes: Nodes, *wanted: str) -> int | None:
    return next((index for index, node in enumerate(nodes) if node.text in wanted), None)


def terms(nodes: Nodes) -> Terms:
    """Without braces, semicolons, final commas and parentheses that only group."""
    return tuple(_terms(nodes, ""))


def _terms(nodes: Nodes, bracket: str) -> Iterator[str]:
    nodes = list(_without_casts(nodes))
    for index, node in enumerate(nodes):
        before = nodes[index - 1] if index else None
        after = nodes[index + 1].text if index + 1 < len(nodes) else ""
        starts_entry = bracket == "{" and (before is None or before.text == ",")
        if node.text == ";" or (node.text == "," and (after in ("", ">", "{") or bracket == "{")):
            continue
        if node.text == "(" and after == "=>":
            yield from (
                t for part in split(node.children) for t in terms(part[: position(part, ":")])
            )
        elif node.text == "{" or (node.text == "(" and _only_groups(node, before, after)):
            yield from _terms(node.children, node.text)
        elif node.text in _CLOSERS or node.text == "`":
            yield from (node.text, *_terms(node.children, node.text), ")")
        elif starts_entry and after == ":":
            yield from (".", node.text.removeprefix('"'))
        else:
            yield node.text


def _without_casts(nodes: Nodes) -> Iterator[Node]:
    """TypeScript's `as T` and `x!` change no value. Rust's casts to numbers do, and they stay."""
    index = 0
    while index < len(nodes):
        node, ahead = nodes[index], texts(nodes[index + 1 : index + 3])
        follows_value = index > 0 and nodes[index - 1].ends_value
        if follows_value and node.text in ("as", "satisfies") and ahead and _TYPE.match(ahead[0]):
            index += 3 if ahead[1:] == ("[",) else 2
            continue
        is_last = not ahead or ahead[0] in (".", ",", ";") or nodes[index + 1].line > node.line
        if not (follows_value and node.text == "!" and is_last):
            yield node
        index += 1


def _only_groups(node: Node, before: Node | None, after: str) -> bool:
    if before and before.ends_value and before.text not in ("{", "async"):
        return False
    binds_tighter = after in _TIGHT[:-1] or (before is not None and before.text in _TIGHT)
    return not (binds_tighter and position(node.children, *_LOOSE) is not None)
