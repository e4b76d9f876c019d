"""`install`, `uninstall` and `completion`."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from stoprule import hosts
from stoprule.cli.common import here
from stoprule.cli.main import stoprule
from stoprule.errors import BadInput, Refusal
from stoprule.install.site import Site
from stoprule.system import paths
from stoprule.system.screen import say, say_json

host_flag = click.option("--host", type=click.Choice(hosts.NAMES), help="The agent CLI. Default: each one found.")
project_flag = click.option("--project", is_flag=True, help="Use this project's settings, not the user's.")


@click.command("install")
@host_flag
@project_flag
@click.option("--print", "only_print", is_flag=True, help="Print one host's entries, and change nothing.")
def install(host: str | None, project: bool, only_print: bool) -> None:
    """Register the hooks and add the skills. Other settings stay as they are."""
    if only_print and not host:
        raise BadInput("`--print` shows one host's entries; add `--host`.")
    found = [hosts.setup(host)] if host else hosts.present()
    sites = [Site(setup, here().root if project else None) for setup in found or [hosts.setup(hosts.NAMES[0])]]
    if only_print:
        return say_json({**sites[0].host.blank, "hooks": sites[0].entries()})
    if project and here().root == os.path.realpath(os.path.expanduser("~")):
        raise BadInput("`--project` here would write to your own settings; change to a project, or leave it out.")
    for site in sites:
        site.file().check(site.entries())
    if not found:
        say(f"No agent CLI was found, so this installs for {sites[0].host.title}. `--host` names another.", fg="yellow")
    for site in sites:
        _install(site)
    if not shutil.which("stoprule"):
        say("`stoprule` is not on PATH, so agents cannot run it. Add its folder to PATH.", fg="yellow")
    say('Start a new session. Helpers\' reports are now read; for unattended work, say "use a stoprule run".')


def _install(site: Site) -> None:
    changed, edited = site.install()
    say(f"{site.host.title}: hooks {'added to' if changed else 'already in'} {site.path}")
    say(f"  Skills are in {site.skills_folder}")
    for path in edited:
        say(f"  Kept your edited {path}")
    if why := site.failed_proof():
        raise Refusal(f"The registered command did not hold a test stop ({why}); run `stoprule doctor`.")
    say("  The registered command held a test stop.", fg="green")
    for step in site.steps():
        say(f"  Your step: {step.why}.\n  {step.how[0].upper()}{step.how[1:]}:", fg="yellow")
        say("\n".join(f"    {line}" for line in step.lines))


@click.command("uninstall")
@host_flag
@project_flag
def uninstall(host: str | None, project: bool) -> None:
    """Remove the hooks and skills. The history stays."""
    sites = [Site(hosts.setup(name), here().root if project else None) for name in ([host] if host else hosts.NAMES)]
    refusals = []
    for site in list(sites):  # one host's broken file must not keep the hooks in the other hosts
        try:
            site.file().check({})
        except Refusal as error:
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


_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(_SHELLS)))
def completion(shell: str) -> None:
    """Print a shell completion script.

    For example, put `eval "$(stoprule completion bash)"` in ~/.bashrc.
    """
    click.echo(_SHELLS[shell](stoprule, {}, "stoprule", "_STOPRULE_COMPLETE").source())
