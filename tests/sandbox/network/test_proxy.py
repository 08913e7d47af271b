"""Every server here is on loopback. Names are resolved by a made-up resolver."""

import asyncio
import base64
import socket
import sys
from contextlib import asynccontextmanager
from functools import partial

import pytest

from goaltui.sandbox.network.connections import Connection
from goaltui.sandbox.network.hosts import AllowedHosts
from goaltui.sandbox.network.proxy import serve_proxy
from tests.support.shells import OpenShell, needs_sandbox

OK = b"HTTP/1.1 200 OK\r\n\r\n"
LOGIN = b"Proxy-Authorization: Basic " + base64.b64encode(b"ann:p@ss")
FETCH = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"


async def to_loopback(host, port):
    return ["127.0.0.1"]


@asynccontextmanager
async def serving(handle):
    async def serve(reader, writer):
        try:
            await handle(Connection(reader, writer))
        finally:
            writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1]


async def echo_until_end(client):
    client.writer.write(OK + await client.reader.readuntil(b"END"))


async def echo_head(client):
    client.writer.write(OK + await client.reader.readuntil(b"\r\n\r\n"))


async def ask(hosts, request, told=None):
    """Sends the bytes to a proxy, and returns all of its answer."""
    async with serving(partial(serve_proxy, hosts, ([] if told is None else told).append)) as port:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(request)
        answer = await reader.read()
        writer.close()
    return answer


def allowing(*entries):
    return AllowedHosts(entries, resolve=to_loopback)


async def test_a_tunnel_carries_bytes_both_ways():
    async with serving(echo_until_end) as port:
        request = b"CONNECT site.test:%d HTTP/1.1\r\n\r\n\0\xff END" % port
        assert await ask(allowing("site.test"), request) == OK + OK + b"\0\xff END"


@pytest.mark.parametrize(
    "body",
    [b"Content-Length: 3\r\n\r\nEND", b"Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n3\r\nEND"],
)
async def test_a_plain_request_goes_on_with_the_checked_host(body):
    last_chunk = b"\r\n0\r\n\r\n" if b"chunked" in body else b""
    async with serving(echo_until_end) as port:
        head = b"POST http://site.test:%d/a?b HTTP/1.1\r\nHost: other.test\r\n" % port
        answer = await ask(allowing("site.test"), head + LOGIN + b"\r\n" + body + last_chunk)
    sent = b"POST /a?b HTTP/1.1\r\nHost: site.test:%d\r\nConnection: close\r\n" % port
    assert answer == OK + sent + body


@pytest.mark.parametrize(
    ("request_head", "status", "words"),
    [
        (b"CONNECT other.test:443 HTTP/1.1", b"403", "`/allow other.test`"),
        (b"GET http://site.test@other.test:81/ HTTP/1.1", b"403", "`/allow other.test:81`"),
        (b"CONNECT a.wild.test:443 HTTP/1.1", b"403", "private address"),
        (b"GET / HTTP/1.1", b"400", None),
        (b"\x16\x03\xff", b"400", None),
        (b"GET http://site.test:99999/ HTTP/1.1", b"400", None),
        (b"GET http://site.test/ HTTP/1.1\r\nA: b\n\nGET http://other.test/", b"400", None),
    ],
)
async def test_what_is_refused(request_head, status, words):
    told = []
    answer = await ask(allowing("site.test", "*.wild.test"), request_head + b"\r\n\r\n", told)
    assert answer.split()[1] == status
    assert words in told[0] and words.encode() in answer if words else not told


async def test_a_host_that_is_down_is_not_called_refused():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hosts = allowing("site.test")
        answer = await ask(
            hosts, b"CONNECT site.test:%d HTTP/1.1\r\n\r\n" % closed.getsockname()[1]
        )
    assert b" 502 " in answer and b"is allowed, but was not reached" in answer and not hosts.refused


async def test_a_tunnel_goes_through_the_users_proxy(monkeypatch):
    async with serving(echo_head) as port:
        monkeypatch.setenv("HTTPS_PROXY", f"http://ann:p%40ss@127.0.0.1:{port}")
        answer = await ask(allowing("site.test"), b"CONNECT site.test:443 HTTP/1.1\r\n\r\n")
    sent = b"CONNECT site.test:443 HTTP/1.1\r\nHost: site.test:443\r\n" + LOGIN + b"\r\n\r\n"
    assert answer == OK + sent


