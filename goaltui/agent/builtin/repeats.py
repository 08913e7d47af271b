"""Notices when the agent only repeats tool calls that it has already made in this turn."""

from collections import Counter

from goaltui.model.content import ToolUse
from goaltui.tools.tool import ToolResult
from goaltui.util.codec import to_json

WARN_AT = 3  # repeats in a row
END_TURN_AT = 6
WAITING_SECONDS = 10.0
SAME_FAILURES = 2  # after this many, another call that fails in the same way is a repeat


class Repeats:
    def __init__(self) -> None:
        self.in_a_row = 0
        self._outputs: dict[int, int] = {}  # the hash of each call, and of its latest output
        self._failures: Counter[int] = Counter()  # by output, since the last success

    def add(self, call: ToolUse, result: ToolResult) -> None:
        key, output = hash((call.name, to_json(call.input))), hash(result.text)
        earlier, self._outputs[key] = self._outputs.get(key), output
        if result.ok:
            self._failures.clear()
        else:
            self._failures[output] += 1
        # A slow call that succeeds and has new output is a cheap way to wait for something.
        is_waiting = result.ok and result.seconds >= WAITING_SECONDS
        if earlier is None and self._failures[output] <= SAME_FAILURES:
            self.in_a_row = 0
        elif not (is_waiting and (call.name == "job" or output != earlier)):
            self.in_a_row += 1
