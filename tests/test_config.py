from dataclasses import fields
from pathlib import Path

import pytest

from goaltui import config
from goaltui.util import paths
from goaltui.util.errors import UserError


def save(content):
    file = paths.config_file()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def test_every_setting_can_be_set():
    assert list(config.PARSERS) == [field.name for field in fields(config.Settings)]


def test_a_flag_beats_the_environment_which_beats_the_file(monkeypatch):
    save('max_turns = 1\nmax_steps = 1\nmodel = "from-file"\n')
    monkeypatch.setenv("GOALTUI_MAX_TURNS", "2")
    monkeypatch.setenv("GOALTUI_MAX_STEPS", "2")
    found = config.load({"max_turns": 3})
    assert (found.max_turns, found.max_steps, found.model, found.max_cost) == (
        3,
        2,
        "from-file",
        20,
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_file_is_read_as_editors_save_it(encoding):
    save('model = "café"\r\nmax-turns = 7\r\n'.encode(encoding))
    assert config.load({}) == config.Settings(model="café", max_turns=7)


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        ("max_time", "90m", 5400),
        ("max_time", "1h 30m", 5400),
        ("max_time", "2 hours", 7200),
        ("max_time", 45, 45),
        ("max_time", "0.5", 0.5),
        ("max_time", "none", None),
        ("retry_for", 0, 0),
        ("max_cost", "$2.50", 2.5),
        ("bell", "off", False),
        ("sandbox_writable", "/a:/b c", (Path("/a"), Path("/b c"))),
        ("prices", "{m = {input = 1, output = 2}}", {"m": {"input": 1, "output": 2}}),
    ],
)
def test_values(name, given, value):
    assert config.parse(name, given, name) == value


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("max_turns = 0", "max_turns"),
        ("max_turns = true", "max_turns"),
        ("max_turns = 2.5", "max_turns"),
        ("max_cost = nan", "max_cost"),
        ("max_cost = -1", "max_cost"),
        ('max_time = "1.2.3"', "max_time"),
        ('max_time = "-5m"', "max_time"),
        ('max_time = "3 months"', "max_time"),
        ('permissions = "all"', "ask, sandbox, full"),
        ('sandbox_writable = ["relative"]', "sandbox_writable"),
        ('base_url = "localhost:8080"', "base_url"),
        ("[prices.m]\ninput = 1", "prices"),
        ("max_trns = 3", "Did you mean max_turns"),
        ("bell = true\nmax_time = 90m", "max_time"),
        ("#" * 2**21, "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_name_and_the_key(line, named):
    file = save(line)
    with pytest.raises(UserError) as raised:
        config.load({})
    assert str(file) in str(raised.value) and named in str(raised.value)


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("GOALTUI_MAX_COST", "lots")
    with pytest.raises(UserError, match=r"GOALTUI_MAX_COST must be .* not 'lots'"):
        config.load({})


TOML_VALUES = ["1", "-1", "1.5", "nan", "true", '""', '"\\u0000"', '"http://[x"', '"http://a:b"']
TOML_VALUES += ["[]", "[1]", "[[]]", '["~nobody/x"]', "{}", "{a = 1}", "{a = {input = []}}"]
TOML_VALUES += ["1979-05-27", "9" * 5000, "0x" + "f" * 5000, "[" * 5000, f'"{"9" * 400}h"']


@pytest.mark.parametrize("name", config.PARSERS)
def test_a_value_of_any_shape_is_read_or_refused_in_words(name):
    refusals = []
    for value in TOML_VALUES:
        save(f"{name} = {value}\n".encode())
        try:
            config.load({})
        except UserError as error:
            refusals.append(str(error))
    assert refusals and all("config.toml" in text and len(text) < 500 for text in refusals)
