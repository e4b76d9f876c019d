from __future__ import annotations

import click

from stoprule.cli.common import here, json_flag, say, say_json
from stoprule.cli.views import COLOURS
from stoprule.install.doctor import Finding, examine


@click.command("doctor")
@click.option("--fix", is_flag=True, help="Mend what can be mended.")
@json_flag
def command(fix: bool, as_json: bool) -> int:
    """Check the registration, interpreter, config, store, host version and recent hook faults."""
    findings, mended = examine(here().root), []
    for _ in range(2 if fix else 0):  # one mend can uncover another, as a new store does stale markers
        for finding in findings:
            if finding.mend:
                finding.mend()
                mended.append(Finding(finding.subject, "fixed", finding.text))
        if any(finding.mend for finding in findings):
            findings = examine(here().root)
    healthy = all(finding.level != "problem" for finding in findings)
    if as_json:
        rows = [{"subject": f.subject, "level": f.level, "text": f.text, "fix": f.fix} for f in mended + findings]
        say_json({"ok": healthy, "findings": rows})
    else:
        for finding in mended + findings:
            say(f"{finding.level:<8} {finding.subject}: {finding.text}", fg=COLOURS.get(finding.level))
            if finding.fix:
                say(f"{'':<8} Fix: {finding.fix}.")
    return int(not healthy)
