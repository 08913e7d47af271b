"""Knows where credentials and history are kept, so that no command or tool reads them."""

import os
from pathlib import Path

from goaltui.util import paths

_IN_HOME = """
    .anthropic .aws .azure .docker .gnupg .kube .ssh .password-store .local/share/keyrings .mozilla
    .netrc .pgpass .my.cnf .git-credentials .vault-token .terraform.d/credentials.tfrc.json
    .npmrc .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials
    .cache/huggingface/token .cache/huggingface/stored_tokens
    .claude.json .claude/.credentials.json .claude/history.jsonl .claude/projects
    .codex/auth.json .codex/history.jsonl .codex/sessions .gemini/oauth_creds.json .gemini/.env
    .qwen/oauth_creds.json .copilot/config.json .pi/agent/auth.json .vibe/.env .hermes/.env
    .hermes/auth.json .aider/oauth-keys.env .local/share/opencode/auth.json
    .bash_history .zsh_history .zhistory .histfile .sh_history .local/share/fish/fish_history
    .local/share/atuin .python_history .node_repl_history .psql_history .mysql_history
    Library/Keychains .local/state/goaltui
""".split()  # noqa: SIM905
_IN_CONFIG = """
    anthropic github-copilot cursor/auth.json gcloud gh glab-cli git/credentials op rclone
    chromium google-chrome BraveSoftware microsoft-edge pypoetry/auth.toml goaltui
""".split()  # noqa: SIM905
# Variables that move such a file, each with the file's name if the variable names its folder.
_MOVED_BY = {
    "ANTHROPIC_CONFIG_DIR": "",
    "ANTHROPIC_IDENTITY_TOKEN_FILE": "",
    "AWS_SHARED_CREDENTIALS_FILE": "",
    "CARGO_HOME": "credentials.toml",
    "CLAUDE_CONFIG_DIR": ".credentials.json",
    "CODEX_HOME": "auth.json",
    "GH_CONFIG_DIR": "",
    "GNUPGHOME": "",
    "HISTFILE": "",
}


def credential_paths(*, resolve: bool = True) -> list[Path]:
    """Lists where credentials, history and goaltui's own files are kept, present or not."""
    home, own_config = Path.home(), paths.config_file().parent
    found = [own_config, paths.state_folder(), *(home / name for name in _IN_HOME)]
    bases = {home / ".config", own_config.parent}
    found += [base / name for base in sorted(bases) for name in _IN_CONFIG]
    for variable, name in _MOVED_BY.items():
        if os.path.isabs(place := os.environ.get(variable, "")) and place != os.devnull:
            found.append(Path(place, name))
    return list(dict.fromkeys(Path(os.path.realpath(path)) if resolve else path for path in found))


def is_credential(path: Path) -> bool:
    """Returns whether a resolved path is in `credential_paths`. Case is ignored, as macOS does."""
    name = f"{path}/".lower()
    return any(name.startswith(f"{secret}/".lower()) for secret in credential_paths())
