import pytest

from goaltui.util.errors import UserError
from goaltui.util.proxies import proxy_for


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, None),
        ({"HTTP_PROXY": "p:1"}, None),
        ({"HTTPS_PROXY": " p:1 "}, ("HTTPS_PROXY", "http://p:1")),
        ({"HTTPS_PROXY": "a:1", "https_proxy": "b:2"}, ("https_proxy", "http://b:2")),
        ({"https_proxy": "", "ALL_PROXY": "socks://p:1/"}, ("ALL_PROXY", "socks5://p:1/")),
        ({"https_proxy": "p:1", "ALL_PROXY": "socks4://p:1"}, ("https_proxy", "http://p:1")),
    ],
)
def test_the_variable_for_the_scheme_comes_first(monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert proxy_for("https://api.example.com") == expected


@pytest.mark.parametrize(
    ("no_proxy", "url", "direct"),
    [
        ("*", "https://a.example.com", True),
        ("localhost, .Example.com", "https://a.example.com", True),
        ("*.example.com", "https://a.example.com", True),
        ("example.com", "https://badexample.com", False),
        ("example.com:443", "https://example.com", True),
        ("example.com:8443", "https://example.com", False),
        ("fd00::/8,<local>,10.0.0.0/8", "http://10.1.2.3:8080", True),
        ("10.0.0.0/8,,[::1]", "http://11.1.2.3", False),
        ("::1", "http://[::1]:8080", True),
        ("[::1]:8080", "http://[::1]:8080", True),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, url, direct):
    monkeypatch.setenv("ALL_PROXY", "p:1")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (proxy_for(url) is None) == direct


@pytest.mark.parametrize("value", ["socks4://me:hunter2@p:1", "http://", "p:port", "http://[x"])
def test_a_proxy_that_cannot_be_used_is_named_but_not_quoted(monkeypatch, value):
    monkeypatch.setenv("HTTPS_PROXY", value)
    with pytest.raises(UserError, match="HTTPS_PROXY") as raised:
        proxy_for("https://api.example.com")
    assert "hunter2" not in str(raised.value)
