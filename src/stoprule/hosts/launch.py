"""How `stoprule headless` starts one session of a host, and reads what it prints."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from stoprule.core.permissions import Grant
from stoprule.hosts import SESSION_VARIABLE

Failure = Literal[
    "limit",  # a usage limit, or an API that is overloaded or out of reach. Only this kind passes with time
    "needs_fresh_session",  # the context is full or the model refuses the conversation, so resuming would fail again
    "login",  # a rejected key, login or bill
    "environment",  # something else that a person must set right, such as a spent quota or an unknown model
    "refused",  # the host would not start as it was asked to
    "budget",  # the host stopped at `Launch.dollars`
    "crash",  # anything else
]
Entry = Literal["told", "said", "helper said", "ran", "output", "denied", "printed", "stderr", "ended"]
_KEPT = 50  # tool calls, and denials
_TOO_LONG = r"prompt (is|as) too long|context (window|length|limit)|input token count .{0,40}exceeds"
_UNREACHABLE = r"connect(ion|ed)?\b|timed? ?out|fetch failed|failed to get response|socket|ECONN|ENOTFOUND"
_DELAY = r"(?:resets?|retry|try again) (?:in|after) ((?:[\d.]+ ?[a-z]+[ ,]*(?:and )?){1,4})"
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


@dataclass(frozen=True)
class Launch:
    """One process to start."""

    prompt: str
    session: str  # a new UUID; with `resume`, the id that `Outcome.session` gave
    resume: bool = False
    args: Sequence[str] = ()  # the user's own, from after `--`
    seconds: float = 3600  # what is left of the budget
    dollars: float | None = None  # how much more the process may spend, whatever the session has spent before
    folder: str = "."  # where the process runs
    checkout: str = "."  # the user's checkout, of which `folder` may be a worktree
    environment: Mapping[str, str] = field(default_factory=dict)  # variables to add
    grant: Grant | None = None

    @property
    def granted(self) -> Grant | None:
        """The grant, if it adds anything to the user's own arguments."""
        return self.grant if self.grant and self.grant.edits else None

    def has_flag(self, *flags: str) -> bool:
        return any(word.partition("=")[0] in flags for word in self.args)


@dataclass
class Outcome:
    """What a process's output has shown so far."""

    session: str | None = None  # the host's own id for the session; the run is handed to it at once
    last_message: str = ""
    activity: str = ""  # what the agent is doing, such as its current command
    dollars: float | None = None  # the whole session's so far, resumes included; None if the host does not say
    helpers: int = 0  # how many this process has started
    denied: list[str] = field(default_factory=list)  # the commands and edits that the host did not allow
    resting: bool = False  # the turn is over, though a background shell may keep the process from ending
    shells: dict[str, str] = field(default_factory=dict)  # the background commands that are running, by id
    calls: dict[str, str] = field(default_factory=dict)  # the latest activities, by the id of their tool call
    capped: bool = False  # the host ended the session at its own cap on held stops
    failure: Failure | None = None
    error: str = ""  # the host's error message
    resets_at: float | None = None  # when a `limit` ends, in seconds since the epoch, if the host says
    billed_key: bool = False  # the host uses an API key, which is billed by the token, and not a subscription
    entries: list[tuple[Entry, str]] = field(default_factory=list)  # not yet written to the session's log

    def note(self, kind: Entry, text: str) -> None:
        self.entries.append((kind, text))

    def called(self, call: str, activity: str) -> None:
        """A tool call began. Several can be under way, so a later record names its call by id."""
        self.note("ran", activity)
        self.activity = activity[:4000]
        self.calls = dict([*self.calls.items(), (call, self.activity)][-_KEPT:])

    def deny(self, activity: str | None) -> None:
        if activity and activity not in self.denied:
            self.note("denied", activity)
            self.denied = [*self.denied, activity[:4000]][-_KEPT:]

    def fail(self, failure: Failure, error: str) -> None:
        self.failure, self.error = failure, error
        if failure == "limit" and (delay := re.search(_DELAY, error, re.I)):
            parts = re.findall(r"(\d+(?:\.\d+)?) ?(?!ms)([dhms])", delay[1])
            self.resets_at = time.time() + sum(float(number) * _SECONDS[unit] for number, unit in parts)


class Launcher:
    """How to start and read one host. Each `headless.py` has a stateless one as `LAUNCHER`."""

    title: str
    program: str
    takes_grants = True  # the host can be told what `--allow-edits` allows
    allow_flags: tuple[str, ...] = ()  # the flags whose arguments are rules that allow something
    all_of_stoprule = "(?!)"  # a pattern for the host's rule that allows every stoprule command
    # The runner resumes a session that was `capped`, or that the hook held this often in one process.
    most_held_stops: int | None = None

    def command(self, launch: Launch) -> list[str]:
        """The whole command line. Stdin is empty."""
        raise NotImplementedError

    def environment(self, launch: Launch) -> Mapping[str, str]:
        """Variables to add. Every host's session variable has been cleared first."""
        return {SESSION_VARIABLE: launch.session}

    def narrows(self, args: Sequence[str]) -> bool:
        """Whether the user's arguments allow all of stoprule, and so any command by way of `run wait`."""
        return self._with_rules(args, "") != list(args)

    def narrowed(self, launch: Launch, rule: Callable[[str], str]) -> list[str]:
        """The user's arguments, with a rule for each verb in place of one for all of stoprule."""
        return self._with_rules(launch.args, ",".join(map(rule, (launch.grant or Grant()).verbs)))

    def _with_rules(self, args: Sequence[str], rules: str) -> list[str]:
        flag, words = "", []
        for word in args:
            flag = word.partition("=")[0] if word.startswith("-") else flag
            words.append(re.sub(self.all_of_stoprule, lambda _: rules, word) if flag in self.allow_flags else word)
        return words

    def read_line(self, line: bytes, outcome: Outcome) -> None:
        """Read one line of stdout. Lines over the size limit never get here."""
        if line.startswith(b"{"):
            self.read(msgspec.json.decode(line), outcome)

    def read(self, record: dict[str, Any], outcome: Outcome) -> None:
        raise NotImplementedError

    def conclude(self, outcome: Outcome, code: int, stderr: str) -> None:
        """Take in the exit code, and the end of stderr."""
        if code and not outcome.failure:
            outcome.failure, outcome.error = "crash", stderr


def api_failure(status: int | None, error: str, known: Mapping[Failure, str]) -> Failure:
    """What an error from a model's API means. `known` has patterns for the host's own error messages."""
    for failure, pattern in known.items():
        if re.search(pattern, error, re.I):
            return failure
    if status is None and re.search(_UNREACHABLE, error, re.I):
        return "limit"
    if status and (status in (408, 429) or status >= 500):
        return "limit"
    if status == 413 or re.search(_TOO_LONG, error, re.I):
        return "needs_fresh_session"
    return "login" if status in (401, 402, 403) else "environment" if status == 404 else "crash"
