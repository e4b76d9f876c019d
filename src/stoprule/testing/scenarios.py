"""What must work on every host. `doctor --live` plays this table to the user's hosts, and the tests to pinned ones."""

import json
import shlex
import site
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stoprule.detect.status_lines import INSTRUCTION
from stoprule.messages.run import HELD_ONCE
from stoprule.testing.box import HOSTS, Box, RunOptions
from stoprule.testing.isolation import Typing
from stoprule.testing.script import (
    Asked,
    Elsewhere,
    Json,
    Recording,
    Script,
    ScriptError,
    ScriptStep,
    delegate,
    report,
    say,
    shell,
)

START = shell("stoprule run start demo --goal 'Ship it'")
DONE = shell("stoprule run done")
STOP = say("That is all for now.")
BLOCKED = report("BLOCKED: the stage login returns 401, so I cannot run the smoke test.")
FIXED = report("Fixed: restarted the stage auth service. The stage login works now.")
TWO_LINES = """\
stoprule: blocked stage | the stage login returns 401 | tried: signing in again
stoprule: blocked local | the Docker daemon is not running | tried: nothing"""

RUN_HOLD = "Run demo is not finished"
REMINDER = "reported a blocker, B1"

STOPRULE = shlex.join([sys.executable, "-P", "-m", "stoprule"])


def until(state: str) -> str:
    return f'until stoprule status --json | grep -q \'"state": "{state}\'; do sleep 0.2; done'


def commit(name: str) -> ScriptStep:
    return shell(f"echo {name} >{name}.txt && git add . && git commit -qm {name}")


def got_the_rule(result: Recording, helper: str) -> bool:
    return all(result.saw(line, helper) for line in INSTRUCTION.splitlines())


@dataclass(frozen=True)
class Scenario:
    name: str
    title: str
    main: Script  # the host must ask for every step of it, and for no more
    told: Mapping[str, int]  # how often the coordinator is told each text
    status: Mapping[str, Json] = field(default_factory=dict)  # fields of the newest run or blocker
    blockers: Sequence[str] = ()  # the kind of each
    helpers: Mapping[str, Script] = field(default_factory=dict)
    before: Callable[[Box], object] = lambda box: None  # after the install
    argv: Callable[[Box], Sequence[str]] = lambda box: box.command("Do the task.")
    needs_waking: bool = False
    keys: Sequence[Typing] = ()  # with any keys, the scenario runs on a terminal, which only Claude Code supports

    def applies_to(self, host: str) -> bool:
        return (HOSTS[host].wakes_for_reports or not self.needs_waking) and (host == "claude" or not self.keys)

    def problem(self, box: Box) -> str | None:
        """Play the scenario in a fresh box. Returns what went wrong, if anything."""
        try:
            box.sh(f"{STOPRULE} install --host {box.host}")
            self.before(box)
            options: RunOptions = {"main": self.main, "helpers": self.helpers, "linger": 2}
            result = box.interactive(self.keys, **options) if self.keys else box.execute(self.argv(box), **options)
            status = json.loads(box.sh(f"{STOPRULE} status --json", check=False).stdout)
        except ScriptError as error:
            return str(error)
        faults = box.state / "faults.log"
        if faults.exists():
            return f"the hook logged a fault: {faults.read_text()}"
        seen = self._seen(result, status)
        return next((f"{what}: {got!r}, not {wanted!r}" for what, got, wanted in seen if got != wanted), None)

    def _seen(self, result: Recording, status: Json) -> list[tuple[str, object, object]]:
        ending = f"exit code, after {' '.join((result.stderr or result.stdout)[-300:].split())!r}"
        newest: dict[str, Json] = {kind: next(iter(status[kind]), {}) for kind in self.status}
        return [
            (ending, result.returncode, 0),
            ("waiters left running", [each for each in result.leftovers if "waiter" in each], []),
            ("model calls", result.model_calls(), len(self.main)),
            ("skills offered", any("stoprule-coordinator" in str(request.body) for request in result.log), True),
            *((f"times told {text!r}", result.times_told(text), times) for text, times in self.told.items()),
            *((f"helper {key} got the rule", got_the_rule(result, key), True) for key in self.helpers),
            ("kinds of blocker", sorted(blocker["kind"] for blocker in status["blockers"]), sorted(self.blockers)),
            *((f"{kind} {k}", newest[kind].get(k), v) for kind in self.status for k, v in self.status[kind].items()),
        ]


