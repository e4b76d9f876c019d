"""As much of GitHub's API as the real `gh` needs for one pull request, served on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REMOTE = "http://github.localhost/o/r.git"  # gh speaks plain HTTP to this one host name
_RUNNING = ("QUEUED", "IN_PROGRESS", "WAITING")


class MockGitHub(ThreadingHTTPServer):
    """gh reaches it as its proxy, so no request can go anywhere else."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.state, self.head, self.branch, self.merge_state = "OPEN", "", "login", "CLEAN"
        self.jobs = {}  # each name's status or conclusion
        self.runs = {}  # a job's workflow run, if not 55
        self.protected, self.ruleset, self.rules_readable = [], [], True
        self.refused_reruns, self.reruns = [], []
        proxy = f"http://127.0.0.1:{self.server_port}"
        self.env = {"GH_HOST": "github.localhost", "HTTP_PROXY": proxy, "GH_TOKEN": "dummy"}
        self.env |= {"HTTPS_PROXY": proxy, "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0"}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def graphql(self, query):
        if "__type(" in query:
            fields = {"fields": [{"name": name} for name in ("isRequired", "event")]}
            return dict.fromkeys(re.findall(r"(\w+): ?__type", query), fields)
        pull = {"id": "PR_7", "number": 7, "state": self.state, "headRefOid": self.head, "headRefName": self.branch}
        pull |= {"baseRefName": "main", "mergeStateStatus": self.merge_state, "headRepositoryOwner": {"login": "o"}}
        if "PullRequestStatusChecks" in query:
            contexts = {"nodes": [self._job(name) for name in self.jobs], "pageInfo": {"hasNextPage": False}}
            rollup = {"contexts": contexts} if self.jobs else None
            return {"node": {"statusCheckRollup": {"nodes": [{"commit": {"statusCheckRollup": rollup}}]}}}
        if "pullRequests(" in query:
            return {"repository": {"pullRequests": {"nodes": [pull]}, "defaultBranchRef": {"name": "main"}}}
        return {"repository": {"pullRequest": pull}}

    def _job(self, name):
        state, run = self.jobs[name], self.runs.get(name, 55)
        return {
            "__typename": "CheckRun",
            "name": name,
            "status": state if state in _RUNNING else "COMPLETED",
            "conclusion": None if state in _RUNNING else state,
            "detailsUrl": f"http://github.localhost/o/r/actions/runs/{run}/job/{name}",
            "isRequired": name in self.protected + self.ruleset,
            "checkSuite": {"workflowRun": {"event": "pull_request", "workflow": {"name": f"CI {run}"}}},
        }

    def rest(self, path):
        if found := re.search(r"/actions/runs/(\d+)/rerun-failed-jobs", path):
            if int(found[1]) in self.refused_reruns:
                return 403, {"message": "This workflow is already running"}
            self.reruns.append(int(found[1]))
            return 201, {}
        if found := re.search(r"/actions/(?:runs|workflows)/(\d+)", path):
            return 200, {"id": int(found[1]), "workflow_id": 1, "name": "CI"}
        if "/rules/branches/main" in path and self.rules_readable:
            checks = {"required_status_checks": [{"context": name} for name in self.ruleset]}
            return 200, [{"type": "deletion"}, {"type": "required_status_checks", "parameters": checks}]
        if path.endswith("/o/r/branches/main") and self.rules_readable:
            return 200, {"protection": {"required_status_checks": {"contexts": self.protected}}}
        return 404, {"message": "Not Found"}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.endswith("/graphql"):
            status, answer = 200, {"data": self.server.graphql(json.loads(body)["query"])}
        else:
            status, answer = self.server.rest(self.path)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass
