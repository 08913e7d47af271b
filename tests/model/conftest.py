import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from goaltui.model.anthropic_model import AnthropicModel


@pytest.fixture
async def connect():
    models = []

    def make(url, idle_timeout=30, context_window=None):
        models.append(AnthropicModel(url, idle_timeout, context_window))
        return models[-1]

    yield make
    for model in models:
        await model.close()


@pytest.fixture
def canned():
    """A server that answers each path with the next of its (status, body) pairs.

    With a status of None it hangs up.
    """
    servers = []

    def start(answers):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.rfile.read(int(self.headers.get("content-length", 0)))
                waiting = answers.get(self.path, [(404, {})])
                status, body = waiting.pop(0) if len(waiting) > 1 else waiting[0]
                if status is None:
                    return
                kind = "application/json" if isinstance(body, dict) else "text/event-stream"
                if isinstance(body, list):
                    body = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in body)
                self.send_response(status)
                self.send_header("content-type", kind)
                self.end_headers()
                self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.02,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
