import tempfile
from pathlib import Path

import pytest

from goaltui.sandbox.hints import explain
from goaltui.sandbox.network.hosts import AllowedHosts
from goaltui.sandbox.policy import Sandbox


@pytest.mark.parametrize(
    ("output", "failed", "fix"),
    [
        ("touch: cannot touch '/opt/x': Read-only file system", True, "sandbox_writable"),
        ("touch: cannot touch '/opt/x': Read-only file system", False, "sandbox_writable"),
        ("npm error code EROFS", True, "sandbox_writable"),
        ("could not lock config file .git/config: Device or resource busy", True, "git -c"),
        ("error: could not write config file .git/config: Resource busy", False, "git -c"),
        ("curl: (6) Could not resolve host: example.com", False, "`/allow example.com`"),
        ("getaddrinfo EAI_AGAIN registry.example.com", True, "`/allow registry.example.com`"),
        ('Get "https://example.org/x": dial tcp: no such host', True, "`/allow example.org`"),
        ("OSError: [Errno 101] Network is unreachable", True, "--allow-network"),
        ("npm error code ENOTCACHED", True, "`/allow registries`"),
        ("Cannot connect to the Docker daemon at unix:///var/run/docker.sock", True, "sockets"),
        ("error: gpg failed to sign the data", True, "commit.gpgsign=false"),
        ("git@example.com: Permission denied (publickey).", True, "~/.ssh"),
        ("npm error code E401", True, "~/.npmrc"),
        ("Could not access KVM kernel module: /dev/kvm: No such file", True, "devices"),
        ("RuntimeError: No CUDA GPUs are available", True, "devices"),
        ('sudo: The "no new privileges" flag is set', True, "root"),
        ("if error.errno == EROFS:", False, None),
        ("ECONNREFUSED 127.0.0.1:1", True, None),
        ("ModuleNotFoundError: see https://docs.example.com", True, None),
        ('Could not resolve "./main.css"; unable to resolve dependency tree', True, None),
        ("a.py:1:1: E401 multiple imports on one line", True, None),
        ("AssertionError: 1 != 2", True, None),
    ],
)
def test_a_hint_names_the_sandbox_and_the_fix(output, failed, fix):
    hint = explain(Sandbox(Path("/project")), "make", output, failed=failed)
    assert hint.startswith("[Sandbox: ") and fix in hint if fix else hint == ""


def test_a_host_that_was_not_found_is_recorded_as_refused():
    sandbox = Sandbox(Path("/project"))
    explain(sandbox, "wget https://example.com/a", "failure in name resolution", failed=True)
    assert sandbox.hosts.refused == ["example.com"]


def test_the_network_is_blamed_only_for_what_it_did():
    output = "ssh: Could not resolve hostname example.com"
    listed = Sandbox(Path("/project"), hosts=AllowedHosts(["example.com"]))
    assert "HTTPS_PROXY" in explain(listed, "git fetch", output, failed=True)
    assert not explain(Sandbox(Path("/project"), True), "git fetch", output, failed=True)


def test_a_file_in_the_users_own_tmp_is_said_to_be_hidden():
    with tempfile.NamedTemporaryFile(dir="/tmp") as file:
        hints = [
            explain(Sandbox(workspace), "make", f"{name}: No such file or directory", failed=True)
            for workspace, name in [
                (Path("/project"), file.name),
                (Path("/project"), f"{file.name}-gone"),
                (Path(file.name), file.name),
            ]
        ]
    assert f"{file.name} is hidden" in hints[0] and hints[1:] == ["", ""]
