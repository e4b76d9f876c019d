"""What the runner tells a person."""

from __future__ import annotations

from stoprule.core.plan import Checklist, Item
from stoprule.core.records import Budget, CheckResult, Hold, Run
from stoprule.detect.redact import safe
from stoprule.messages.plans import unclear
from stoprule.messages.run import answer_command, tell_command
from stoprule.text import listed, quoted, short, span

NO_IDENTITY = "git has no identity here, so the agent cannot commit; set user.name and user.email with `git config`."


def safe_line(text: str) -> str:
    """A host's or an agent's words, fit to store and to show on one line."""
    return short(safe(text[:4000]), 400)


def cost(shared: Budget) -> str:
    """A `+` stands for sessions that have not reported theirs."""
    return f"${shared.used['dollars']:.2f}{'+' * bool(shared.unpriced)}" if "dollars" in shared.used else "cost unknown"


def results(found: dict[str, CheckResult]) -> str:
    states = [f"{short(name, 60)} {result['state'].replace('_', ' ')}" for name, result in found.items()]
    return f"Checks: {', '.join(states)}." if states else ""


def not_done_yet(run: Run, children: list[Run], plan: Checklist) -> str:
    why = (
        f"Unfinished child runs: {listed([child.name for child in children])}."
        if children
        else results(run.gates.results)
    )
    return f"Every item is ticked, but the run is not done. {unclear(plan) if plan.unclear else why}"


def session_begins(number: int, run: Run, unit: Item | None) -> str:
    what = (
        f"unit {unit.number} of {run.plan.size}: {run.plan.unit}" if unit and run.plan else f"phase {run.gates.phase}"
    )
    return f"Session {number}, {what}"


def session_ends(number: int, advanced: bool, commit: str) -> str:
    if not advanced:
        return f"Session {number} ended, and a person's answer has come for the next."
    return f"Session {number} made progress." + (f" Last commit: {commit}" if commit else "")


def no_permissions(host: str, advice: str) -> str:
    return (
        f"stoprule grants no permissions. Unless {host}'s own settings let the agent edit, commit and run `stoprule`, "
        f"end the command with something like: -- {advice}"
    )


def denied(command: str, advice: str) -> str:
    shown = quoted(safe_line(command), 120)
    return f"the host denied the agent {shown}; if you mean to allow it, pass something like: -- {advice}"


def host_missing(program: str) -> str:
    return f"`{program}` is not on PATH; install it, or name another host with --host"


def host_failed(host: str, error: str) -> str:
    return f"{host} failed" + (f": {error}" if error else " without a word")


def hung(host: str, seconds: float) -> str:
    return f"{host} printed nothing for {span(seconds)}, and was ended"


def many_sessions(count: int) -> str:
    return f"the unit is not ticked after {count} session{'s' * (count != 1)} (--max-unit-sessions)"


def waits_for_answers(run: Run, seconds: float, holds: list[Hold]) -> str:
    commands = [answer_command(hold.id) for hold in holds[:3]] + [tell_command(run)]
    return f"Waiting up to {span(seconds)} for an answer, at no cost. To give one: `{'` or `'.join(commands)}`"


def login_rejected(host: str, error: str) -> str:
    return f"{host}'s login was rejected ({error}); log in again, or see to its key and billing"


def backing_off(seconds: float, error: str) -> str:
    return f"the API is limited or out of reach ({error}); trying again in {span(seconds)}"


def limit_lasts(seconds: float, error: str) -> str:
    return f"the API has been limited or out of reach for {span(seconds)} ({error})"
