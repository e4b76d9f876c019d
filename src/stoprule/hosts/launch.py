"""How `stoprule headless` starts one session of a host, and reads what it prints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from stoprule.hosts import SESSION_VARIABLE

# limit: a usage limit or an overloaded API, which passes. login: a rejected key, login or bill.
# refused: the host would not start as it was asked to. budget: it stopped at `Launch.dollars`.
Failure = Literal["limit", "login", "refused", "budget", "crash"]


@dataclass(frozen=True)
class Launch:
    """One process to start."""

    prompt: str
    session: str  # a new UUID; with `resume`, the id that `Outcome.session` gave
    resume: bool = False
    args: Sequence[str] = ()  # the user's own, from after `--`
    seconds: float = 3600  # what is left of the budget
    dollars: float | None = None


@dataclass
class Outcome:
    """What a process's output has shown so far."""

    session: str | None = None  # the host's own id for the session; the run is handed to it at once
    last_message: str = ""
    activity: str = ""  # what the agent is doing, such as its current command
    dollars: float | None = None  # the whole session's so far, resumes included; None if the host does not say
    helpers: int = 0  # how many this process has started
    denied: list[str] = field(default_factory=list)  # shell commands that the host did not allow
    resting: bool = False  # its turn is over, though a background shell may keep the process from ending
    shells: dict[str, str] = field(default_factory=dict)  # the background commands that are running, by id
    calls: dict[str, str] = field(default_factory=dict)  # the latest tool calls, by id; the launcher's own notes
    capped: bool = False  # the host ended the session at its own cap on holds
    failure: Failure | None = None
    error: str = ""  # the host's words for the failure


class Launcher:
    """A host's `headless.py` has one of these as `LAUNCHER`. It keeps no state, and grants no permission."""

    # The runner resumes a session that was `capped`, or that the hook held this often in one process.
    hold_cap: int | None = None

    def command(self, launch: Launch) -> list[str]:
        """The whole command line. Stdin is empty, and stdout is one JSON object a line."""
        raise NotImplementedError

    def environment(self, launch: Launch) -> Mapping[str, str]:
        """Variables to add. Every host's session variable has been cleared first."""
        return {SESSION_VARIABLE: launch.session}

    def read(self, record: dict[str, Any], outcome: Outcome) -> None:
        """Take in one line of stdout. A line that is huge, or not an object, never gets here."""
        raise NotImplementedError

    def conclude(self, outcome: Outcome, code: int, stderr: str) -> None:
        """Take in the exit code, and the end of stderr."""
        if code and not outcome.failure:
            outcome.failure, outcome.error = "crash", stderr

    def permission_advice(self, commands: Sequence[str], folders: Sequence[str]) -> str:
        """The arguments, to put after `--`, with which the agent may edit, run these and write there."""
        raise NotImplementedError


def api_failure(status: int | None) -> Failure:
    """What an HTTP status from a model's API means. No status means that the API could not be reached."""
    if status in (401, 402, 403):
        return "login"
    return "limit" if status is None or status in (408, 429) or status >= 500 else "crash"
