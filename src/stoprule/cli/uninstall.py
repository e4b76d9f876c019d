from __future__ import annotations

from pathlib import Path

import click

from stoprule import hosts
from stoprule.cli.common import here
from stoprule.cli.install import host_flag, project_flag
from stoprule.errors import BadInput
from stoprule.install.site import Site
from stoprule.system import paths
from stoprule.system.screen import say


@click.command("uninstall")
@host_flag
@project_flag
def command(host: str | None, project: bool) -> None:
    """Remove the hooks and skills. The history stays."""
    sites = [Site(hosts.setup(name), here().root if project else None) for name in ([host] if host else hosts.NAMES)]
    refusals = []
    for site in list(sites):  # one host's broken file must not keep the hooks in the other hosts
        try:
            site.file().check({})
        except BadInput as error:
            refusals.append(f"{site.host.title} was left as it is: {error}")
            sites.remove(site)
    shown = [site for site in sites if site.has_hooks()] or sites[:1]
    kept: dict[Path, None] = {}
    for site in sites:
        changed, edited = site.uninstall()
        kept |= dict.fromkeys(edited)
        if site in shown:
            say(f"{site.host.title}: hooks {'removed from' if changed else 'were not in'} {site.path}")
        if site.host.has_plugin(here().root):
            say(f"{site.host.title}: the plugin still brings the hooks. Remove it with `/plugin uninstall stoprule`.")
    for path in kept:
        say(f"  Kept your edited {path}")
    say(f"The history stays in {paths.state()}.")
    if refusals:
        raise BadInput("\n".join(refusals))
