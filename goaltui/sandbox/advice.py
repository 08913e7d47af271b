"""Says how the second back end falls short of bubblewrap, and how to enable bubblewrap."""

import os
from pathlib import Path

from goaltui.sandbox.bubblewrap import find_program
from goaltui.sandbox.network.system_calls import NUMBERS
from goaltui.util import system
from goaltui.workspace.repository import read_small

_PROFILE = r"abi <abi/4.0>,\nprofile bwrap {} flags=(unconfined) {{\n  userns,\n}}\n"
_SWITCHES = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15_000}


def differences() -> list[str]:
    found = [
        "/tmp is closed. Commands have a $TMPDIR of their own.",
        "Dependencies are copied for each goal and proof, and package caches start empty.",
    ]
    if system.IS_MAC:
        return [*found, "Commands can reach every server on localhost, yours too."]
    return [
        *found,
        "Changes to git's hooks and config and .pantheon/ are put back, not prevented.",
        "Your deny rules do not keep a command from reading a file in the workspace.",
        "Commands cannot list your home folder, and can change any file's mode and times.",
        "Commands share this machine's ports, and have no UDP."
        if NUMBERS
        else "Commands cannot listen on a port, and an allowed port is open on every host.",
    ]


def how_to_enable_bubblewrap(workspace: Path) -> list[str]:
    """Returns a line that introduces the commands, and then the commands."""
    if system.IS_MAC:
        return []
    bwrap = find_program("bwrap", workspace)
    steps = [] if bwrap else [system.install_command("bubblewrap")]
    if any(map(os.path.exists, ("/.dockerenv", "/run/.containerenv"))):
        options = (f"--security-opt {n}=unconfined" for n in ("seccomp", "apparmor", "systempaths"))
        steps.append(f"docker run {' '.join(options)} ...  # this confines the container less")
    elif _setting("kernel.apparmor_restrict_unprivileged_userns") == "1":
        profile = _PROFILE.format(bwrap or "/usr/bin/bwrap")
        steps.append(f"printf '{profile}' | sudo tee /etc/apparmor.d/bwrap")
        steps.append("sudo apparmor_parser -r /etc/apparmor.d/bwrap")
    else:
        closed = (f"{name}={value}" for name, value in _SWITCHES.items() if _setting(name) == "0")
        steps += (f"sudo sysctl -w {setting}" for setting in closed)
    if not steps:
        return [f"No usual cause was found. To see the error: {bwrap} --ro-bind / / true"]
    return ["To enable bubblewrap:", *(f"  {step}" for step in steps)]


def _setting(name: str) -> str:
    return read_small(Path("/proc/sys", *name.split("."))).strip()
