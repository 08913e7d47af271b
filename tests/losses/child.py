"""Runs one use of goaltui in a forked process, which may be killed or run out of disk.

Forking a process that has imported goaltui is far cheaper than starting one, and the model is
scripted in the same process.
"""

import asyncio
import itertools
import json
import os
import re
import resource
import signal
import sys
import traceback
from typing import NamedTuple

from goaltui.model.api import Reply, Usage
from goaltui.model.content import Text, ToolUse, blocks_of
from goaltui.util.codec import to_json
from goaltui.util.errors import UserError

SECRET = "Xk29fLq83mZpR7vT"  # every planted secret starts with this
SECONDS = 300


class Fault(NamedTuple):
    kind: str  # "kill" at the nth program started or file renamed, or "full" at n bytes a file
    n: int


class Child:
    def __init__(self, pipe):
        self._pipe = pipe

    def report(self, *facts):
        os.write(self._pipe, json.dumps(facts).encode()[:4000] + b"\n")

    def suffer(self, fault):
        if fault.kind == "full":
            resource.setrlimit(resource.RLIMIT_FSIZE, (fault.n, fault.n))
            return
        moments = itertools.count()

        def die(event, _):
            if event in ("subprocess.Popen", "os.rename") and next(moments) == fault.n:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(die)


class Model:
    """Does what the latest «order» says: `spend` for ever, `write PATH`, or a command.

    With `meanwhile`, the user saves that file between a first, harmless call and the order.
    """

    has_answered = True

    def __init__(self, child, account, meanwhile=None):
        self._child, self._account, self._meanwhile = child, account, meanwhile

    async def problem(self):
        return None

    async def window(self, model):
        return 200_000

    async def keep_cache_warm(self, charge, may_spend):
        pass

    async def close(self):
        pass

    async def complete(self, prompt, listener):
        await asyncio.sleep(0)
        if SECRET.encode() in to_json([prompt.system, prompt.messages]):
            self._child.report("leak", prompt.model)
        if "haiku" in prompt.model:
            marks = [{"id": n, "met": True, "evidence": "Seen."} for n in range(9)]
            ruling = {"verdict": "done", "reason": "Done.", "criteria": marks}
            return Reply([Text(json.dumps(ruling))], "end_turn")
        said = (b.text for b in blocks_of(Text, prompt.messages) if "The user put" not in b.text)
        order = re.findall("«(.+?)»", "\n".join(said))[-1]
        call = f"call_{os.urandom(6).hex()}"
        if order == "spend":
            self._child.report("dollar", self._account)
            listener.used(prompt.model, Usage(input=1, dollars=1.0))
            return Reply([ToolUse(call, "glob", {"pattern": call})], "tool_use")
        is_first = any(blocks_of(Text, prompt.messages[-1:]))
        if self._meanwhile and is_first:
            return Reply([ToolUse(call, "bash", {"command": "true"})], "tool_use")
        if file := self._meanwhile:
            self._meanwhile = None
            file.write_text(file.name)
            self._child.report("saved", file.name)
        elif not is_first:
            return Reply([Text("Done.")], "end_turn")
        if order.startswith("write "):
            given = {"file_path": order.split()[1], "content": f"{call}\n"}
            return Reply([ToolUse(call, "write", given)], "tool_use")
        return Reply([ToolUse(call, "bash", {"command": order})], "tool_use")


def in_child(work, fault=None):
    """Returns what `work(child)` reported, once it and every process forked from it have ended."""
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        child = Child(writing)
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(SECONDS)
            if fault:
                child.suffer(fault)
            work(child)
        except UserError as error:
            child.report("refused", str(error)[:500])
        except BaseException as error:
            if not (fault and isinstance(error, OSError)):  # the command line words those
                child.report("crash", traceback.format_exc()[-3000:])
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        reports = [json.loads(line) for line in pipe]
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) != -signal.SIGALRM, "it hung"
    return reports