async def test_the_users_proxy_gets_one_plain_request_and_no_second(monkeypatch):
    received = asyncio.Future()

    async def record(client):
        received.set_result(await client.reader.read())

    requests = b"GET http://site.test/ HTTP/1.1\r\n\r\nGET http://other.test/ HTTP/1.1\r\n\r\n"
    async with serving(record) as port:
        monkeypatch.setenv("http_proxy", f"http://ann:p%40ss@127.0.0.1:{port}")
        await ask(allowing("site.test"), requests)
        sent = await received
    assert sent.startswith(b"GET http://site.test/ ") and LOGIN in sent and b"other" not in sent


async def test_a_refusal_by_the_users_proxy_is_passed_on(monkeypatch):
    async def refuse(client):
        await client.reader.readuntil(b"\r\n\r\n")
        client.writer.write(b"HTTP/1.1 407 Log in\r\n\r\n")

    async with serving(refuse) as port:
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{port}")
        answer = await ask(allowing("site.test"), b"CONNECT site.test:443 HTTP/1.1\r\n\r\n")
    assert b"the user's own proxy answered 407 Log in" in answer


async def test_a_tunnel_goes_through_a_socks_proxy(monkeypatch):
    steps = [
        (b"\5\2\0\2", b"\5\2"),
        (b"\1\3ann\4p@ss", b"\1\0"),
        (b"\5\1\0\3\x09site.test\x01\xbb", b"\5\0\0\1" + bytes(6) + b"tunnelled"),
    ]

    async def socks(client):
        for expected, reply in steps:
            if await client.reader.readexactly(len(expected)) == expected:
                client.writer.write(reply)

    async with serving(socks) as port:
        monkeypatch.setenv("ALL_PROXY", f"socks5://ann:p%40ss@127.0.0.1:{port}")
        answer = await ask(allowing("site.test"), b"CONNECT site.test:443 HTTP/1.1\r\n\r\n")
    assert answer == OK + b"tunnelled"


@needs_sandbox
class TestFromTheSandbox:
    async def test_a_refused_host_is_reached_once_it_is_allowed(self, space):
        hosts = allowing("unused.test")
        async with serving(echo_head) as port, OpenShell(space.path, hosts=hosts) as shell:
            fetch = f"'{sys.executable}' -c '{FETCH}' http://site.test:{port}/page"
            refused = await shell.run(fetch)
            assert refused.exit_code and f"`/allow site.test:{port}`" in refused.output
            hosts.allow(f"site.test:{port}")
            assert "GET /page" in await shell.output(fetch)
        assert hosts.reached == hosts.refused == [f"site.test:{port}"]

    @pytest.mark.parametrize("entry", ["localhost:{port}", "localhost"])
    async def test_a_port_of_the_host_is_reached_by_any_protocol(self, space, entry):
        hosts = allowing()
        async with serving(echo_until_end) as port, OpenShell(space.path, hosts=hosts) as shell:
            talk = f"exec 3<>/dev/tcp/127.0.0.1/{port} && printf END >&3 && cat <&3"
            assert f"`/allow localhost:{port}`" in (await shell.run(talk)).output
            hosts.allow(entry.format(port=port))
            assert (await shell.output(talk)).endswith("END")
        assert hosts.reached == hosts.refused == [f"localhost:{port}"]

    async def test_a_command_has_only_the_proxy_and_its_own_servers(self, space, monkeypatch):
        monkeypatch.setenv("https_proxy", "http://ann:made-up@127.0.0.1:9")
        async with OpenShell(space.path, hosts=allowing("site.test")) as shell:
            assert "ann:" not in await shell.output("env")
            assert await shell.output("awk -F: 'NR > 2 {print $1}' /proc/net/dev") == "    lo\n"
            await shell.start_job(f"'{sys.executable}' -m http.server 8000 --bind 127.0.0.1")
            fetch = f"'{sys.executable}' -c '{FETCH}' http://localhost:8000"
            assert "listing" in await shell.output(f"until {fetch} 2>/dev/null; do :; done")

    async def test_with_no_allowed_host_nothing_listens(self, space):
        async with OpenShell(space.path) as shell:
            shown = await shell.output("env; tail -qn +2 /proc/net/tcp* | wc -l")
        assert "PROXY" not in shown and shown.endswith("\n0\n")
