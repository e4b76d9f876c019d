"""What the model is to do and what it was told, in no host's terms.

A script is a list of steps, and each step answers one model call. The coordinator takes the script `main`. A helper
takes the script whose key comes first in its brief.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, Unpack

MAIN = "main"
SIDE = "side"  # the host's own calls, such as for a title or a summary
UNSCRIPTED = "unscripted"  # a helper whose brief contains no key

Json = dict[str, Any]


class ScriptError(Exception):
    """A script could not be played as written, so its run proves nothing."""


class Say(NamedTuple):
    text: str


class Tool(NamedTuple):
    name: str
    input: Mapping[str, Any]


class Shell(NamedTuple):
    command: str
    background: bool


class Delegate(NamedTuple):
    brief: str
    background: bool
    extra: Mapping[str, Any]


class EndHelper(NamedTuple):
    text: str


class TellHelper(NamedTuple):
    to: str
    text: str


Action = Say | Tool | Shell | Delegate | EndHelper | TellHelper


class HttpError(NamedTuple):
    status: int
    message: str
    headers: Mapping[str, str]
    fields: Mapping[str, Any]  # more of the API's error object


class Tokens(NamedTuple):
    """The tokens that an answer claims. A host works out its cost from them."""

    input: int = 100
    output: int = 20

    @property
    def total(self) -> int:
        return self.input + self.output


class ChatTurn(NamedTuple):
    by_model: bool
    text: str


class ModelRequest(NamedTuple):
    script: str
    turns: Sequence[ChatTurn]
    headers: dict[str, str]
    body: Json

    @property
    def told(self) -> str:
        """All that the model did not write itself: instructions, prompts, tool results and what hooks added."""
        return "\n".join(turn.text for turn in self.turns if not turn.by_model)

    @property
    def news(self) -> str:
        """What came after the model's last answer."""
        latest = list(takewhile(lambda turn: not turn.by_model, reversed(self.turns)))
        return "\n".join(turn.text for turn in reversed(latest))


@dataclass(frozen=True, repr=False)
class Traffic:
    log: Sequence[ModelRequest]

    def requests(self, script: str = MAIN) -> list[ModelRequest]:
        return [request for request in self.log if request.script == script]

    def model_calls(self, script: str = MAIN) -> int:
        return len(self.requests(script))

    def saw(self, text: str, script: str = MAIN) -> bool:
        return any(text in request.told for request in self.requests(script))

    def times_told(self, text: str, script: str = MAIN) -> int:
        """How many calls brought the text anew. Hosts resend the history, and Claude Code doubles a stop's reason."""
        return sum(text in request.news for request in self.requests(script))


@dataclass(frozen=True, repr=False)
class Recording(Traffic):
    returncode: int
    stdout: str
    stderr: str
    timed_out: bool
    leftovers: Sequence[str]  # the command lines of processes that outlived the command, and were then killed

    @property
    def records(self) -> list[Json]:
        """The output, for a command that prints a JSON object a line."""
        return [json.loads(line) for line in self.stdout.split("\n") if line.startswith("{")]

    def __repr__(self) -> str:
        ending = "timed out" if self.timed_out else f"exit {self.returncode}"
        calls = [request.script for request in self.log]
        return f"<{ending}, model calls {calls}, stdout {self.stdout[-1000:]!r}, stderr {self.stderr[-1000:]!r}>"


class Asked(NamedTuple):
    """That script has been asked this many times."""

    script: str
    times: int = 1
    timeout: float = 30

    def met(self, traffic: Traffic) -> bool:
        return traffic.model_calls(self.script) >= self.times


class Told(NamedTuple):
    """That script's agent has been sent this text."""

    text: str
    script: str = MAIN
    timeout: float = 30

    def met(self, traffic: Traffic) -> bool:
        return traffic.saw(self.text, self.script)


class Exists(NamedTuple):
    """This file exists. A relative path starts at the folder in which the command runs."""

    path: Path | str
    timeout: float = 30

    def met(self, traffic: Traffic) -> bool:
        return Path(self.path).exists()


class Elsewhere(NamedTuple):
    """A shell command that a person runs in another terminal, while a session is open."""

    command: str


Condition = Asked | Told | Exists


class ScriptStep(NamedTuple):
    action: Action | HttpError
    after: Condition | None = None
    delay: float = 0
    usage: Tokens = Tokens()
    ending: str | None = None


Script = Sequence[ScriptStep]
# In place of `main`, for sessions whose prompt has the key. Each takes the next script, or else the last again.
Units = Mapping[str, Sequence[Script]]


class StepOptions(TypedDict, total=False):
    """What any step takes. The answer is kept back until `after` is met, and then for `delay` seconds."""

    after: Condition
    delay: float
    usage: Tokens
    ending: str  # why the answer ended, in the API's own word, such as `refusal`


def say(text: str, **options: Unpack[StepOptions]) -> ScriptStep:
    return ScriptStep(Say(text), **options)


def shell(command: str, background: bool = False, **options: Unpack[StepOptions]) -> ScriptStep:
    return ScriptStep(Shell(command, background), **options)


def delegate(
    brief: str, background: bool = False, extra: Mapping[str, Any] | None = None, **options: Unpack[StepOptions]
) -> ScriptStep:
    """Start a helper. `extra` goes into the host's own tool input, such as `{"isolation": "worktree"}`."""
    return ScriptStep(Delegate(brief, background, extra or {}), **options)


def report(text: str, **options: Unpack[StepOptions]) -> ScriptStep:
    """End a helper in the way that its host asks for: plain text, or a call of the tool offered for it."""
    return ScriptStep(EndHelper(text), **options)


def message(to: str, text: str, **options: Unpack[StepOptions]) -> ScriptStep:
    """Write to the helper that took the script `to`. Claude Code and Codex take their own names too."""
    return ScriptStep(TellHelper(to, text), **options)


def tool(name: str, input: Mapping[str, Any], **options: Unpack[StepOptions]) -> ScriptStep:
    """Call any tool by the host's name for it (`namespace.name` where Codex has a namespace)."""
    return ScriptStep(Tool(name, input), **options)


def http_error(
    status: int,
    text: str = "scripted failure",
    headers: Mapping[str, str] = {},
    fields: Mapping[str, Any] = {},
    **options: Unpack[StepOptions],
) -> ScriptStep:
    """Fail one call. Claude Code tries again after a 400 or a 403, and Copilot after a 401, a 429 or a 500."""
    return ScriptStep(HttpError(status, text, headers, fields), **options)
