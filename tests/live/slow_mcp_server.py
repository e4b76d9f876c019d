"""An MCP server whose one tool ends when the session's run is seen to wait for it."""

import json
import subprocess
import sys

UNTIL_WAITING = "until stoprule status | grep -q waiting; do sleep 0.2; done"
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "slow", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "build", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "BLOCKED: the stage login returns 401."}]},
}

for call in map(json.loads, sys.stdin):
    if call["method"] == "tools/call":
        subprocess.run(UNTIL_WAITING, shell=True, stdin=subprocess.DEVNULL)
    if "id" in call:
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": RESULTS.get(call["method"], {})}), flush=True)
