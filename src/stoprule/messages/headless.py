"""What the runner tells a person."""

from __future__ import annotations

import re

from stoprule.core.records import Budget, CheckResult, Question, Run
from stoprule.core.stop import Diagnosis
from stoprule.detect.redact import safe
from stoprule.messages.run import answer_command, resume_command, tell_command
from stoprule.text import ending, listed, quoted, short, span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stoprule.core.permissions import Grant

NO_IDENTITY = "git has no identity here, so the agent cannot commit; set user.name and user.email with `git config`."


def safe_line(text: str, length: int = 400) -> str:
    """A host's or an agent's text, redacted and shortened to one line."""
    return short(safe(text[:4000]), length)


def cost(shared: Budget) -> str:
    """A `+` means that some sessions have not reported their cost."""
    return f"${shared.used['dollars']:.2f}{'+' * bool(shared.unpriced)}" if "dollars" in shared.used else "cost unknown"


def results(found: dict[str, CheckResult]) -> str:
    states = [f"{short(name, 60)} {result['state'].replace('_', ' ')}" for name, result in found.items()]
    return f"Checks: {', '.join(states)}." if states else ""


def not_done_yet(run: Run, children: list[Run]) -> str:
    names = listed([child.name for child in children])
    why = f"Unfinished child runs: {names}." if children else results(run.gates.results)
    return f"Every unit has landed, but the run is not done. {why}"


def session_ends(number: int, advanced: bool, commit: str) -> str:
    if not advanced:
        return f"Session {number} ended, and a person's answer has come for the next."
    return f"Session {number} made progress." + (f" Last commit: {commit}" if commit else "")


def no_progress(run: Run, stall: str) -> str:
    return f"{f'Unit {run.unit.number}' if run.unit and run.unit.number else 'The session'} made no progress: {stall}."


def users_files(run: Run) -> str:
    files = listed([*map(safe, run.place.users_files)])
    return f"The agent is told to leave your uncommitted {files} alone. There is a copy in {run.place.users_copy}."


def other_branch(run: Run, branch: str) -> Diagnosis:
    reason = f"the checkout has been switched from {run.place.branch} to {branch}, so no session starts; switch it back"
    return Diagnosis(cause="environment", rule="other_branch", reason=reason)


def check_timed_out(run: Run, names: list[str]) -> Diagnosis:
    reason = (
        f"the check {listed(names)} did not end within {span(run.gates.check_seconds)}; "
        "if it stays in watch mode, give a command that ends, or else raise `check_minutes`"
    )
    return Diagnosis(cause="environment", rule="check_timed_out", reason=reason)


def worktree_failed(error: Exception) -> str:
    first, _, output = safe(str(error)).partition("\n")
    end = f" {quoted(ending(output))}" if output.strip() else ""
    return f"a worktree cannot be made ready: {first}{end}; mend `setup`, or use --in-place"


def no_permissions(host: str) -> str:
    return f"stoprule grants nothing unasked. Unless {host}'s own settings let the agent work, add --allow-edits."


def denied(run: Run, command: str, grant: Grant | None) -> str:
    shown = quoted(safe_line(command), 120)
    return f"the host denied the agent {shown}; if you mean to allow it, {_allowing(run, command, grant)}"


def cannot_grant(run: Run, command: str, question: str) -> str:
    command = command or next(iter(re.findall(r"`([^`]+)`", question)), "COMMAND")
    pause = f"end the runner with `stoprule run pause {run.name}`, and " if run.runner else ""
    return f"An answer cannot grant a permission. To allow it, {pause}{_allowing(run, command, None)}"


def _allowing(run: Run, command: str, grant: Grant | None) -> str:
    from stoprule.core.permissions import to_allow

    if flags := to_allow(safe(command), grant):
        return f"start again with `{resume_command(run, f' {flags}')}`"
    return "do so in the host's own arguments, after `--`"


def key_is_billed(host: str) -> str:
    return f"{host} is using an API key, so this run is billed to that key and not to a subscription."


def hands_over(host: str, error: str, successor: str) -> str:
    return f"{host} is limited or spent ({safe_line(error, 160)}), so {successor} goes on."


def host_missing(program: str) -> str:
    return f"`{program}` is not on PATH; install it, or name another host with --host"


def host_failed(host: str, error: str) -> str:
    return f"{host} failed" + (f": {error}" if error else " with no error message")


def hung(host: str, seconds: float) -> str:
    return f"{host} printed nothing for {span(seconds)}, and was ended"


def waits_for_answers(run: Run, seconds: float, questions: list[Question]) -> str:
    commands = [answer_command(question.id) for question in questions[:3]] + [tell_command(run)]
    return f"Waiting up to {span(seconds)} for an answer, at no cost. To give one: `{'` or `'.join(commands)}`"


def login_rejected(host: str, error: str) -> str:
    return f"{host}'s login was rejected ({error}); log in again, or see to its key and billing"


def backing_off(seconds: float, error: str) -> str:
    return f"the API is limited or out of reach ({error}); trying again in {span(seconds)}"


def limit_lasts(seconds: float, error: str) -> str:
    return f"the API has been limited or out of reach for {span(seconds)} ({error})"
