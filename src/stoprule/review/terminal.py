"""A review in the terminal. Lines are not wrapped, so a command can be copied whole."""

from __future__ import annotations

import textwrap

import click

from stoprule.core.records import Run
from stoprule.messages.run import answer_command
from stoprule.reports.units import moment, money, plain, span
from stoprule.review import OpenQuestion, Review, ReviewFlag, UnitReview, details, words
from stoprule.system.screen import say, styled
from stoprule.text import listed, short

_COLOURS = {"good": "green", "bad": "red", "info": "blue", "other": "magenta"}
_LINES = {"added": ("+", "green"), "removed": ("-", "red"), "same": (" ", None), "note": ("", "cyan")}


def show(review: Review) -> None:
    click.echo(f"{styled(f'{review.name}: {review.heading}', bold=True)}  {_state(review.state)}")
    checks = [f"{check.name} {plain(check.state)}" for check in review.checks]
    say(", ".join([review.branch, money(review.dollars), span(review.seconds), *checks]).strip(", "), dim=True)
    _risks(review.reason if review.plan else None, review.questions, review.flags)
    for warning in review.warnings:
        say(f"    {warning}", fg="yellow")
    for unit in review.units:
        if unit.runs:
            _unit(unit)
    say()
    for state, label in (("open", "Not begun"), ("done", "Done outside this run")):
        if numbers := [unit.id for unit in review.units if unit.state == state and not unit.runs]:
            say(f"{label}: {listed(numbers, 30)}")
    if review.next:
        click.echo(f"To go on: {styled(review.next, fg='cyan')}")
    more = " | --redo UNIT TEXT | --revert UNIT" if review.plan else ""
    say(f"For one unit: stoprule review {review.name} --diff UNIT | --log UNIT{more}", dim=True)


def show_diff(run: Run, unit: UnitReview) -> None:
    changes = [(command, files) for command, files in details.changes(run, unit) if files]
    for command, files in changes:
        say(f"# {command}", dim=True)
        for file in files:
            say(f"\n{file.name}  +{file.size.added} -{file.size.removed}  {file.left_out}".rstrip(), bold=True)
            for line in file.lines:
                say(_LINES[line.kind][0] + line.text, fg=_LINES[line.kind][1])
    if not changes:
        say(f"Unit {unit.id} has no changes to show.")


def show_logs(unit: UnitReview) -> None:
    for session in unit.sessions:
        say(f"# {session.host}, {moment(session.started)}, session {session.id}", bold=True)
        say(details.log(session))
    if not unit.sessions:
        say(f"Unit {unit.id} has had no session under `stoprule headless`.")


def _unit(unit: UnitReview) -> None:
    click.echo(f"\n{styled(f'{unit.id:>3} {short(unit.title, 100)}', bold=True)}  {_state(unit.state)}")
    _risks(None if unit.questions else unit.reason, unit.questions, unit.flags)
    if facts := words.facts(unit):
        say(f"    {', '.join(facts)}", dim=True)
    if unit.summary:
        say(textwrap.indent(unit.summary, "    > ", lambda _: True))


def _risks(reason: str | None, questions: list[OpenQuestion], flags: list[ReviewFlag]) -> None:
    for asked in questions:
        options = f" ({' / '.join(asked.options)})" if asked.options else ""
        say(f"    {asked.id} asks: {short(asked.question + options, 8000)}", fg="red")
        say(f"    {answer_command(int(asked.id[1:]))}", fg="cyan")
    for flag in flags:
        say(f"    {plain(flag.kind)}: {short(flag.text, 8000)}", fg="yellow")
    if reason:
        say(f"    {short(reason, 600)}")


def _state(state: str) -> str:
    return styled(state, fg=_COLOURS.get(words.TONES.get(state, "")))
