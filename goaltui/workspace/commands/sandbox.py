"""What the sandbox allows, whether it works here, and how to explain its refusals."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from goaltui.util.secrets import clean_environment
from goaltui.util.text import one_line
from goaltui.workspace.commands.process import interpreter
from goaltui.workspace.network.hosts import AllowedHosts
from goaltui.workspace.repository import CONTROL_NAMES, find_repository, resolved

HERMES_FOLDER = ".pantheon"
ISOLATION = (
    *("--unshare-all", "--as-pid-1", "--die-with-parent", "--new-session"),
    *("--cap-drop", "ALL"),
    *("--ro-bind", "/", "/"),
    *("--dev", "/dev"),
    *("--proc", "/proc"),
)
PROBE_SECONDS = 20

_READ_ONLY = re.compile(r"read-only file ?system|EROFS|resource busy|EBUSY", re.IGNORECASE)
_PROTECTED = re.compile(r"\.git/(?:\S*/)?(?:hooks|config)|\.git['’]|\.pantheon|config file")
_NO_NETWORK = re.compile(
    r"network is unreachable|could(?: not|n't) resolve|name resolution|name or service not known"
    r"|temporary failure resolving|unable to resolve|failed to lookup address|no such host"
    r"|dial (?:tcp|udp)|ENETUNREACH|EAI_AGAIN|ENOTFOUND|UnknownHostException|ProxyError",
    re.IGNORECASE,
)
_NO_SERVICE = re.compile(
    r"connection refused|ECONNREFUSED|(?:could(?: not|n't)|can(?:not|'t)|failed to) connect"
    r"|docker\.sock|\.s\.PGSQL",
    re.IGNORECASE,
)
# A pipe or a later command can mask a failure. These words alone are trusted to show one.
_MASKED_FAILURE = re.compile(
    r": Read-only file system|Network is unreachable|Could not resolve host|in name resolution"
    r"|could not write config file"
)
_NO_CREDENTIALS = re.compile(
    r"\(publickey|unable to locate credentials|failed to sign|host key verification", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Sandbox:
    workspace: Path
    allow_network: bool = False
    writable: tuple[Path, ...] = ()
    hosts: AllowedHosts = field(default_factory=AllowedHosts)

    def explain(self, output: str, *, failed: bool, is_check: bool = False) -> str:
        """How the sandbox may have caused what `output` shows, and the mend. Empty if it didn't."""
        if not failed and not _MASKED_FAILURE.search(output):
            return ""
        way_out = (
            "The unsandboxed_checks setting runs checks outside the sandbox."
            if is_check
            else "A command can ask the user to run it outside, with unsandboxed=true."
        )
        cause = self._cause(output)
        return f"[Sandbox: {cause} {way_out}]" if cause else ""

    def _cause(self, output: str) -> str:
        refused = [line for line in output.splitlines() if _READ_ONLY.search(line)]
        if any(_PROTECTED.search(line) for line in refused):
            return (
                "git's hooks and config and .pantheon/ are read-only. "
                "Use `git -c name=value` for a git setting, and the plan tool for the plan."
            )
        if refused:
            return (
                "only the workspace and private temp and cache folders are writable. "
                "The user can add folders with the sandbox_writable setting."
            )
        if not self.allow_network and _NO_NETWORK.search(output):
            return "there is no network. The user can allow it with --allow-network."
        if _NO_SERVICE.search(output):
            if self.allow_network:
                return "the host's sockets under /run and /tmp are hidden, if this needed one."
            return (
                "it has a loopback of its own, so a server that runs outside it is out of reach. "
                "If this needed one, the user can pass --allow-network."
            )
        if "Permission denied" in output and _is_root_in_anothers(self.workspace):
            return (
                "root has no special rights in it, and the workspace is another user's. "
                "The user can run goaltui as that user, or with --permissions full."
            )
        if _NO_CREDENTIALS.search(output):
            return "credential folders such as ~/.ssh and ~/.gnupg are hidden."
        return ""


def _is_root_in_anothers(workspace: Path) -> bool:
    return os.geteuid() == 0 and os.path.exists(workspace) and workspace.stat().st_uid != 0


def find_program(name: str, workspace: Path) -> str | None:
    """Looks on PATH, but takes nothing from the workspace, where a command could have put it."""
    found = shutil.which(name)
    if found and any(resolved(above) == resolved(workspace) for above in Path(found).parents):
        return shutil.which(name, path=os.defpath)
    return found


def unavailable(workspace: Path = Path()) -> str | None:
    """Tries bubblewrap. None if it works; otherwise why not, and the mend."""
    if sys.platform != "linux":
        return "The sandbox needs Linux. Use --permissions ask, or full inside a container."
    if not (bwrap := find_program("bwrap", workspace)):
        return "bubblewrap is not installed. Install it, as with `apt-get install bubblewrap`."
    try:
        trial = subprocess.run(
            [bwrap, *ISOLATION, *interpreter(), "-V"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd="/",
            env=clean_environment(),
            timeout=PROBE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = getattr(error, "strerror", "it did not answer")
    else:
        if trial.returncode == 0:
            return None
        reason = trial.stderr.decode(errors="replace") or f"exit code {trial.returncode}"
    return (
        f"bubblewrap cannot start here ({one_line(reason, 200)}). Allow it user namespaces "
        "(on Ubuntu, with an AppArmor profile for bwrap), or, inside a container that you can "
        "throw away, use --permissions full."
    )


def is_hermes_file(workspace: Path, path: Path) -> bool:
    return path.is_relative_to(resolved(workspace / HERMES_FOLDER)) or (
        path.is_relative_to(workspace)
        and path.relative_to(workspace).as_posix().lower().split("/")[0] == HERMES_FOLDER
    )


def is_protected(workspace: Path, path: Path) -> bool:
    """Whether the resolved path is Hermes's, or one by which git could be made to run a program."""
    if is_hermes_file(workspace, path):
        return True
    inside = path.relative_to(workspace) if path.is_relative_to(workspace) else path
    parts = [part.lower() for part in inside.parts]
    if ".git" in parts:
        below = parts[parts.index(".git") + 1 :]
        if not below or any(part in CONTROL_NAMES for part in below):
            return True
    repository = find_repository(workspace)
    controls = repository.controls(workspace) if repository else []
    return any(path.is_relative_to(resolved(control)) for control in controls)
