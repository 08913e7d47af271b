"""Sets the real agents up with a made-up key, and plays their models on loopback.

They call out when they start, so run them only in a network namespace with nothing but loopback.
"""

import base64
import json
import ssl
import subprocess
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "made-up-key-for-other-agents"
SHELL_TOOLS = {
    "Bash": lambda command: {"command": command, "description": "Run it"},
    "bash": lambda command: {"command": command, "description": "Run it"},
    "exec_command": lambda command: {"cmd": command},
    "run_shell_command": lambda command: {"command": command},
}
RESULTS = ('"tool_result"', '"function_call_output"', '"functionResponse"')


@dataclass
class Step:
    say: str = ""
    run: str = ""
    call: tuple = ()  # a tool's name and its input
    status: int = 200
    error: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


@dataclass
class Asked:
    path: str
    body: dict
    authorization: str

    @property
    def text(self):
        return json.dumps(self.body)

    @property
    def tools(self):
        given = self.body.get("tools") or ()
        listed = [one for each in given for one in each.get("functionDeclarations", [each])]
        return [tool.get("name") for tool in listed]

    @property
    def has_result(self):
        """Whether it delivers a tool's result, and is not a new prompt."""
        items = self.body.get("messages") or self.body.get("input") or self.body["contents"]
        last = [each for each in items if each.get("role") not in ("system", "developer")][-1]
        return any(mark in json.dumps(last) for mark in RESULTS)


class ScriptedModels(ThreadingHTTPServer):
    """Speaks enough of the Messages, Responses and Gemini APIs. `respond` returns a `Step`."""

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.refreshes = []  # the refresh token that each one spent
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


def set_up(home, url):
    """Writes each agent's settings, and returns the variables that they need."""
    codex = f"""
        model = "gpt-5.5"
        model_provider = "scripted"
        chatgpt_base_url = "{url}"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        features = {{ plugins = false, apps = false }}
        [model_providers.scripted]
        name = "scripted"
        base_url = "{url}/v1"
        env_key = "OPENAI_API_KEY"
        wire_api = "responses"
        request_max_retries = 0
        stream_max_retries = 0
    """
    provider = {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": KEY}}}
    opencode = {"provider": provider, "model": "anthropic/claude-sonnet-4-5"}
    gemini = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "model": {"name": "gemini-2.5-pro"},
    }
    for name, text in {
        ".codex/config.toml": codex,
        ".config/opencode/opencode.json": json.dumps(opencode),
        ".gemini/settings.json": json.dumps(gemini),
    }.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "another-made-up-key",  # no copy of this one reaches a command
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
        "OPENAI_API_KEY": KEY,
        **{f"OPENCODE_DISABLE_{name}": "1" for name in off},
        "npm_config_registry": url,
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": KEY,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "METADATA_SERVER_DETECTION": "none",
    }


def sign_in(home, models):
    """Gives Claude and Codex made-up logins that have expired. Returns the variables to use.

    The agents then ask for their makers' hosts, which `models` plays as the user's own proxy.
    """
    (home / ".claude").mkdir(exist_ok=True)
    oauth = {"accessToken": "old", "refreshToken": "first", "expiresAt": 1}
    oauth |= {"scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}
    (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": oauth}))
    tokens = {"id_token": _token(1), "access_token": _token(1), "refresh_token": "first"}
    login = {"tokens": tokens | {"account_id": "a"}, "last_refresh": "2020-01-01T00:00:00Z"}
    (home / ".codex/auth.json").write_text(json.dumps(login))
    settings = home / ".codex/config.toml"
    text = settings.read_text().replace('env_key = "OPENAI_API_KEY"', "requires_openai_auth = true")
    settings.write_text(text.replace(f"{models.url}/v1", "https://chatgpt.com/backend-api/codex"))
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    names = "DNS:*.anthropic.com,DNS:*.claude.com,DNS:*.openai.com,DNS:chatgpt.com"
    for command in (
        f"{new} -subj /CN=authority -keyout ca.key -out ca.pem",
        f"{new} -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key "
        f"-addext subjectAltName={names} -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(command.split(), cwd=home, check=True, capture_output=True)
    models.tls.load_cert_chain(home / "server.pem", home / "server.key")
    trusted = dict.fromkeys(("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"), str(home / "ca.pem"))
    keys = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY"), "")
    return trusted | keys | {"HTTPS_PROXY": models.url}


def _token(expires):
    account = {"chatgpt_account_id": "a", "chatgpt_user_id": "u", "chatgpt_plan_type": "plus"}
    claims = json.dumps({"exp": expires, "https://api.openai.com/auth": account})
    return f"e30.{base64.urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.made-up"


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with suppress(OSError), self.server.tls.wrap_socket(self.request, True) as inside:
            _Handler(inside, self.client_address, self.server)

    def do_GET(self):
        self._send(404, "application/json", "{}")

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        if path.endswith("/oauth/token"):
            return self._refresh(json.loads(raw)["refresh_token"])
        ways = {"messages": _messages, "responses": _responses, "GenerateContent": _gemini}
        if not (events := next((ways[end] for end in ways if path.endswith(end)), None)):
            return self.do_GET()
        asked = Asked(path, json.loads(raw), self.headers.get("authorization", ""))
        self.server.requests.append(asked)
        step = self.server.respond(asked)
        if step.status != 200:
            body = json.dumps({"error": step.error})
            return self._send(step.status, "application/json", body, step.headers)
        shell = next((name for name in asked.tools if name in SHELL_TOOLS), None)
        call = (shell, SHELL_TOOLS[shell](step.run)) if step.run and shell else step.call
        lines = (
            (f"event: {each['type']}\n" if "type" in each else "") + f"data: {json.dumps(each)}\n\n"
            for each in events(asked.body, step.say or "Done.", call, f"call_{uuid.uuid4().hex}")
        )
        return self._send(200, "text/event-stream", "".join(lines))

    def _refresh(self, token):
        """As with a real login, each refresh token works once."""
        is_spent = token in self.server.refreshes
        self.server.refreshes.append(token)
        if is_spent:
            error = {"code": "refresh_token_reused", "type": "invalid_grant"}
            return self._send(401, "application/json", json.dumps({"error": error}))
        access = _token(int(time.time()) + 86_400)
        new = {"access_token": access, "id_token": access, "refresh_token": f"after-{token}"}
        new |= {"expires_in": 86_400, "scope": "user:inference user:profile"}
        return self._send(200, "application/json", json.dumps(new))

    def _send(self, status, kind, text, headers=None):
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"content-type": kind, **(headers or {})}.items():
                self.send_header(name, value)
            self.send_header("content-length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())


def _messages(body, text, call, name):
    usage = {"input_tokens": 1000, "output_tokens": 100}
    message = {"id": name, "type": "message", "role": "assistant", "model": body["model"]}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if call:
        block = {"type": "tool_use", "id": name, "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    ending = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def _responses(body, text, call, name):
    content = [{"type": "output_text", "text": text}]
    item = {"type": "message", "id": name, "role": "assistant", "content": content}
    if call:
        item = {"type": "function_call", "call_id": name, "name": call[0]}
        item["arguments"] = json.dumps(call[1])
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    yield {"type": "response.created", "response": {"id": name}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": name, "usage": usage}}


def _gemini(body, text, call, name):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": text}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 100},
    }
