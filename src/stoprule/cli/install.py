from __future__ import annotations

import shutil

import click

from stoprule import hosts
from stoprule.cli.common import here, say
from stoprule.errors import Refusal
from stoprule.install import proof
from stoprule.install.site import Site

host_flag = click.option("--host", type=click.Choice(hosts.NAMES), help="The agent CLI.")
project_flag = click.option("--project", is_flag=True, help="Use this project's settings, not the user's.")


@click.command("install")
@host_flag
@project_flag
def command(host: str | None, project: bool) -> None:
    """Register the hooks and add the skills. Other settings stay as they are."""
    site = Site(hosts.setup(host or "claude"), here().root if project else None)
    changed, edited = site.install()
    say(f"{site.host.title}: hooks {'added to' if changed else 'already in'} {site.path}")
    say(f"  Skills are in {site.skills_folder}")
    for path in edited:
        say(f"  Kept your edited {path}")
    if why := proof.problem(site):
        raise Refusal(f"The registered command did not hold a test stop ({why}); run `stoprule doctor`.")
    say("  The registered command held a test stop.", fg="green")
    if not shutil.which("stoprule"):
        say("`stoprule` is not on PATH, so agents cannot run it. Add its folder to PATH.", fg="yellow")
    say('Start a new session. Helpers\' reports are now read; for unattended work, say "use a stoprule run".')
