"""Runs one turn through Codex's app server, in the mode given. `codex exec` has no plan mode."""

import json
import os
import subprocess
import sys

with subprocess.Popen(["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

    def call(method, **params):
        print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
        return next(line for line in map(json.loads, server.stdout) if line.get("id") == method)["result"]

    call("initialize", clientInfo={"name": "test", "version": "0"}, capabilities={"experimentalApi": True})
    started = call("thread/start", cwd=os.getcwd(), sandbox="danger-full-access", approvalPolicy="never")
    mode = {"mode": sys.argv[1], "settings": {"model": started["model"]}}
    prompt = [{"type": "text", "text": "Work."}]
    call("turn/start", threadId=started["thread"]["id"], input=prompt, collaborationMode=mode)
    next(line for line in map(json.loads, server.stdout) if line.get("method") == "turn/completed")
