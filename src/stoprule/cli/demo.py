from __future__ import annotations

import itertools
import json
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click

from stoprule.system.screen import say, styled
from stoprule.testing.stage import Said, Stage, StagedSession
from stoprule.text import TAG

LINE = "stoprule: blocked stage | the stage login returns 401 | tried: nothing"
_COLOURS = {"held": "yellow", "reminded": "cyan", "escalated": "red", "sent back": "yellow", "parked": "red"}
_BEAT = 0.25  # seconds, so that a person can follow
_MARGIN = " " * 13
_PLAN = "- [ ] Form for the login\n- [ ] Search by name\n- [ ] Billing by card\n"
# A stand-in for an agent. Each unit waits for the one before it, so that the story is always the same.
_AGENT = """
finish() { git add -A; git commit -qm "$STOPRULE_UNIT"; stoprule run done; }
after() { for _ in $(seq 600); do git cat-file -e "stoprule-run/night:$1" && return; sleep 0.1; done; }
case $STOPRULE_UNIT in
Form*) echo form >form.py; finish ;;
Search*) after form.py; echo search >search.py; rm broken || touch broken; finish ;;
Billing*) after search.py; echo draft >billing.py; stoprule blocked raise money "May we pay the card fees?" ;;
esac
"""
_STEPS = {"Landed": "landed", "Sent back": "sent back", "Parked": "parked"}


class Beat(NamedTuple):
    happens: str
    verdict: str = ""  # a heading has none
    words: str = ""


@click.command("demo")
def demo() -> None:
    """Play a short night and a few stops, in a temporary home. Needs no agent and no key."""
    width = max(40, min(shutil.get_terminal_size().columns, 110) - len(_MARGIN))
    say("A script plays the agent, in a temporary home. Each verdict comes from the real runner or hook.", dim=True)
    with tempfile.TemporaryDirectory(prefix="stoprule-demo-") as root:
        for beat in itertools.chain(_night(Stage(Path(root, "night"))), _story(Stage(Path(root)))):
            if not beat.verdict:
                say(f"\n{beat.happens}", bold=True)
                continue
            verdict = styled(f"{beat.verdict:<11}", fg=_COLOURS.get(beat.verdict, "green"), bold=True)
            click.echo(f"  {verdict}" + f"\n{_MARGIN}".join(textwrap.wrap(beat.happens, width)))
            for line in textwrap.wrap(beat.words, width):
                say(_MARGIN + line, dim=True)
            if sys.stdout.isatty():
                time.sleep(_BEAT)
    say("\nNothing outside the temporary folder was touched. Next: `stoprule install`.")


def _night(stage: Stage) -> Iterator[Beat]:
    (config := stage.home / ".config/stoprule/config.toml").parent.mkdir(parents=True)
    config.write_text(f"[hosts.script]\ncommand = {json.dumps(['sh', '-c', _AGENT, '{prompt}'])}\n")
    (stage.project / "PLAN.md").write_text(_PLAN)
    (stage.project / "stoprule.toml").write_text('[checks]\nsmoke = "test -s work.txt && test ! -e broken"\n')
    stage.git("add", ".")
    stage.commit()
    command = "stoprule headless night --plan PLAN.md --jobs 3 --keep-going"
    yield Beat(f"A night: {command}")
    argv, begun = [sys.executable, "-P", "-m", *command.split(), "--host", "script"], []
    with subprocess.Popen(argv, cwd=stage.project, env=stage.env, stdout=subprocess.PIPE, encoding="utf-8") as runner:
        for line in runner.stdout or ():
            if unit := re.match(r"\S+ Unit (\d) of 3: (.*)", line):
                begun.append(f"{unit[1]} {unit[2]}")
                if len(begun) == 3:
                    yield Beat("; ".join(sorted(begun)), "started", "They work side by side, each in its own worktree.")
            elif step := re.match(rf"\S+ ({'|'.join(_STEPS)}) u(.*?)( Its work is in .*)?$", line):
                yield Beat(f"U{step[2]}", _STEPS[step[1]])
    ticks = (stage.project / "PLAN.md").read_text().count("[x]")
    yield Beat(f"Your branch has {ticks} of 3 units, one checked commit each. The third waits for you.", "morning")


def _story(stage: Stage) -> Iterator[Beat]:
    stage.stoprule("install", "--host", "claude").check_returncode()
    owner, bystander = StagedSession(stage, "session-a"), StagedSession(stage, "session-b")

    yield Beat("A helper gives up at something that it could fix")
    yield _beat(f'Its report ends: "{LINE}"', owner.report("lane-1", f"The form is built.\n{LINE}"), lines=1)
    yield _beat("The coordinator stops without answering.", owner.stop(), lines=1)
    owner.delegate("fix-1", "Fix B1, the stage login.")
    yield _blocker("It starts a fix helper.", stage)
    owner.report("fix-1", "stoprule: fixed B1 | I reseeded the stage user")
    yield _blocker("The fix helper reports back.", stage)

    yield Beat("A run is held while it makes progress")
    owner.stoprule("run", "start", "login", "--goal", "Ship the login page", "--check", "test ! -e broken")
    stage.commit()
    yield _beat("Session A starts a run, commits and stops.", owner.stop(), lines=1)
    yield _beat("Session B, in the same checkout, stops.", bystander.stop())

    yield Beat("A question goes to a person, and the answer starts the work again")
    owner.stoprule("blocked", "raise", "money", "May we buy the SMS plan?")
    yield _beat("A asks, has nothing else to do, and stops.", owner.stop(), lines=1)
    with owner.start_waiter() as waiter:
        stage.stoprule("blocked", "answer", "H1", "Yes, the small one.", USER="you")
        news = waiter.stderr.readline().removeprefix(TAG).strip() if waiter.stderr else ""
    verdict = "woken" if waiter.returncode == 2 else "idle"
    yield Beat('In another terminal: stoprule blocked answer H1 "Yes, the small one."', verdict, news)

    yield Beat("A stuck run goes to a person, with its cause")
    (stage.project / "broken").touch()
    stage.git("add", "broken")
    stage.commit()
    yield _beat("A commits a change that breaks the check, and stops.", owner.stop(), lines=0)
    yield _beat("A stops with nothing new.", owner.stop(), lines=2)
    yield _beat("A stops with nothing new again.", owner.stop(), lines=1)


def _beat(happens: str, said: Said, lines: int = 0) -> Beat:
    verdict = "held" if said.keep_going else "reminded" if said.context else "escalated" if said.notice else "let go"
    words = (said.keep_going or said.context or said.notice).replace(f"{TAG} ", "").splitlines()
    return Beat(happens, verdict, " ".join(words[:lines]))


def _blocker(happens: str, stage: Stage) -> Beat:
    blocker = json.loads(stage.stoprule("status", "--json").stdout)["blockers"][0]
    detail = f"The note is kept for next time: {blocker['note']}" if blocker["note"] else ""
    return Beat(happens, blocker["state"], detail or f"{blocker['id']} has one owner, {blocker['owner']}.")
