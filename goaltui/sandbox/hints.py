"""Explains failures that the sandbox caused, and says how to fix them."""

import os
import re

from goaltui.sandbox.network.hosts import how_to_allow
from goaltui.sandbox.network.ports import listening_ports
from goaltui.sandbox.network.system_calls import NUMBERS
from goaltui.sandbox.policy import Sandbox
from goaltui.util import system

NEARBY_CHARACTERS = 400  # how far before a network error its host is looked for


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE | re.MULTILINE)


_STASH_FAILED = "Cannot save the current status"
# A pipe or a later command can hide a failure. Only these words are trusted to show one.
_HIDDEN_FAILURE = re.compile(
    ": Read-only file system|Network is unreachable|Could not resolve host|in name resolution"
    "|could not write config file|Failed to connect to |Connection refused|failed to sign"
    f"|{_STASH_FAILED}"
)
_READ_ONLY = _any_of("read-only file ?system", "resource busy", r"\b(?:EROFS|EBUSY)\b")
_PROTECTED = _any_of(
    r"\.git/(?:\S*/)?(?:hooks|config|worktrees)", r"\.git['’]", r"\.pantheon", "config file"
)
_MISSING = _any_of("no such file", "ENOENT")
_TEMP_PATH = re.compile(r"(?<![\w./])(?:/var)?/tmp/[\w./@+-]+")
_NO_NETWORK = _any_of(
    *("network is unreachable", "(?:not|n't|to) resolve (?:host|address)", "name resolution"),
    *("name or service not known", "temporary failure resolving", "no such host"),
    *("failed to lookup address", r"dial (?:tcp|udp):? (?!127\.|\[::1)"),
    r"\b(?:ENETUNREACH|EAI_AGAIN|ENOTFOUND|UnknownHostException)\b",
)
_NOT_CACHED = _any_of(
    "ENOTCACHED",
    "network (?:was|is|connectivity is) disabled",
    "offline mode",
    "from versions: none",
    "not be found in registry index",
)
_NO_ANSWER = _any_of(
    "connection refused", "ECONNREFUSED", "(?:could(?: not|n't)|can(?:not|'t)|failed to) connect"
)
_NAMED_HOST = _any_of(
    r"(?:resolve host(?:name)?:?|EAI_AGAIN|ENOTFOUND|lookup|resolving|host=|HostException:) ?'?"
    r"([a-z0-9-]+(?:\.[a-z0-9-]+)+)"
)
_URL_HOST = _any_of(r"https?://(?:[^\s/@]*@)?([a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]+)")
_PORT = _any_of(r"""(?:(?:localhost|127\.0\.0\.1|::1\]?)[:/]|port[ =]|["'], )(\d{2,5})\b""")
_DENIED = _any_of(r"permission denied(?! \(publickey)", "not permitted", r"\b(?:EACCES|EPERM)\b")
_BINDING = _any_of(r"\b(?:bind|listen|socket)\b")
_USERS_REFS = (
    "the user's branches, tags and stash are read-only here. Commit to the current "
    "branch, or use `git diff > $TMPDIR/patch` and `git apply` instead of a stash."
)
_GIT_SETTINGS = (
    "git's hooks and config and .pantheon/ are read-only. "
    "Use `git -c name=value` for a git setting, and the plan tool for the plan."
)
_OTHER_CAUSES = (
    (
        _any_of(r"docker\.sock", r"\.s\.PGSQL", r"mysqld?\.sock", "connect to (?:the )?bus"),
        "the host's sockets under /run and /tmp are hidden. A database can be reached over TCP, "
        "once the user types `/allow localhost:PORT`.",
    ),
    (
        _any_of("failed to sign", "signing failed", "couldn't load public key", "agent socket"),
        "signing keys are hidden. `git -c commit.gpgsign=false commit` makes an unsigned commit.",
    ),
    (
        _any_of(
            *(r"\(publickey", "host key verification", "authentication agent", "gh auth login"),
            *("unable to locate credentials", "could not read Username", "code E401", "ENEEDAUTH"),
            *("DefaultCredentialsError", "no secret key", "401 Unauthorized.{0,20}https://"),
        ),
        "keys and logins are hidden, such as ~/.ssh, ~/.aws and the tokens in ~/.npmrc. "
        "A token that the user exports before starting goaltui does reach commands.",
    ),
    (
        _any_of(
            r"/dev/(?:kvm|fuse|dri|nvidia|snd|video|tty[A-Z]|bus/usb|net/tun|loop)",
            *("no CUDA", "NVIDIA driver", "open display", "connect to display", r"\bX server"),
        ),
        "devices such as the GPU, and the display, are hidden.",
    ),
    (
        _any_of("no new privileges", "^sudo: .*(?:setuid|owned by uid)", "are you root"),
        "nothing can gain root's rights, so system packages can't be installed.",
    ),
)


