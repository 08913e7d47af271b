import sys

import pytest

from goaltui.sandbox import advice

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.mark.parametrize(
    ("fact", "command"),
    [
        ("kernel.apparmor_restrict_unprivileged_userns", "apparmor_parser -r"),
        ("user.max_user_namespaces", "sysctl -w user.max_user_namespaces=15000"),
        ("/.dockerenv", "--security-opt seccomp=unconfined"),
    ],
)
def test_the_commands_fit_the_system(monkeypatch, tmp_path, fact, command):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(advice, "_setting", {fact: "1" if "apparmor" in fact else "0"}.get)
    monkeypatch.setattr(advice.os.path, "exists", lambda path: path == fact)
    _, first, *_, last = advice.how_to_enable_bubblewrap(tmp_path / "project")
    assert first.endswith("apt-get install bubblewrap") and command in last
