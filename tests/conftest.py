"""Keeps every test away from real credentials, real homes and real hosts."""

import ipaddress
import os
import signal
import socket
import sys
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.proof.projects import Project
from tests.support.driver import Driver, launch_for
from tests.support.harness import Workspace
from tests.support.set_ups import SET_UPS, impose
from tests.support.strict_api import StrictApi, scripted

KEPT_VARIABLES = ("PATH", "PYTEST_CURRENT_TEST")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--set-up", choices=SET_UPS, help="the platform for end-to-end tests")


def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and arguments[0].family != socket.AF_UNIX:
        host = arguments[1][0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    try:
        allowed = host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        allowed = False
    if not allowed:
        pytest.fail(f"tests may reach loopback only, not {host}")


sys.addaudithook(refuse_other_hosts)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup, the tests' processes would ignore it


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Tests spend about half of their time waiting for timers and other processes."""
    return min(2 * (os.cpu_count() or 1), 16)


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    """Syncing takes about 10 ms a file, and matters only if the machine loses power."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A scratch HOME in a bare environment, with a made-up key."""
    folder = tmp_path_factory.mktemp("home")
    for name in os.environ.keys() - KEPT_VARIABLES:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key-for-tests")
    return folder


@pytest.fixture
def space(request):
    workspace = Workspace()
    if set_up := request.config.getoption("--set-up"):
        impose(workspace, set_up)
    yield workspace
    workspace.close()


@pytest.fixture
def serve():
    """`serve(agent_replies, judge_replies)` or `serve(function)`. It must refuse no request."""
    servers = []
    with ExitStack() as stack:

        def start(agent, judge=None, examiner=None, **options):
            respond = agent if callable(agent) else scripted(agent, judge, examiner)
            servers.append(stack.enter_context(StrictApi(respond, **options)))
            return servers[-1]

        yield start
    assert [problem for server in servers for problem in server.violations] == []


@pytest.fixture
async def drive(space):
    """`drive(api, **settings)` opens a session in `space`, in this process."""
    drivers = []

    def start(api, **options):
        drivers.append(Driver(launch_for(space.path, api.url, **options)))
        return drivers[-1]

    yield start
    for driver in drivers:
        await driver.close()


@pytest.fixture
def project(tmp_path):
    """`project(files)` writes the files, and takes them as the goal's start."""
    (folder := tmp_path / "my project").mkdir()
    return lambda files: Project(folder, files)
