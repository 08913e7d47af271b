"""A goal installs a package from the user's mirror, which is a server on loopback."""

import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.harness import finish
from tests.support.shells import needs_sandbox
from tests.support.strict_api import call, say

WHEEL = {
    "heron.py": "",
    "heron-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: heron\nVersion: 1\n",
    "heron-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    "heron-1.dist-info/RECORD": "",
}


@pytest.fixture
def mirror(tmp_path):
    (tmp_path / "heron").mkdir()
    with zipfile.ZipFile(tmp_path / "heron/heron-1-py3-none-any.whl", "w") as wheel:
        for name, text in WHEEL.items():
            wheel.writestr(name, text)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"localhost:{server.server_port}"
        server.shutdown()


@needs_sandbox
def test_a_goal_adds_a_dependency_and_the_receipt_lists_the_hosts(space, serve, mirror):
    pytest.importorskip("pip")
    space.env |= {"GOALTUI_PERMISSIONS": "sandbox", "PIP_INDEX_URL": f"http://{mirror}"}
    python = f"'{sys.executable}'"
    install = f"{python} -m pip install --disable-pip-version-check --target . heron"
    stray = f"""{python} -c 'import urllib.request as r; r.urlopen("http://other.test")'"""
    api = serve([call("bash", command=install), call("bash", command=stray), say("Added it.")])
    flags = ("--allow-host", "registries", "--check", f"{python} -c 'import heron'")
    outcome = finish(space.start(api.url, "run", *flags, "Add heron"))
    receipt = outcome.stdout.partition("✓ Achieved")[2]
    assert outcome.code == 0 and mirror in receipt and "other.test" in receipt
    assert "`/allow other.test`" in api.agent[2].latest
