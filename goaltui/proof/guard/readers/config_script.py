"""The object that a configuration file in JavaScript exports, as far as it is literal."""

from goaltui.proof.guard.documents import Document
from goaltui.proof.guard.readers import tokens
from goaltui.proof.guard.readers.tokens import Node, Nodes, position, split, terms, texts
from goaltui.proof.guard.syntax import Unreadable


def read(text: str) -> Document:
    try:
        return _objects(tokens.parse(text, "javascript"))
    except (Unreadable, RecursionError):
        return {}


def _objects(nodes: Nodes) -> Document:
    """Every outermost object literal, merged."""
    merged: Document = {}
    for node in nodes:
        merged |= (_entries(node) if node.text == "{" else {}) or _objects(node.children)
    return merged


def _entries(group: Node) -> Document:
    entries = (entry for entry in split(group.children) if position(entry, ":") == 1)
    return {entry[0].text.removeprefix('"'): _value(entry[2:]) for entry in entries}


def _value(nodes: Nodes) -> object:
    if texts(nodes) == ("{",):
        return _entries(nodes[0])
    if texts(nodes) == ("[",):
        return [_value(item) for item in split(nodes[0].children)]
    return "".join(term.removeprefix('"') for term in terms(nodes))
