"""The `stoprule` command and its one error boundary."""

from __future__ import annotations

import importlib
import io
import os
import sqlite3
import sys

import click

from stoprule import __version__, hosts
from stoprule.detect.redact import inert
from stoprule.errors import BadInput, Refusal
from stoprule.system import paths

_GROUPS = {
    "Work through a plan": "headless status review web blocked",
    "Steer a run": "run log clean",
    "Set up": "demo install init doctor notify team completion uninstall",
    "Learn from past work": "retro scan lint fires classify",
    "For hosts": "hook",
}
_SHARED = {"setup": "install uninstall completion", "detector": "fires classify", "reports": "scan lint retro"}
# Each verb, and the module that has it. A module is imported only when one of its verbs is used.
VERBS = {verb: verb for verbs in _GROUPS.values() for verb in verbs.split()} | {"hook": "main"}
VERBS |= {verb: module for module, verbs in _SHARED.items() for verb in verbs.split()}
_FOR_AGENTS = ("run", "blocked", "status", "log", "fires", "classify", "lint", "hook")


class Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, verbs in _GROUPS.items():
            commands = {verb: command for verb in verbs.split() if (command := self.get_command(ctx, verb))}
            with formatter.section(title):
                formatter.write_dl([(f"{verb:<10}", each.get_short_help_str(200)) for verb, each in commands.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        found = vars(importlib.import_module(f"stoprule.cli.{VERBS[cmd_name]}")).values() if cmd_name in VERBS else ()
        return next((each for each in found if isinstance(each, click.Command) and each.name == cmd_name), None)


@click.group(cls=Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="stoprule", message="%(prog)s %(version)s")
def stoprule() -> None:
    """Decide, by fixed rules, when a coding agent may stop.

    Exit codes: 0 fine; 1 refused, red or needs a person; 2 wrong usage.
    """
    for name in ("STOPRULE_HOME", "XDG_STATE_HOME"):
        if not os.path.isabs(os.environ.get(name) or "/"):
            raise BadInput(f"{name} would give each folder its own store; set it to an absolute path.")
    if os.environ.get(paths.ALLOWED) and (verb := click.get_current_context().invoked_subcommand) not in _FOR_AGENTS:
        raise Refusal(f"`stoprule {verb}` is denied in this session, which has only narrow permissions.")


@click.command("hook")
@click.option("--host", type=click.Choice(hosts.NAMES), default="claude", help="Whose payload this is.")
@click.option("--via", help="The registration that brought it, so that two registrations count an event once.")
@click.option("--event", help="The event's name, for a payload that has none.")
def hook(**_: str) -> None:
    """Answer one hook event from stdin. Always exits 0."""
    from stoprule.hook import main as entry

    entry.main()  # the hook reads its own flags; this command exists for --help


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        sys.exit(stoprule.main(prog_name="stoprule", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        verb = error.ctx.command_path if error.ctx else "stoprule"
        _fail(f"{' '.join(error.format_message().split())} (See `{verb} --help`.)", 2)
    except click.ClickException as error:
        _fail(error.format_message(), 2)
    except click.Abort:
        sys.exit(130)
    except Refusal as error:
        _fail(str(error), error.exit_code)
    except UnicodeEncodeError as error:
        _fail(f"{error.object[:200]!a} is not valid UTF-8; rename it.", 2)
    except (sqlite3.Error, OSError) as error:
        _fail(_explain(error), 1)


def _explain(error: sqlite3.Error | OSError) -> str:
    from stoprule.store import faults

    if faults.is_damage(error):
        return f"The store was damaged and is set aside in {faults.set_aside() or paths.state()}; run this again."
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
        return "Another process is keeping the store locked; try again."
    if isinstance(error, OSError) and not _is_about_the_state_folder(error):
        return f"{error.filename or 'A file'}: {error.strerror or error}; check the path and its permissions."
    host = hosts.calling_host()
    advice = f"if this shell is sandboxed, ask the user to {host.sandbox_advice(paths.state())}" if host else ""
    return f"Cannot write to {paths.state()} ({error}); {advice or 'make it writable, or set STOPRULE_HOME'}."


def _is_about_the_state_folder(error: OSError) -> bool:
    path = os.path.abspath(str(error.filename))
    return path.startswith(paths.state()) or paths.state().startswith(path + "/")


def _fail(message: str, code: int) -> None:
    click.echo(f"stoprule: {inert(message)}", err=True)
    sys.exit(code)
