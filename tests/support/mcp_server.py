"""A small MCP server for tests. Its arguments name the ways in which it misbehaves."""

import json
import os
import subprocess
import sys
import time

ANY_INPUT = {"type": "object"}
TOOLS = [{"name": name, "inputSchema": ANY_INPUT} for name in ("echo", "reply", "exit", "hang")]


def entry(*faults, **fields):
    """Returns this server's entry for a list of servers."""
    return {"command": sys.executable, "args": ["-IS", __file__, *faults], **fields}


def answer(request):
    match request["method"], request.get("params", {}):
        case "initialize", _:
            about = {"name": "test", "version": "1"}
            version = "2025-06-18"
            found = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
            return found | {"instructions": os.environ.get("INSTRUCTIONS")}
        case "server/discover", _ if __name__ == "__main__":
            sys.exit("Expected initialize")
        case "tools/call", {"arguments": {"add_tool": name}}:
            TOOLS.append({"name": name, "inputSchema": ANY_INPUT})
            print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}))
            return {"content": []}
        case "tools/list", {"cursor": "more"}:
            return {"tools": json.loads(os.environ.get("MORE_TOOLS", "[]"))}
        case "tools/list", _:
            return {"tools": TOOLS, "nextCursor": "more"}
        case "tools/call", {"name": "reply", "arguments": result}:
            return result
        case "tools/call", {"name": "exit"}:
            sys.exit("The database is gone")
        case "tools/call", {"name": "hang", "arguments": {"whole_server": True}}:
            time.sleep(600)
        case "tools/call", {"arguments": arguments}:
            seen = {"input": arguments, "env": dict(os.environ), "pid": os.getpid()}
            return {"content": [{"type": "text", "text": json.dumps(seen | {"cwd": os.getcwd()})}]}
    return None


def main(faults):
    if "dead" in faults:
        sys.exit("No licence")
    if "stubborn" in faults:
        subprocess.Popen(["sleep", "600"], start_new_session=True)
    while "slow" in faults and not os.path.exists("go"):
        time.sleep(0.01)
    if "noisy" in faults:
        print("Starting up\n{not json\n" * 2000, flush=True)
        print("warning\n" * 50_000, file=sys.stderr, flush=True)
    if "huge" in faults:
        print("x" * 17 * 2**20, flush=True)
    for request in map(json.loads, sys.stdin):
        is_ignored = request.get("params", {}).get("arguments") == {"whole_server": False}
        if "id" in request and not is_ignored:
            result, unknown = answer(request), {"code": -32601, "message": "Method not found"}
            reply = {"error": unknown} if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
    if "stubborn" in faults:
        time.sleep(600)


if __name__ == "__main__":
    main(sys.argv[1:])
