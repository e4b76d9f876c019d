import json
import subprocess
import sys
import time

import pytest

# It speaks Claude Code's output. The nth process runs the nth turn, or else the last, with these helpers at hand.
HOST = r"""#!/bin/sh
calls=$HOME/calls
n=$(($(ls "$calls" | wc -l) + 1))
while ! (set -C; : >"$calls/$n") 2>/dev/null; do n=$((n + 1)); done
printf '%s\0' "$@" >"$calls/$n"
result() { echo "{\"type\":\"result\",\"subtype\":\"success\",$1}"; }
api_error() { result "\"is_error\":true,\"terminal_reason\":\"api_error\",\"api_error_status\":$1"; exit 1; }
commit() { echo "$n" >>"work-$n"; git add -A; git commit -qm "Step $n"; }
tick() { awk '!done && sub(/\[ \]/, "[x]") { done = 1 } 1' PLAN.md >$HOME/next-$n; mv $HOME/next-$n PLAN.md; commit; }
line=$(echo "$2" | sed -n 's/.*which is at line \([0-9]*\).*/\1/p')
title=$(echo "$2" | sed -n 's/^Unit [0-9]* of [0-9]* in PLAN.md: \([^ ]*\).*/\1/p')
mark() { sed "${line}s/\[ ]/[x]/" PLAN.md >$HOME/next-$n; mv $HOME/next-$n PLAN.md; }
land() { mark; echo "$n" >"unit-$line"; git add PLAN.md "unit-$line"; git commit -qm "Land $title"; }
hang() { echo $$ >"$HOME/pid"; mv "$HOME/pid" "$HOME/hanging"; exec tail -f /dev/null; }
fire() {
    echo "{\"hook_event_name\":\"$1\",\"session_id\":\"$id\",\"cwd\":\"$PWD\",\"error\":\"x\"}" |
        stoprule hook --host claude >>"$HOME/hook-answers"
}
id=${OWN_ID:-$STOPRULE_SESSION_ID}
echo "{\"type\":\"system\",\"subtype\":\"init\",\"session_id\":\"$id\"}"
if [ -e "$HOME/turn-$n" ]; then . "$HOME/turn-$n"; else . "$HOME/turn-last"; fi
result "\"result\":\"${say:-That is all.}\",\"total_cost_usd\":${cost:-0.5}"
"""


class Night:
    """A project in which `claude` is a shell script."""

    def __init__(self, world):
        self.world, self.runners = world, []
        for folder in ("bin", "calls"):
            (world.home / folder).mkdir()
        self.host = world.home / "bin/claude"
        self.host.write_text(HOST)
        self.host.chmod(0o755)
        world.env["PATH"] = f"{self.host.parent}:{world.env['PATH']}"
        world.configure('backoff_seconds = 0.001\n[notify]\ncommand = "true"', user=True)

    def turns(self, *scripts):
        for name, script in [*enumerate(scripts, 1), ("last", scripts[-1])]:
            (self.world.home / f"turn-{name}").write_text(script + "\n")

    def by_unit(self, otherwise="land", **turns):
        """The turns of each unit, by the first word of its title. Its last turn is repeated."""
        cases = [
            f"{title}:{number if number < len(scripts) else '*'}) {script} ;;"
            for title, scripts in turns.items()
            for number, script in enumerate(scripts, 1)
        ]
        count = 'echo >>"$HOME/count-$title"; case $title:$(($(wc -l <"$HOME/count-$title"))) in'
        self.turns("\n".join([count, *cases, f"*) {otherwise} ;;", "esac"]))

    def plan(self, text="- [ ] Form\n- [ ] Logout\n"):
        (self.world.project / "PLAN.md").write_bytes(text.encode())
        self.world.git("add", "PLAN.md")
        self.world.git("commit", "-qm", "Plan")
        return "--plan", "PLAN.md"

    def run(self, *flags, **env):
        self.last = self.world.stoprule("headless", "login", "--json", *(flags or ("--goal", "Log in")), **env)
        assert "Traceback" not in self.last.stderr and self.last.stdout, self.last.stderr
        run = json.loads(self.last.stdout)
        assert self.last.returncode == bool(run["state"] != "done" or run["holds"] or run["unmerged"])
        return run

    def start(self, *flags, name="login", cwd=None):
        argv = [sys.executable, "-P", "-m", "stoprule", "headless", name, "--json", *(flags or ("--goal", "Log in"))]
        runner = subprocess.Popen(argv, cwd=cwd or self.world.project, env=self.world.env, stdout=subprocess.PIPE)
        self.runners.append(runner)
        return runner

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return found

    def hanging_host(self):
        file = self.world.home / "hanging"
        self.until(file.exists)
        pid = file.read_text().strip()
        file.unlink()
        return pid

    @property
    def calls(self):
        files = sorted((self.world.home / "calls").iterdir(), key=lambda file: int(file.name))
        return [file.read_text().split("\0")[:-1] for file in files]

    @property
    def briefs(self):
        return [call[1] for call in self.calls]


@pytest.fixture
def night(bare):
    night = Night(bare)
    yield night
    for runner in night.runners:
        with runner:
            runner.terminate()
