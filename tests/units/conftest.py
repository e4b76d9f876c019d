import json
import subprocess
import sys
import time

import pytest

# It speaks Claude Code's output. A unit is known by the first word of its title, and `n` counts that unit's sessions.
HOST = r"""#!/bin/sh
unit=${STOPRULE_UNIT%% *} checkout=$HOME/shop
echo >>"$HOME/calls/$unit"
n=$(($(wc -l <"$HOME/calls/$unit")))
printf '%s\0' "$@" >"$HOME/calls/$unit-$n"
echo "$unit" >>"$HOME/order"
result() { echo "{\"type\":\"result\",\"subtype\":\"success\",$1}"; }
api_error() { result "\"is_error\":true,\"terminal_reason\":\"api_error\",\"api_error_status\":$1"; exit 1; }
commit() { git add -A; git commit -qm "Work on $unit, $n"; }
tick() { sed "s/\[ ]\(.* $unit\)/[x]\1/" PLAN.md >"$HOME/plan-$unit"; cat "$HOME/plan-$unit" >PLAN.md; }
claim() { stoprule run done "$@" >&2; }
land() { echo "$unit" >"$unit.txt"; tick; commit; }
await() { until eval "$1"; do sleep 0.02; done; }
meet() { touch "$HOME/met-$unit"; for other; do await "test -e $HOME/met-$other"; done; }
landed() { await "git cat-file -e stoprule-run/night:$1.txt 2>/dev/null"; }
hang() { echo $$ >"$HOME/pid-$unit"; mv "$HOME/pid-$unit" "$HOME/hanging-$unit"; exec tail -f /dev/null; }
echo "{\"type\":\"system\",\"subtype\":\"init\",\"session_id\":\"$STOPRULE_SESSION_ID\"}"
. "$HOME/turns"
result "\"result\":\"${say:-That is all.}\",\"total_cost_usd\":${cost:-0.5}"
"""
CHECK = "test -s app.py && ! test -e bad"


class Shop:
    """A project with a plan, in which `claude` is a shell script."""

    def __init__(self, world):
        self.world, self.root, self.home, self.runners = world, world.project, world.home, []
        self.git = world.git
        for folder in ("bin", "calls"):
            (world.home / folder).mkdir()
        self.program("claude", HOST)
        world.env["PATH"] = f"{world.home / 'bin'}:{world.env['PATH']}"
        self.configure_user()
        self.agents()

    def configure_user(self, more=""):
        told = '[notify]\ncommand = "(cat; echo) >>$HOME/notes"'
        self.world.configure(f"backoff_seconds = 0.001\n{told}\n{more}", user=True)

    def program(self, name, text, folder="bin"):
        (file := self.home / folder / name).write_text(text)
        file.chmod(0o755)

    def agents(self, otherwise="land", **turns):
        """Each unit's sessions. Its last is repeated."""
        cases = [
            f"{unit}:{number if number < len(scripts) else '*'}) {script} ;;"
            for unit, given in turns.items()
            for scripts in [[given] if isinstance(given, str) else given]
            for number, script in enumerate(scripts, 1)
        ]
        (self.home / "turns").write_text("\n".join(["case $unit:$n in", *cases, f"*) {otherwise} ;;", "esac\n"]))

    def commit(self, files, message="The user's work"):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.git("add", *files)
        self.git("commit", "-qm", message)

    def plan(self, units="A B", check=CHECK, config="", **files):
        text = units if "\n" in units else "".join(f"- [ ] {unit}\n" for unit in units.split())
        settings = f"{config}\n[checks]\nok = '''{check}'''\n"
        self.commit({"PLAN.md": text, "app.py": "x = 1\n", "stoprule.toml": settings, **files}, "Plan")

    def run(self, *flags, name="night", **options):
        plan = [] if "--plan" in flags else ["--plan", "PLAN.md"]
        self.last = self.world.stoprule("headless", name, "--json", *plan, *flags, **options)
        assert "Traceback" not in self.last.stderr and self.last.stdout, self.last.stderr
        self.said = self.last.stderr
        return json.loads(self.last.stdout)

    def start(self, *flags, name="night", plan="PLAN.md", **options):
        argv = [sys.executable, "-P", "-m", "stoprule", "headless", name, "--json", "--plan", plan, *flags]
        self.runners.append(
            subprocess.Popen(argv, cwd=self.root, env=self.world.env, stdout=subprocess.PIPE, **options)
        )
        return self.runners[-1]

    def result(self, runner):
        return json.loads(runner.communicate()[0])

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return found

    def hanging(self, unit):
        self.until((file := self.home / f"hanging-{unit}").exists)
        pid = file.read_text().strip()
        file.unlink()
        return pid

    def lines(self, name):
        return file.read_text().splitlines() if (file := self.home / name).exists() else []

    @property
    def order(self):
        return " ".join(self.lines("order"))

    def args(self, unit, session=1):
        return (self.home / f"calls/{unit}-{session}").read_text().split("\0")

    def brief(self, unit, session=1):
        return self.args(unit, session)[1]

    def files(self, branch="main"):
        return set(self.git("ls-tree", "-r", "--name-only", branch).split())

    def ticked(self, branch="main"):
        lines = self.git("show", f"{branch}:PLAN.md").splitlines()
        return [line.split()[2] for line in lines if line.startswith("- [x]")]

    def notes(self, *events):
        """Those that have been sent, once there are these."""

        def sent():
            notes = [json.loads(line) for line in self.lines("notes") if line.endswith("}")]
            return notes if {note["event"] for note in notes}.issuperset(events) else None

        return self.until(sent)

    def log(self, *kinds):
        return [event for event in self.world.json("log") if event["kind"] in kinds]


@pytest.fixture
def shop(bare):
    shop = Shop(bare)
    yield shop
    for runner in shop.runners:
        with runner:
            runner.terminate()
