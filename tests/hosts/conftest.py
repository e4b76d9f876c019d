import json
import re
from pathlib import Path

import pytest

from stoprule import hosts
from stoprule.install.site import Site

PAYLOADS = Path(__file__).parent / "payloads"
SESSION = "session-a"


class Replay:
    """Fires the commands that are registered for a host, with payloads that were recorded from it."""

    def __init__(self, world, host):
        self.world, self.host, self.site = world, host, Site(hosts.setup(host))
        self.entries = self.site.entries()
        self.site.install()

    def start_run(self, *flags):
        assert self.world.stoprule("run", "start", "login", *flags, STOPRULE_SESSION_ID=SESSION).returncode == 0

    def payload(self, name, folder=None):
        """The event's name, and its payload as if from this session and project."""
        (file,) = (PAYLOADS / (folder or self.host)).glob(f"{name}[-.]*json")
        fields = json.loads(text := file.read_text())
        session = fields.get("parentAgentId") or fields.get("sessionId") or fields["session_id"]
        text = text.replace(session, SESSION).replace("/home/dev/project", str(self.world.project))
        event = fields.get("hook_event_name") or file.stem.rpartition("-")[2]
        return event, json.loads(text.replace("/home/dev", str(self.world.home)))

    def __call__(self, name, folder=None, **changes):
        event, payload = self.payload(name, folder)
        payload |= changes
        tool, output = payload.get("tool_name") or payload.get("toolName") or "", {}
        for entry in self.entries[event]:
            if re.fullmatch(entry.get("matcher", ".*"), tool):
                command = entry.get("bash") or entry["hooks"][0]["command"]
                done = self.world.run(["bash", "-c", command], stdin=json.dumps(payload))
                assert (done.returncode, done.stderr) == (0, "")
                output |= json.loads(done.stdout or "{}")
        return output


@pytest.fixture
def replay_for(bare):
    yield lambda host: Replay(bare, host)
    assert not bare.faults()
