import dataclasses
import typing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goaltui.protocol import wire

PLAIN = {
    str: st.text(max_size=5),
    int: st.integers(-(2**40), 2**40),
    float: st.floats(allow_nan=False, allow_infinity=False),
}


def values(kind):
    """Every field is drawn, also those that have a default."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind) or hasattr(kind, "__struct_fields__"):
        return st.builds(kind, **{k: values(v) for k, v in typing.get_type_hints(kind).items()})
    if origin is tuple and arguments[-1] is Ellipsis:
        return st.lists(values(arguments[0]), max_size=2).map(tuple)
    if origin is tuple:
        return st.tuples(*map(values, arguments))
    if origin is typing.Union or isinstance(kind, type(int | str)):
        return st.one_of(*map(values, arguments))
    return PLAIN[kind] if kind in PLAIN else st.from_type(kind)


@pytest.mark.parametrize("name", wire.COMMANDS | wire.EVENTS)
@settings(max_examples=10)
@given(data=st.data())
def test_every_command_and_event_survives_a_round_trip(name, data):
    message = data.draw(values((wire.COMMANDS | wire.EVENTS)[name]))
    decode = wire.decode_command if name in wire.COMMANDS else wire.decode_event
    assert decode(wire.encode(message)) == message


@pytest.mark.parametrize(
    "data", [b"", b"[]", b'{"type":"UserSaid","data":{"text":""}}', b'{"type":"Submit","data":{}}']
)
def test_anything_else_is_not_a_command(data):
    with pytest.raises(ValueError):
        wire.decode_command(data)
