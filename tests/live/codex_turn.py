"""Runs Codex through its app server, since `codex exec` has neither plan mode nor `/goal`.

The argument is a mode, for one turn in it; or `goal`, for three turns under a goal.
"""

import json
import os
import subprocess
import sys

with subprocess.Popen(["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

    def call(method, **params):
        print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
        return next(line for line in map(json.loads, server.stdout) if line.get("id") == method)["result"]

    def await_turn():
        next(line for line in map(json.loads, server.stdout) if line.get("method") == "turn/completed")

    call("initialize", clientInfo={"name": "test", "version": "0"}, capabilities={"experimentalApi": True})
    started = call("thread/start", cwd=os.getcwd(), sandbox="danger-full-access", approvalPolicy="never")
    thread = started["thread"]["id"]
    if sys.argv[1] == "goal":
        call("thread/goal/set", threadId=thread, objective="Ship it", origin="user")
        await_turn(), await_turn(), await_turn()
        call("thread/goal/clear", threadId=thread)
    else:
        mode = {"mode": sys.argv[1], "settings": {"model": started["model"]}}
        call("turn/start", threadId=thread, input=[{"type": "text", "text": "Work."}], collaborationMode=mode)
        await_turn()
