from __future__ import annotations

import click

from stoprule import hosts, paths
from stoprule.cli.common import here, say
from stoprule.cli.install import host_flag, project_flag
from stoprule.install.site import Site


@click.command("uninstall")
@host_flag
@project_flag
def command(host: str | None, project: bool) -> None:
    """Remove the hooks and skills. The history stays."""
    for name in [host] if host else hosts.NAMES:
        site = Site(hosts.setup(name), here().root if project else None)
        changed, edited = site.uninstall()
        say(f"{site.host.title}: hooks {'removed from' if changed else 'were not in'} {site.path}")
        for path in edited:
            say(f"  Kept your edited {path}")
    say(f"The history stays in {paths.state()}.")
