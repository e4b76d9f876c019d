import click

from stoprule import hosts
from stoprule.cli.common import here, json_flag
from stoprule.cli.status_text import COLOURS
from stoprule.errors import BadInput
from stoprule.install.doctor import Observation, examine, examine_live
from stoprule.system.screen import say, say_json


@click.command("doctor")
@click.option("--fix", is_flag=True, help="Mend what can be mended.")
@click.option("--live", is_flag=True, help="Instead, run each host on PATH against a scripted model. Costs no tokens.")
@click.option("--host", type=click.Choice(hosts.NAMES), help="With --live, run only this one.")
@json_flag
def doctor(fix: bool, live: bool, host: str | None, as_json: bool) -> int:
    """Check the registration, interpreter, config, store, host version and recent hook faults."""
    if fix and live:
        raise BadInput("`--live` changes nothing, so `--fix` does not go with it; choose one.")
    if host and not live:
        raise BadInput("`--host` goes with `--live`; leave it out, and `doctor` checks every host.")
    findings = []
    for finding in examine_live(host) if live else _examine(fix):
        findings.append(finding)
        if not as_json:
            _show(finding)
    healthy = all(finding.level != "problem" for finding in findings)
    if as_json:
        rows = [{"subject": f.subject, "level": f.level, "text": f.text, "fix": f.fix} for f in findings]
        say_json({"ok": healthy, "findings": rows})
    return int(not healthy)


def _examine(fix: bool) -> list[Observation]:
    findings, mended = examine(here()), []
    for _ in range(2 if fix else 0):  # one fix can uncover another problem: a new store leaves stale markers
        for finding in findings:
            if finding.mend:
                finding.mend()
                mended.append(Observation(finding.subject, "fixed", finding.text))
        if any(finding.mend for finding in findings):
            findings = examine(here())
    return mended + findings


def _show(finding: Observation) -> None:
    say(f"{finding.level:<8} {finding.subject}: {finding.text}", fg=COLOURS.get(finding.level))
    if finding.fix:
        advice, *lines = finding.fix.split("\n")
        say("\n".join([f"{'':<8} Fix: {advice}{'' if lines else '.'}", *(f"{'':<10} {line}" for line in lines)]))
