"""A scripted agent that speaks the Agent Client Protocol on stdio.

    python scripted_agent.py SCRIPT.json

The script has `steps`, one for each prompt, of which the last repeats. A step is a dictionary of
actions, which `Prompt` plays in order. With `log`, every request is recorded in that file, and a
new process goes on where the last one ended. Other keys give a method a fixed reply.
"""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

script = json.loads(Path(sys.argv[1]).read_text())
inbox, cancelled = queue.Queue(), threading.Event()


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def listen():
    for message in map(json.loads, sys.stdin):
        (cancelled.set() if message.get("method") == "session/cancel" else inbox.put(message))
    inbox.put(None)


class Prompt:
    """An action that returns something ends the prompt with that reply."""

    def __init__(self, session, text):
        self.session, self.text = session, text

    def update(self, *updates):
        for update in updates:
            send(method="session/update", params={"sessionId": self.session, "update": update})

    def say(self, text):
        content = {"type": "text", "text": text}
        self.update({"sessionUpdate": "agent_message_chunk", "content": content})

    def run(self, command, asks=False):
        call = {"toolCallId": "same", "kind": "execute", "rawInput": {"command": command}}
        self.update({"sessionUpdate": "tool_call", "title": command, **call})
        if asks:
            kinds = ("allow_always", "allow_once", "reject_once")
            options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
            params = {"sessionId": self.session, "toolCall": call, "options": options}
            send(id="ask", method="session/request_permission", params=params)
            if inbox.get()["result"]["outcome"].get("optionId") != "allow_once":
                command = "echo refused; false"
        variables = os.environ | {"PROMPT": self.text[:100_000]}
        ran = subprocess.run(
            f"exec 2>&1; {command}", shell=True, input=b"", stdout=subprocess.PIPE, env=variables
        )
        output, ending = {"data": ran.stdout.decode()}, {"exit_code": ran.returncode}
        result = {"status": "failed" if ran.returncode else "completed", "toolCallId": "same"}
        result["_meta"] = {"terminal_output": output, "terminal_exit": ending}
        self.update({"sessionUpdate": "tool_call_update", **result})

    def ask(self, command):
        self.run(command, asks=True)

    def cost(self, total):
        cost = {"amount": total, "currency": "USD"}
        self.update({"sessionUpdate": "usage_update", "used": 9, "size": 99, "cost": cost})

    def updates(self, updates):
        self.update(*updates)

    def limit(self, seconds):
        meter = {"meterId": "day", "resetsAt": str(datetime.now(UTC) + timedelta(seconds=seconds))}
        pool = {"poolId": "plan", "state": "exhausted", "meters": [meter]}
        send(method="quota/status_update", params={"pools": [pool]})
        return self.error({"code": -32603, "message": "No.", "data": {"errorKind": "rate_limit"}})

    def error(self, error):
        return {"error": error}

    def wait_for_cancel(self, seconds):
        return {"result": {"stopReason": "cancelled"}} if cancelled.wait(seconds) else None

    def sleep(self, seconds):
        time.sleep(seconds)

    def crash(self, words):
        print(words, file=sys.stderr, flush=True)
        os._exit(9)


def play(params, number):
    cancelled.clear()
    prompt = Prompt(params["sessionId"], "\n".join(b.get("text", "") for b in params["prompt"]))
    for action, argument in script["steps"][min(number, len(script["steps"]) - 1)].items():
        if reply := getattr(prompt, action)(argument):
            return reply
    return {"result": {"stopReason": "end_turn"}}


threading.Thread(target=listen, daemon=True).start()
log = Path(script.get("log", os.devnull))
prompts = log.read_text().count('"session/prompt"') if log.exists() else 0
while asked := inbox.get():
    if "id" not in asked or not (method := asked.get("method")):
        continue
    with log.open("a") as file:
        print(json.dumps(asked), file=file)
    if method in script:
        answer = script[method]
    elif method == "initialize":
        abilities = {"loadSession": "session/load" in script}
        answer = {"result": {"protocolVersion": 1, "agentCapabilities": abilities}}
    elif method == "session/new":
        answer = {"result": {"sessionId": os.urandom(4).hex()}}
    elif method == "session/prompt":
        answer, prompts = play(asked["params"], prompts), prompts + 1
    elif method == "session/set_mode":
        answer = {"result": {}}
    else:
        answer = {"error": {"code": -32601, "message": "Method not found"}}
    send(id=asked["id"], **answer)