def explain(
    sandbox: Sandbox,
    command: str,
    output: str,
    *,
    failed: bool,
    is_check: bool = False,
    mounts: bool = True,
) -> str:
    """Returns a note on how the sandbox may have caused what `output` shows, or nothing."""
    refusal = "" if mounts else _refusal_without_mounts(output, failed)
    if not failed and not refusal and not _HIDDEN_FAILURE.search(output):
        return ""
    cause = refusal or _file_cause(sandbox, output) or _network_cause(sandbox, command, output)
    cause = cause or next((text for words, text in _OTHER_CAUSES if words.search(output)), "")
    way_out = (
        "The unsandboxed_checks setting runs checks outside the sandbox."
        if is_check
        else "A command can ask the user to run it outside, with unsandboxed=true."
    )
    return f"[Sandbox: {cause} {way_out}]" if cause else ""


def _refusal_without_mounts(output: str, failed: bool) -> str:
    """Landlock and Seatbelt answer every refusal in the same words."""
    refused = "\n".join(filter(_DENIED.search, output.splitlines()))
    if not failed and ": Permission denied" not in refused:
        return ""
    if refused and _BINDING.search(output) and not (NUMBERS or system.IS_MAC):
        return "no server can listen on this system. The user can pass --allow-network."
    if re.search("/refs/|packed-refs", refused):
        return _USERS_REFS
    if _PROTECTED.search(refused):
        return _GIT_SETTINGS
    if "/" not in refused:
        return ""
    return (
        "only the workspace and $TMPDIR are writable, so use $TMPDIR and not /tmp. Credentials, "
        "the folders above them and a copy's original cannot be read or listed. "
        "The user can add folders with the sandbox_writable setting."
    )


def _file_cause(sandbox: Sandbox, output: str) -> str:
    refused = [line for line in output.splitlines() if _READ_ONLY.search(line)]
    if _STASH_FAILED in output or any(re.search("/refs/|packed-refs", line) for line in refused):
        return _USERS_REFS
    if any(_PROTECTED.search(line) for line in refused):
        return _GIT_SETTINGS
    if unsaved := [p for p in sandbox.restrictions.unsaved if p.name in "".join(refused)]:
        return (
            f"{unsaved[0]} is too large to save for /undo, so it is read-only. "
            "The user can add it to the sandbox_writable setting."
        )
    if refused:
        return (
            "only the workspace and private temp and cache folders are writable. "
            "The user can add folders with the sandbox_writable setting."
        )
    missing = "\n".join(filter(_MISSING.search, output.splitlines()))
    workspace = sandbox.workspace
    for path in _TEMP_PATH.findall(missing):
        if os.path.exists(path) and os.path.commonpath([path, workspace]) in ("/", "/tmp"):
            return (
                f"{path} is hidden, because commands have a private /tmp. The user can move it, "
                "or add its folder to the sandbox_writable setting."
            )
    is_root = os.geteuid() == 0
    if "Permission denied" in output and is_root and workspace.exists() and workspace.stat().st_uid:
        return (
            "root has no special rights in it, and the workspace is another user's. "
            "The user can run goaltui as that user, or with --permissions full."
        )
    return ""


def _network_cause(sandbox: Sandbox, command: str, output: str) -> str:
    """Explains connections that never came to the proxy, and records them as refused."""
    if sandbox.allow_network:
        return ""
    hosts = sandbox.hosts
    if sandbox.offline and _NOT_CACHED.search(output):
        return f"there is no network, and a package is not cached. {how_to_allow('registries')}"
    if failure := _NO_NETWORK.search(output):
        nearby = output[max(failure.start() - NEARBY_CHARACTERS, 0) : failure.end()]
        nearby += output[failure.end() :].partition("\n")[0]
        found = _NAMED_HOST.search(nearby) or _URL_HOST.search(f"{nearby}\n{command}")
        if found and not hosts.lists(found[1], 443):
            return str(hosts.refuse(found[1].lower(), 443, "is not an allowed host"))
        if sandbox.offline:
            others = "`registries` allows the package registries, and --allow-network every host."
            return f"there is no network. {how_to_allow('HOST')} {others}"
        return (
            "allowed hosts are reached through the proxy in $HTTPS_PROXY, which this program "
            "did not use. For a program that can't, such as ssh or `fetch` before Node.js 22.21, "
            "the user can pass --allow-network."
        )
    if _NO_ANSWER.search(output):
        named = {int(port) for port in _PORT.findall(f"{command}\n{output}")}
        for port in sorted(named & listening_ports()):
            if not hosts.lists("localhost", port):
                return str(hosts.refuse("localhost", port, "is a server outside the sandbox"))
    return ""
