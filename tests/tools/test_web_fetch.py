import gzip
import io
import re
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from goaltui.sandbox.network.hosts import AllowedHosts
from goaltui.tools.web import conversion, download
from goaltui.tools.web.tool import web_fetch_tool
from goaltui.util.errors import ToolError

HTML = {"Content-Type": "text/html"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.headers["Host"], self.path))
        status, headers, body = self.server.answer
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    servers = []

    def start(body=b"", headers=HTML, status=200, tls=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.answer, server.asked = (status, headers, body), []
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}/docs/page"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


async def fetch(server, hosts=None, url=None):
    tool = web_fetch_tool(hosts or AllowedHosts([server.host]))
    return await tool.run({"url": url or server.url}, None)


def content(result):
    return re.search(r"(?s)\n<(page-\w+)>\n(.*)\n</\1>", result.text)[2]


async def test_a_page_becomes_markdown_that_is_marked_as_untrusted(site):
    server = site(
        b"<nav>Menu</nav><script>x()</script><h1>Use<a href='#use'>.</a></h1>"
        b"<p>See <a href='../api'>read_all</a>.<pre>a = 1\n  b</pre>"
    )
    result = await fetch(server)
    assert "untrusted" in result.text.splitlines()[0]
    assert content(result) == (
        f"# Use.\n\nSee [read_all](http://{server.host}/api).\n\n```\na = 1\n  b\n```"
    )


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("text/html; charset=koi8-r", "Привет, мир".encode("koi8-r")),
        ("text/html", "<meta charset=windows-1251>Привет, мир".encode("cp1251")),
        ("text/html; charset=nonsense", "Привет, мир".encode()),
        ("text/plain", "Привет, мир\r\n".encode("utf-16")),
        ("application/json", "Привет, мир".encode("utf-8-sig")),
        ("text/html", ("<div>" * 3000 + "Привет, мир").encode("utf-8-sig")),
    ],
    ids=range(6),
)
async def test_pages_as_servers_send_them(site, kind, body):
    assert content(await fetch(site(body, {"Content-Type": kind}))) == "Привет, мир"


async def test_a_page_that_is_slow_to_convert_becomes_plain_text(site, monkeypatch):
    monkeypatch.setattr(conversion, "MARKDOWN_SECONDS", -1)
    assert content(await fetch(site(b"<ol><li>One</li><li>Two</li></ol>"))) == "One\nTwo"


async def test_a_long_page_is_read_in_pieces_from_one_download(site):
    text = "".join(f"{number:09}," for number in range(3000))
    server = site(text.encode(), {})
    run = web_fetch_tool(AllowedHosts([server.host])).run
    first = await run({"url": server.url}, None)
    second = await run({"url": server.url, "offset": 20_000}, None)
    assert "offset=20000" in first.text and "offset=" not in second.text
    assert content(first) + content(second) == text and len(server.asked) == 1
    with pytest.raises(ToolError, match="30,000 characters"):
        await run({"url": server.url, "offset": 30_000}, None)


async def test_a_page_past_the_limit_is_cut_even_if_it_is_compressed(site):
    server = site(gzip.compress(b"a" * 20 * 2**20), {"Content-Encoding": "gzip"})
    run = web_fetch_tool(AllowedHosts([server.host])).run
    result = await run({"url": server.url, "offset": download.PAGE_BYTES - 1}, None)
    assert content(result) == "a\n[The rest was left out: a page may have 2 MB.]"


async def test_every_redirect_must_lead_to_an_allowed_host(site):
    target = site(b"Arrived")
    start = site(headers={"Location": target.url}, status=302)
    with pytest.raises(ToolError, match=f"/allow localhost:{target.server_port}"):
        await fetch(start)
    assert not target.asked
    result = await fetch(start, AllowedHosts([start.host, target.host]))
    assert content(result) == "Arrived" and target.url in result.text


async def test_the_checked_address_is_used_under_the_hosts_name(site):
    async def resolve(host, port):
        return ["127.0.0.1"]

    server = site(b"Hello")
    host = f"docs.test:{server.server_port}"
    with pytest.raises(ToolError, match="private address"):
        await fetch(server, AllowedHosts(["*.test"], resolve=resolve), f"http://{host}/")
    await fetch(server, AllowedHosts([host], resolve=resolve), f"http://{host}/")
    assert server.asked == [(host, "/")]


async def test_the_users_proxy_is_used(site, monkeypatch):
    proxy = site(b"Hello")
    monkeypatch.setenv("HTTP_PROXY", f"http://{proxy.host}")
    await fetch(proxy, AllowedHosts(["docs.test"]), "http://docs.test/a")
    assert proxy.asked == [("docs.test", "http://docs.test/a")]


async def test_an_image_is_shown(site):
    Image.new("RGB", (2, 2)).save(data := io.BytesIO(), "PNG")
    result = await fetch(site(data.getvalue(), {"Content-Type": "image/png"}))
    assert len(result.images) == 1 and "untrusted" in result.text


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"status": 404}, "404 Not Found"),
        ({"status": 302, "headers": {"Location": "/again"}}, "more than 10 times"),
        ({"status": 302, "headers": {"Location": "file:///notes.txt"}}, "not an http or https URL"),
        ({"status": 302, "headers": {"Location": "http://[:x"}}, "not fetched"),
        ({"body": b"PK\3\4\0\0", "headers": {"Content-Type": "application/zip"}}, "is not text"),
        ({"body": b"plain", "headers": {"Content-Encoding": "gzip"}}, "not fetched"),
    ],
)
async def test_a_failure_names_its_cause(site, answer, cause):
    with pytest.raises(ToolError, match=cause):
        await fetch(site(**answer))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
async def test_https_checks_the_certificate_against_the_name(site, tmp_path, monkeypatch):
    async def loopback(host, port):
        return ["127.0.0.1"]

    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert "
        "-subj /CN=docs.test -addext subjectAltName=DNS:docs.test"
    )
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    server = site(b"<h1>Private</h1>", tls=tls)
    hosts = AllowedHosts(["docs.test", "other.test"], resolve=loopback)
    url = f"https://docs.test:{server.server_port}/"
    with pytest.raises(ToolError, match=r"certificate.*SSL_CERT_FILE"):
        await fetch(server, hosts, url)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    assert content(await fetch(server, hosts, url)) == "# Private"
    with pytest.raises(ToolError, match="mismatch"):
        await fetch(server, hosts, url.replace("docs", "other"))
    assert len(server.asked) == 1
