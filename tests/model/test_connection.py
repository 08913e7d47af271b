"""Proxies and certificates."""

import shutil
import socket
import ssl
import subprocess
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from goaltui.model.lazy import LazyModel
from tests.model.wire import PROMPT, FakeListener, failure
from tests.support.strict_api import StrictApi, say


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


async def test_proxies_that_do_not_apply_stop_nothing(serve, connect, monkeypatch, closed_port):
    monkeypatch.setenv("ALL_PROXY", f"socks4://127.0.0.1:{closed_port}")
    monkeypatch.setenv("NO_PROXY", "localhost,::1,fd00::/8,<local>,*.example.com,127.0.0.0/8")
    assert (await connect(serve([say("Hi")]).url).complete(PROMPT, FakeListener())).text == "Hi"


async def test_a_socks_proxy_carries_the_request(serve, connect, monkeypatch, closed_port):
    api = serve([say("Hi")])

    class Socks(BaseRequestHandler):
        def handle(self):
            for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):
                self.request.recv(99)
                self.request.sendall(answer)
            api.finish_request(self.request, self.client_address)

    with ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("all_proxy", f"socks://127.0.0.1:{proxy.server_address[1]}/")
        reply = await connect(f"http://127.0.0.1:{closed_port}").complete(PROMPT, FakeListener())
        proxy.shutdown()
    assert reply.text == "Hi"


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_proxy_that_is_down_is_named(serve, connect, monkeypatch, closed_port, scheme):
    monkeypatch.setenv("HTTP_PROXY", f"{scheme}://me:hunter2@127.0.0.1:{closed_port}")
    error = await failure(connect(serve([say("Hi")]).url))
    assert error.fault == "transient" and "HTTP_PROXY" in str(error) and "hunter2" not in str(error)


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "SSL_CERT_FILE"])
async def test_a_wrong_variable_is_named_at_the_start(monkeypatch, variable, closed_port):
    monkeypatch.setenv(variable, "ftp://nothing")
    problem = await LazyModel(f"https://127.0.0.1:{closed_port}", 1).problem()
    assert problem.startswith(f"{variable} must")


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
async def test_an_unknown_certificate_is_final_and_names_the_fix(connect, home, monkeypatch):
    certificate, key = home / "certificate.pem", home / "key.pem"
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    api = StrictApi(lambda _: say("Hi"))
    api.socket = context.wrap_socket(api.socket, server_side=True)
    url = api.url.replace("http", "https")
    with api:
        error = await failure(connect(url))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        reply = await connect(url).complete(PROMPT, FakeListener())
    assert (error.fault, reply.text) == ("final", "Hi") and "SSL_CERT_FILE" in str(error)