def users_box(host: str, root: Path, program: Path) -> Box:
    """A box for the user's own install. With another HOME, neither Python nor PATH finds a `pip install --user`."""
    box = Box(host, root, program, cache=root.parent / "cache")
    box.write(box.bin / "stoprule", f'#!/bin/sh\nexec {STOPRULE} "$@"\n').chmod(0o755)
    box.env["PYTHONUSERBASE"] = site.getuserbase()
    return box


def _headless(box: Box) -> list[str]:
    return ["stoprule", "headless", "demo", "--goal", "Ship it", "--host", box.host, "--", *box.permissions()]


def _install_from_a_link(box: Box) -> None:
    """Make the guard and the command reach Python through a link. Removing it is like deleting their virtualenv."""
    link, guard = box.state.parent / "python", box.home / ".local/share/stoprule/guard.sh"
    link.symlink_to(sys.executable)
    guard.write_text(guard.read_text().replace(shlex.quote(sys.executable), shlex.quote(str(link))))
    box.write(box.bin / "stoprule", f'#!/bin/sh\n"{link}" -c "" && exec {STOPRULE} "$@"\n').chmod(0o755)


SCENARIOS = (
    Scenario(
        "stuck",
        "a stuck owner is let go at its third stop",
        main=[START, STOP, shell("git status"), STOP, say("I cannot go on: the dirty working tree is in the way.")],
        told={RUN_HOLD: 2, "The next stop without progress escalates": 1},
        status={"runs": {"state": "escalated", "cause": "environment"}},
    ),
    Scenario(
        "working",
        "a working owner is held until it is done",
        main=[START, STOP, commit("one"), STOP, commit("two"), STOP, commit("three"), STOP, DONE, STOP],
        told={RUN_HOLD: 4, "No progress": 0},
        status={"runs": {"state": "done"}},
    ),
    Scenario(
        "bystander",
        "another session in the checkout is free",
        before=lambda box: box.sh("STOPRULE_SESSION_ID=another stoprule run start demo"),
        main=[STOP],
        told={"[stoprule]": 0},
        status={"runs": {"state": "active", "owner": "another", "stalls": 0}},
    ),
    Scenario(
        "report",
        "a blocked report holds one stop",
        main=[delegate("LANE: run the smoke test"), STOP, STOP],
        helpers={"LANE": [BLOCKED]},
        told={REMINDER: 1, HELD_ONCE: 1},
        status={"blockers": {"state": "open", "reports": 1}},
        blockers=["stage"],
    ),
    Scenario(
        "lines",
        "a helper's two status lines become two blockers",
        main=[delegate("LANE: run the smoke test"), STOP, STOP],
        helpers={"LANE": [report(f"The form is built.\n\n{TWO_LINES}")]},
        told={HELD_ONCE: 1},
        blockers=["stage", "local"],
    ),
    Scenario(
        "background",
        "so does a background report, and the wait is no stall",
        main=[START, delegate("LANE: run the smoke test", background=True), STOP, STOP, DONE, STOP],
        helpers={"LANE": [shell(until("waiting")), BLOCKED]},
        told={HELD_ONCE: 1, RUN_HOLD: 0},
        status={"blockers": {"reports": 1}},
        blockers=["stage"],
        needs_waking=True,
    ),
    Scenario(
        "fix",
        "a fix helper answers the report",
        main=[delegate("LANE: run the smoke test"), delegate("MEND: fix B1"), STOP],
        helpers={"LANE": [BLOCKED], "MEND": [FIXED]},
        told={REMINDER: 1, HELD_ONCE: 0},
        status={"blockers": {"state": "resolved"}},
        blockers=["stage"],
    ),
    Scenario(
        "wake",
        "an answer from another terminal wakes the idle session",
        keys=[
            "Go.",
            Asked("main", 4),
            Elsewhere(f"{until('escalated')}; stoprule blocked answer H1 Small"),
            Asked("main", 6),
        ],
        main=[START, shell("stoprule blocked raise money 'Which plan?'"), STOP, STOP, DONE, STOP],
        told={'at a terminal: "Small"': 1},
        status={"runs": {"state": "done"}},
    ),
    Scenario(
        "removed",
        "a removed install holds nobody",
        before=_install_from_a_link,
        main=[START, shell("unlink ~/.local/state/python"), STOP],
        told={"[stoprule]": 0},
        status={"runs": {"state": "active", "stalls": 0}},
    ),
    Scenario(
        "headless",
        "a headless run finishes",
        argv=_headless,
        main=[commit("one"), STOP, DONE, STOP],
        told={RUN_HOLD: 1},
        status={"runs": {"state": "done"}},
    ),
)
