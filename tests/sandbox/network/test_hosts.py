"""The resolver is made up, and nothing here connects to anything."""

import pytest

from goaltui.sandbox.network.hosts import AllowedHosts, HostRefused

PUBLIC = "93.184.215.14"


def allowing(*entries, addresses=(PUBLIC,), **options):
    async def resolve(host, port):
        if not addresses:
            raise OSError("no such name")
        return list(addresses)

    return AllowedHosts(entries, resolve=resolve, **options)


@pytest.mark.parametrize(
    ("entry", "host", "port", "listed"),
    [
        ("example.com", "Example.COM.", 8443, True),
        ("example.com", "www.example.com", 443, False),
        ("example.com", "example.com.evil.test", 443, False),
        ("*.example.com", "a.b.example.com", 443, True),
        ("*.example.com", "example.com", 443, False),
        ("*.example.com", "badexample.com", 443, False),
        ("example.com:8443", "example.com", 8443, True),
        ("example.com:8443", "example.com", 443, False),
        ("bücher.example", "xn--bcher-kva.example", 443, True),
        ("localhost:5432", "127.0.0.1", 5432, True),
        ("[::1]:5432", "localhost", 5432, True),
        ("[::1]", "localhost", 5432, True),
        ("localhost:5432", "localhost", 5433, False),
        ("registries", "files.pythonhosted.org", 443, True),
        ("registries", "pypi.org", 22, False),
        ("registries", "registries", 443, False),
    ],
)
def test_what_an_entry_covers(entry, host, port, listed):
    assert allowing(entry).lists(host, port) == listed


async def test_a_refusal_names_its_fix_and_both_outcomes_are_recorded():
    hosts = allowing("example.com")
    assert (await hosts.route("example.com", 443)).addresses == (PUBLIC,)
    for _ in range(2):
        with pytest.raises(HostRefused, match=r"`/allow example\.org:8080`"):
            await hosts.route("example.org", 8080)
    hosts.allow("example.org:8080")
    await hosts.route("example.org", 8080)
    assert hosts.reached == ["example.com", "example.org:8080"]
    assert hosts.refused == ["example.org:8080"]


@pytest.mark.parametrize(
    "address",
    ["10.0.0.5", "127.0.0.2", "169.254.1.1", "100.64.0.1", "0.0.0.0", "fd00::1", "::ffff:10.0.0.5"],
)
async def test_a_private_address_needs_its_exact_name(address):
    addresses = (PUBLIC, address)
    for hosts in (allowing("*.corp.test", addresses=addresses), allowing(addresses=addresses)):
        hosts.everything = not hosts.entries
        with pytest.raises(HostRefused, match=r"private address.*/allow git\.corp\.test"):
            await hosts.route("git.corp.test", 443)
        hosts.allow("git.corp.test")
        assert (await hosts.route("git.corp.test", 443)).addresses == addresses


@pytest.mark.parametrize("host", ["evil.test\0.example.com", "a b.example.com", "*.example.com"])
async def test_a_malformed_name_is_refused(host):
    with pytest.raises(HostRefused, match="not a valid host name"):
        await allowing("*.example.com").route(host, 443)


async def test_the_users_proxy_is_used_even_for_names_that_only_it_knows(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", "near.example.com")
    hosts = allowing("*.example.com", "localhost:80", addresses=())
    assert (await hosts.route("far.example.com", 443)).upstream == "http://127.0.0.1:9"
    assert (await hosts.route("localhost", 80)).upstream is None
    with pytest.raises(OSError, match="no such name"):
        await hosts.route("near.example.com", 443)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".config/pip/pip.conf", "[global]\nindex-url = https://ann:pw@mirror.test/simple"),
        (".pip/pip.conf", "[global]\nextra-index-url =\n  https://a.test\n  https://mirror.test"),
        (".config/uv/uv.toml", '[[index]]\nurl = "https://mirror.test/simple"'),
        (".npmrc", "@corp:registry=https://mirror.test/npm/"),
        (".yarnrc", 'registry "https://mirror.test"'),
        (".yarnrc.yml", 'npmRegistryServer: "https://mirror.test"'),
        (".cargo/config.toml", '[source.corp]\nregistry = "sparse+https://mirror.test/index/"'),
        (".config/go/env", "GOPROXY=https://a.test|https://mirror.test,direct"),
        (".gemrc", ":sources:\n- https://mirror.test/"),
        (".bundle/config", 'BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: "https://mirror.test"'),
    ],
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_registries_covers_the_users_mirrors(home, name, text, encoding, newline):
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    other = "\n# registry=https://other.test\nproxy = https://other.test\n"
    (home / name).write_text(text + other, encoding, newline=newline)
    hosts = allowing("registries")
    assert hosts.lists("mirror.test", 443) and not hosts.lists("other.test", 443)
    assert not allowing("registries", untrusted=[home]).lists("mirror.test", 443)


def test_a_mirror_in_a_variable_may_be_on_this_machine(monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", "http://localhost:3141/root/pypi")
    assert allowing("registries").local_ports() == {3141}
